"""Each rank reads its share, and rank 0 learns what one machine would know of the whole corpus."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.errors import InputWarning
from lbl._base.progress import Progress
from lbl._corpus.cache import TokenCache
from lbl._corpus.documents import Batch, DocumentIds
from lbl._corpus.filtering import filtered
from lbl._corpus.phrase_finding import Readers
from lbl._corpus.reader import Reader
from lbl._corpus.storing import Part
from lbl._corpus.text import Text
from lbl._corpus.tokenized import TokenizedCorpus, Totals
from lbl._mpi.shares import Share, refuse_unequal_iterables, share_out
from lbl._mpi.wire import Wire
from lbl._text.remarks import Remarks
from lbl._tokens.counts import TokenCounts

T = TypeVar("T")
_LEAST_FOR_TWINS = 10_000  # tokens; fewer can have the same counts by chance
_GATHERINGS = 64  # of the counts, so that rank 0 never holds all ranks' lists at once


def _all_counts(own: TokenCounts, wire: Wire) -> TokenCounts:
    """On rank 0."""
    parts = own.split(_GATHERINGS)
    return TokenCounts.total(theirs for part in parts for theirs in wire.gather(part))


class _Ranks(Readers):
    def __init__(self, wire: Wire) -> None:
        self._wire, self.leads = wire, wire.rank == 0

    def frequent(self, counts: TokenCounts, least: int) -> TokenCounts:
        total = _all_counts(counts, self._wire)
        return self._wire.broadcast(functools.partial(super().frequent, total, least))

    def add_up(self, array: Any) -> Any:
        return self._wire.add_up(array)

    def exchange(self, value: T) -> list[T]:
        return self._wire.exchange(value)


def _document_rows(
    pieces: Sequence[Share], parts: dict[int, list[Part]], n_pieces: int, wire: Wire
) -> Counts:
    """Where this rank's documents stand among all."""
    own = np.zeros(n_pieces, np.int64)
    for number, some in parts.items():
        own[number] = sum(part.documents for part in some)
    starts = np.concatenate([[0], wire.add_up(own.copy()).cumsum()])
    rows = (starts[p.number] + p.turn + p.turns * np.arange(own[p.number]) for p in pieces)
    return np.concatenate([np.empty(0, np.int64), *rows])


def _in_turns(dealt: Sequence[list[Batch]]) -> list[Batch]:
    """The documents of an iterable, which these ranks took in turn."""
    batches = [batch for some in dealt for batch in some]
    if len(dealt) == 1 or not any(batch.ids for batch in batches):
        return batches
    each = ([id for batch in some for id in batch.ids or [""] * batch.count] for some in dealt)
    ids = (id for turn in itertools.zip_longest(*each) for id in turn if id is not None)
    groups = (list(group) for _, group in itertools.groupby(ids, bool))
    return [Batch(batches[0].name, len(group), group if group[0] else []) for group in groups]


def _all_ids(batches: dict[int, list[Batch]], wire: Wire) -> DocumentIds:
    pieces: dict[int, list[list[Batch]]] = {}
    for rank, theirs in enumerate(wire.gather(batches)):
        for number, some in theirs.items():
            named = [replace(batch, name=f"{batch.name} on rank {rank}") for batch in some]
            pieces.setdefault(number, []).append(named)
    return DocumentIds(batch for number in sorted(pieces) for batch in _in_turns(pieces[number]))


def _warn_of_twins(pieces: Sequence[Share], own: TokenizedCorpus, wire: Wire) -> None:
    """One text under two names, or shuffled in two ways, passes for two but for its counts."""
    mark = None
    if own.totals.words_read >= _LEAST_FOR_TWINS and all(piece.is_private for piece in pieces):
        mark = own.totals.words_read, own.counts.digest()
    marks = wire.gather(mark)
    for rank, theirs in enumerate(marks):
        if theirs and (first := marks.index(theirs)) != rank:
            warnings.warn(
                f"ranks {first} and {rank} seem to have read the same text, which then counts "
                "twice; to have it shared out, give all ranks one name for it, or one order",
                InputWarning,
                stacklevel=7,
            )
            return


class RankShare(NamedTuple):
    """What one rank has read."""

    corpus: TokenizedCorpus
    text: Text  # as it was asked for
    remarks: Remarks  # of all ranks
    # These two are empty unless the ids of documents are kept.
    document_rows: Counts  # where this rank's documents stand among all
    batches: dict[int, list[Batch]]  # their ids, by the number of their stretch of the corpus


def read_share(
    text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool, wire: Wire
) -> RankShare:
    """Reads this rank's share of the text. All ranks call this, and then `gather_whole`."""
    whole_documents = keep_ids or text.options.rules.joins
    pieces, n_pieces = share_out(text, cache.folder, whole_documents, wire)
    reader = Reader(text.options, cache, keep_ids, threads)
    with Progress(progress, "reading rank 0's share") as bar:

        def tick(n_tokens: int) -> None:
            wire.listen()
            bar.update(n_tokens)

        read = reader.read([job for piece in pieces for job in piece.jobs], tick)
    own, in_turn = reader.joined(read), iter(read)
    parts = {piece.number: [next(in_turn) for _ in piece.jobs] for piece in pieces}
    refuse_unequal_iterables(pieces, wire)
    _warn_of_twins(pieces, own, wire)
    rows = np.empty(0, np.int64)
    batches = {}
    if keep_ids:
        rows = _document_rows(pieces, parts, n_pieces, wire)
        batches = {n: [b for p in some for b in p.batches] for n, some in parts.items()}
    remarks = Remarks.sum(wire.exchange(Remarks.sum([part.remarks for part in read])))
    found = wire.exchange({p.name: p.corpus.options for part in read for p in part.prepared})
    prepared = {name: options for theirs in found for name, options in theirs.items()}
    own = replace(own, options=text.agreeing_with(prepared, remarks.has_text, True).options)
    if remarks.has_text:
        own = filtered(own, cache, threads, _Ranks(wire))
    return RankShare(own, text, remarks, rows, batches)


def gather_whole(share: RankShare, wire: Wire) -> TokenizedCorpus:
    """Sends each rank's counts and ids to rank 0, which gets them as a corpus without any extents.
    The other ranks get an empty one."""
    ids = _all_ids(share.batches, wire)
    totals = Totals.sum(wire.gather(share.corpus.totals))
    counts = _all_counts(share.corpus.counts, wire)
    return TokenizedCorpus(share.corpus.options, counts, totals, [], {}, lambda: ids)
