"""Writes a job's ids to the token cache, and keeps all else that the job has read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lbl._base.arrays import Ids
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Prepared, Scanned, ScannedStep
from lbl._text.remarks import Remarks
from lbl._tokens._sentinels import END_DOCUMENT

_FEW_IDS = 1 << 16  # not worth a write of their own
_COPIED_SHARE = 1 / 8  # of _FEW_IDS; shorter arrays are copied while they wait


@dataclass
class Part:
    """What one job has read."""

    extents: list[Extent] = field(default_factory=list)  # where its ids lie, in order
    batches: list[Batch] = field(default_factory=list)  # its documents, if their ids are kept
    documents: int = 0
    prepared: list[Prepared] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)


class _PartWriter:
    """Fills a `Part`. Short arrays of ids wait, and are written together."""

    def __init__(self, cache: TokenCache, keep_ids: bool) -> None:
        self.part = Part()
        self._cache = cache
        self._keep_ids = keep_ids
        self._waiting: list[Ids] = []
        self._n_waiting = 0  # ids

    def add_scanned(self, scanned: Scanned) -> None:
        for ids in filter(len, scanned.ids):
            # A short array may be a view, which would keep a much larger buffer alive.
            is_short = len(ids) <= _COPIED_SHARE * _FEW_IDS
            self._waiting.append(ids.copy() if is_short else ids)
            self._n_waiting += len(ids)
            if self._n_waiting > _FEW_IDS:
                self.flush()
        if scanned.documents is not None:
            self.part.documents += scanned.documents.count
            if self._keep_ids:
                self.part.batches.append(scanned.documents)

    def add_prepared(self, prepared: Prepared) -> None:
        """Notes where the ids of a prepared corpus lie, and copies none of them."""
        self.flush()
        corpus = prepared.corpus
        start, stop = prepared.part or (0, corpus.length)
        extents = list(corpus.between(start, stop))
        self.part.prepared.append(prepared)
        self.part.extents += extents
        if self._keep_ids and prepared.is_first:  # which brings the document ids of the whole
            self.part.batches += corpus.read_ids().batches
        if prepared.part is None:
            self.part.documents += corpus.totals.documents
        elif self._keep_ids:
            for extent in extents:
                self.part.documents += int(np.count_nonzero(extent.read() == END_DOCUMENT))

    def flush(self) -> None:
        """Writes the ids that wait, as one extent."""
        if not self._waiting:
            return
        ids = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
        self.part.extents.append(self._cache.append(ids))
        self._waiting.clear()
        self._n_waiting = 0


def stored(steps: Iterable[ScannedStep], cache: TokenCache, keep_ids: bool) -> Part:
    """Writes the tokens of a job's steps to `cache`, and returns all that the job has read.
    With `keep_ids`, the result also has the ids of the documents."""
    writer = _PartWriter(cache, keep_ids)
    for step in steps:
        if isinstance(step, Scanned):
            writer.add_scanned(step)
        elif isinstance(step, Prepared):
            writer.add_prepared(step)
        else:
            writer.part.remarks.add(step.kind, step.subject)
    writer.flush()
    return writer.part
