"""What one job has read, as a finished value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import DataError
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Piece, Prepared, Scanned
from lbl._text.options import CorpusOptions
from lbl._text.remarks import BROKEN_FILE, BROKEN_RECORD, REPLACED, UNSEGMENTED, Remark, Remarks
from lbl._tokens._sentinels import END_DOCUMENT

_FEW_IDS = 1 << 16  # not worth a write of their own
_LOST = {BROKEN_RECORD: "this record", BROKEN_FILE: "the rest of this file"}
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{8,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u200b]{20,}"
)


@dataclass
class Part:
    extents: list[Extent] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    documents: int = 0
    prepared: list[Prepared] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)


def inspected(steps: Iterable[Any], options: CorpusOptions) -> Iterator[Any]:
    """Stops at a fault that is not to be skipped, and remarks on text that looks wrong."""
    for step in steps:
        if isinstance(step, Remark) and step.is_fatal(options.errors):
            advice = f'or errors="skip" (--errors skip) leaves out {_LOST[step.kind]}'
            raise DataError(f"{step.subject}; {advice}")
        for text in step.parts if isinstance(step, Piece) else ():
            start = max(len(text) // 2 - 2048, 0)
            sample = str(text[start : start + 4096], "utf-8", "ignore")
            has_few_spaces = sample.count(" ") < len(sample) / 10
            if has_few_spaces and sum(map(len, _UNSPACED.findall(sample))) > len(sample) / 5:
                yield Remark(UNSEGMENTED, step.name)
            if options.errors != "strict" and "\ufffd".encode() in bytes(text):
                yield Remark(REPLACED, step.name)
        yield step


def stored(steps: Iterable[Scanned | Prepared | Remark], cache: TokenCache, keep_ids: bool) -> Part:
    part, few, n_few = Part(), list[Ids](), 0

    def write_out() -> int:
        if few:
            part.extents.append(cache.append(np.concatenate(few) if few[1:] else few[0]))
            few.clear()
        return 0

    for step in steps:
        if isinstance(step, Remark):
            part.remarks.add(step.kind, step.subject)
        elif isinstance(step, Scanned):
            for ids in filter(len, step.ids):
                few.append(ids if len(ids) > _FEW_IDS // 8 else ids.copy())
                n_few = write_out() if len(ids) + n_few > _FEW_IDS else len(ids) + n_few
            if step.documents:
                part.documents += step.documents.count
                part.batches += [step.documents] * keep_ids
        else:  # the first part of a prepared corpus brings the document ids of the whole
            n_few, corpus = write_out(), step.corpus
            part.prepared.append(step)
            part.extents += (extents := list(corpus.between(*step.part or (0, corpus.length))))
            if keep_ids and step.is_first:
                part.batches += corpus.read_ids().batches
            if not step.part:
                part.documents += corpus.totals.documents
            elif keep_ids:
                part.documents += sum(int((e.read() == END_DOCUMENT).sum()) for e in extents)
    write_out()
    return part
