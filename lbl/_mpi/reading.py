"""Each rank reads its share, and rank 0 learns what one machine would know of the whole corpus."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from lbl._base.arrays import Array, Counts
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
from lbl._text.options import CorpusOptions
from lbl._text.remarks import Remarks
from lbl._tokens.counts import TokenCounts

T = TypeVar("T")
_LEAST_FOR_TWINS = 10_000  # tokens; fewer can have the same counts by chance
_GATHERINGS = 64  # of the counts, so that rank 0 never holds all ranks' lists at once


def _all_counts(own: TokenCounts, wire: Wire) -> TokenCounts:
    """Returns the sum of all ranks' counts on rank 0, and empty counts on the other ranks."""
    parts = own.split(_GATHERINGS)
    return TokenCounts.total(theirs for part in parts for theirs in wire.gather(part))


class _Ranks(Readers):
    """The ranks as the readers of one corpus, who find its phrases together."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self.leads = wire.rank == 0

    def frequent(self, counts: TokenCounts, least: int) -> TokenCounts:
        total = _all_counts(counts, self._wire)
        return self._wire.broadcast(functools.partial(super().frequent, total, least))

    def add_up(self, array: Array) -> Array:
        return self._wire.add_up(array)

    def exchange(self, value: T) -> list[T]:
        return self._wire.exchange(value)


def _parts_by_stretch(shares: Sequence[Share], parts: Sequence[Part]) -> dict[int, list[Part]]:
    """Takes a part for each job of the shares, and returns them by the number of their stretch."""
    remaining = iter(parts)
    return {share.number: [next(remaining) for _ in share.jobs] for share in shares}


def _document_rows(
    shares: Sequence[Share], parts: dict[int, list[Part]], n_stretches: int, wire: Wire
) -> Counts:
    """Returns where this rank's documents stand among those of all ranks."""
    n_own = np.zeros(n_stretches, np.int64)
    for number, some in parts.items():
        n_own[number] = sum(part.documents for part in some)
    n_all = wire.add_up(n_own.copy())
    starts = n_all.cumsum() - n_all
    rows = [np.empty(0, np.int64)]
    for share in shares:
        first = starts[share.number] + share.turn
        rows.append(first + share.turns * np.arange(n_own[share.number]))
    return np.concatenate(rows)


def _ids_of(batches: list[Batch]) -> list[str]:
    """Returns an id for each document, which is empty if the document has none."""
    ids: list[str] = []
    for batch in batches:
        ids += batch.ids or [""] * batch.count
    return ids


def _in_turns(batches_by_rank: Sequence[list[Batch]]) -> list[Batch]:
    """Returns the documents of one stretch in their order, given those of each rank that read it.
    Several ranks have taken the documents of an iterable in turn."""
    batches = list(itertools.chain.from_iterable(batches_by_rank))
    if len(batches_by_rank) == 1 or not any(batch.ids for batch in batches):
        return batches
    turns = itertools.zip_longest(*map(_ids_of, batches_by_rank))
    ids = (id for turn in turns for id in turn if id is not None)
    merged = []
    for have_ids, neighbours in itertools.groupby(ids, bool):
        group = list(neighbours)
        merged.append(Batch(batches[0].name, len(group), group if have_ids else []))
    return merged


def _all_ids(batches: dict[int, list[Batch]], wire: Wire) -> DocumentIds:
    """Returns the ids of all ranks' documents on rank 0, and none on the other ranks."""
    stretches: dict[int, list[list[Batch]]] = {}
    for rank, theirs in enumerate(wire.gather(batches)):
        for number, some in theirs.items():
            named = [replace(batch, name=f"{batch.name} on rank {rank}") for batch in some]
            stretches.setdefault(number, []).append(named)
    in_order = (_in_turns(stretches[number]) for number in sorted(stretches))
    return DocumentIds(itertools.chain.from_iterable(in_order))


def _warn_of_twins(shares: Sequence[Share], own: TokenizedCorpus, wire: Wire) -> None:
    """One text under two names, or shuffled in two ways, passes for two but for its counts."""
    mark = None
    if own.totals.words_read >= _LEAST_FOR_TWINS and all(share.is_private for share in shares):
        mark = (own.totals.words_read, own.counts.digest())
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


def _all_remarks(parts: Sequence[Part], wire: Wire) -> Remarks:
    own = Remarks.sum([part.remarks for part in parts])
    return Remarks.sum(wire.exchange(own))


def _options_of_prepared(parts: Sequence[Part], wire: Wire) -> dict[str, CorpusOptions]:
    """Returns the options of each prepared corpus that any rank has read, by its name."""
    own = {prepared.name: prepared.corpus.options for part in parts for prepared in part.prepared}
    options: dict[str, CorpusOptions] = {}
    for theirs in wire.exchange(own):
        options.update(theirs)
    return options


class RankShard(NamedTuple):
    """What one rank has read."""

    corpus: TokenizedCorpus
    text: Text  # as it was asked for
    remarks: Remarks  # of all ranks
    # These two are empty unless the ids of documents are kept.
    document_rows: Counts  # where this rank's documents stand among all
    batches: dict[int, list[Batch]]  # their ids, by the number of their stretch of the corpus


def read_shard(
    text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool, wire: Wire
) -> RankShard:
    """Reads this rank's share of the text, and returns the share. All ranks call this, and then
    `gather_whole`."""
    whole_documents = keep_ids or text.options.rules.joins
    shares, n_stretches = share_out(text, cache.folder, whole_documents, wire)
    reader = Reader(text.options, cache, keep_ids, threads)
    with Progress(progress, "reading rank 0's share") as bar:

        def tick(n_tokens: int) -> None:
            wire.listen()
            bar.update(n_tokens)

        parts = reader.read([job for share in shares for job in share.jobs], tick)
    own = reader.joined(parts)
    refuse_unequal_iterables(shares, wire)
    _warn_of_twins(shares, own, wire)

    rows = np.empty(0, np.int64)
    batches = {}
    if keep_ids:
        by_stretch = _parts_by_stretch(shares, parts)
        rows = _document_rows(shares, by_stretch, n_stretches, wire)
        for number, some in by_stretch.items():
            batches[number] = [batch for part in some for batch in part.batches]

    remarks = _all_remarks(parts, wire)
    agreed = text.agreeing_with(_options_of_prepared(parts, wire), remarks.has_text, True)
    own = replace(own, options=agreed.options)
    if remarks.has_text:
        own = filtered(own, cache, threads, _Ranks(wire))
    return RankShard(own, text, remarks, rows, batches)


def gather_whole(share: RankShard, wire: Wire) -> TokenizedCorpus:
    """Sends each rank's counts and ids to rank 0, which gets them as a corpus without any extents.
    The other ranks get an empty one."""
    ids = _all_ids(share.batches, wire)
    totals = Totals.sum(wire.gather(share.corpus.totals))
    counts = _all_counts(share.corpus.counts, wire)
    return TokenizedCorpus(share.corpus.options, counts, totals, [], {}, lambda: ids)
