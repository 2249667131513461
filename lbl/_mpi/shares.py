"""Decides which rank reads what.

What several ranks name alike is read once, by one of them or in parts by all. What only one rank
has, such as a file on its own disk, is its own. Every rank works out the same plan.
"""

from __future__ import annotations

import functools
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lbl._base.errors import DataError, UsageError
from lbl._corpus import corpus_file
from lbl._corpus.files import is_prose
from lbl._corpus.jobs import Job, jobs_of, part_job
from lbl._corpus.pieces import RECORD_END, Piece, Prepared, Steps
from lbl._corpus.text import Text
from lbl._io.sources import File, InMemory, Source
from lbl._mpi.iterables import Dealt
from lbl._mpi.listing import Holdings, Listed, RankSource, find_holders
from lbl._mpi.wire import Wire
from lbl._text import parts
from lbl._text.memory import read_memory
from lbl._text.options import CorpusOptions

logger = logging.getLogger("lbl")

_SMALLEST_PART = 1 << 16  # bytes
_PARTS_EACH = 16  # so that every rank's text is a fair sample of a file
_MOST_PARTS_UNCUT = 2  # a source of no more parts than this is read whole


@dataclass
class Share:
    """A stretch of the corpus, of which this rank reads every `turns`-th document."""

    number: int  # among the stretches of all ranks, in the corpus's order
    jobs: list[Job]
    turn: int = 0
    turns: int = 1
    dealt: Dealt | None = None
    is_private: bool = False  # whether no other rank has its source


class _Stretch(NamedTuple):
    """A whole source, or one part of a source that is cut."""

    listed: Listed
    holders: list[int]  # the ranks that could read it
    start: int  # in bytes
    size: int  # in bytes, where known
    is_part: bool


def _resolve(text: Text, wire: Wire) -> list[Source | Prepared]:
    """Returns this rank's sources. A folder or a glob may be empty on some ranks, but not all."""
    empty: dict[str, Exception] = {}
    sources = text.found(empty)
    everywhere = set(empty).intersection(*wire.exchange(list(empty)))
    for name, error in empty.items():
        if name in everywhere:
            raise error
    return sources


def _is_prepared(source: RankSource) -> bool:
    if isinstance(source, File):
        return corpus_file.is_one(source.name)
    return isinstance(source, Prepared)


def _ready_to_list(source: Source | Prepared, options: CorpusOptions) -> RankSource:
    if isinstance(source, InMemory):
        return Dealt(source.name, read_memory(source.name, source.documents, options))
    return source


def _assign(stretches: Sequence[_Stretch], n_ranks: int) -> list[int]:
    """Returns the rank that reads each stretch: the holder with the fewest bytes so far. The
    stretches with few holders choose first, and among those the largest."""

    def urgency(number: int) -> tuple[int, int]:
        return len(stretches[number].holders), -stretches[number].size

    loads = [0] * n_ranks
    readers = [0] * len(stretches)
    for number in sorted(range(len(stretches)), key=urgency):
        stretch = stretches[number]
        if stretch.listed.is_standard_input:  # launchers give it to rank 0
            reader = stretch.holders[0]
        else:
            reader = min(stretch.holders, key=loads.__getitem__)
        readers[number] = reader
        loads[reader] += max(stretch.size, 1)
    return readers


class _Division:
    """Cuts the ranks' sources into stretches, and makes the jobs that read this rank's."""

    def __init__(
        self,
        holdings: Holdings,
        options: CorpusOptions,
        work_dir: str,
        whole_documents: bool,
        wire: Wire,
    ) -> None:
        self._holders = holdings.holders
        self._own = holdings.own
        self._options = options
        self._work_dir = work_dir
        self._whole_documents = whole_documents
        self._wire = wire
        even_size = sum(listed.size for listed in self._holders) // (wire.size * _PARTS_EACH)
        self._part_size = min(max(even_size, _SMALLEST_PART), parts.PART)

    def _can_be_cut(self, source: RankSource) -> bool:
        if _is_prepared(source):
            return True
        if self._whole_documents and self._options.documents not in parts.DOCUMENT_ENDS:
            return False
        return isinstance(source, File) and is_prose(source, self._options)

    def _sources_to_cut(self) -> set[Listed]:
        """One holder looks into each large source that is shared, and tells the other ranks."""
        found = []
        for number, (listed, ranks) in enumerate(self._holders.items()):
            if len(ranks) == 1 or listed.size <= _MOST_PARTS_UNCUT * self._part_size:
                continue
            inspector = ranks[number % len(ranks)]
            if inspector == self._wire.rank and self._can_be_cut(self._own[listed]):
                found.append(listed)
        return set(itertools.chain.from_iterable(self._wire.exchange(found)))

    def stretches(self) -> list[_Stretch]:
        """Returns the stretches of the whole corpus, in order. All ranks call this."""
        to_cut = self._sources_to_cut()
        stretches = []
        for listed, ranks in self._holders.items():
            if listed in to_cut:
                for start in range(0, listed.size, self._part_size):
                    size = min(self._part_size, listed.size - start)
                    stretches.append(_Stretch(listed, ranks, start, size, is_part=True))
            else:
                stretches.append(_Stretch(listed, ranks, 0, listed.size, is_part=False))
        return stretches

    def own_share(self, number: int, stretch: _Stretch, reader: int) -> Share | None:
        """Returns what this rank reads of a stretch, or None. All holders of an iterable read some
        of it, and any other stretch is read by the rank `reader` alone."""
        source = self._own.get(stretch.listed)
        is_private = len(stretch.holders) == 1
        if isinstance(source, Dealt):
            turn = stretch.holders.index(self._wire.rank)
            turns = len(stretch.holders)
            job = Job(functools.partial(source.steps, turn, turns), needs_calling_thread=True)
            return Share(number, [job], turn, turns, source, is_private)
        if source is None or reader != self._wire.rank:
            return None
        if not (stretch.is_part and isinstance(source, File | Prepared)):
            jobs = list(jobs_of([source], self._options, self._work_dir))
            return Share(number, jobs, is_private=is_private)
        if isinstance(source, File) and _is_prepared(source):
            source = Prepared(source.name, corpus_file.open_path(source.name).corpus())
            self._own[stretch.listed] = source  # opened once for all its parts
        return Share(number, [Job(functools.partial(self._steps_of_part, source, stretch))])

    def _steps_of_part(self, source: File | Prepared, stretch: _Stretch, threads: int) -> Steps:
        """Yields the steps of a part, which must stand alone: its neighbours are read elsewhere."""
        if isinstance(source, File):
            job = part_job(
                source, stretch.start, self._part_size, self._whole_documents, self._options
            )
            yield from job.steps(threads)
        else:
            yield self._part_of_prepared(source, stretch)
        if not self._whole_documents:
            yield Piece(source.name, [RECORD_END])

    def _part_of_prepared(self, source: Prepared, stretch: _Stretch) -> Prepared:
        """Returns the ids that lie as far into the corpus as the stretch's bytes do."""
        corpus = source.corpus

        def id_at(byte: int) -> int:
            n_bytes = stretch.listed.size
            rounded_up = (byte * corpus.length + n_bytes - 1) // n_bytes
            return min(rounded_up, corpus.length)

        start = id_at(stretch.start)
        stop = id_at(stretch.start + self._part_size)
        if self._whole_documents:
            start = corpus.document_start(start, stop)
            if start < stop:
                stop = corpus.document_start(stop, corpus.length)
        return source._replace(part=(start, stop))


def share_out(
    text: Text, work_dir: str, whole_documents: bool, wire: Wire
) -> tuple[list[Share], int]:
    """Returns this rank's shares of the text, and the number of stretches that all ranks read. With
    `whole_documents`, no document is divided between two stretches. All ranks call this."""
    sources = _resolve(text, wire)
    if text.options.events and not all(map(_is_prepared, sources)):
        raise UsageError(
            "events cannot be read under MPI, as an id's events may be in any rank's share; run "
            "lbl-prepare on them first, and train on the prepared corpus"
        )
    holdings = find_holders([_ready_to_list(source, text.options) for source in sources], wire)
    n_private = sum(1 for ranks in holdings.holders.values() if len(ranks) == 1)
    n_shared = len(holdings.holders) - n_private
    logger.info(
        f"sharing out {n_shared:,} source(s) that several ranks have; {n_private:,} "
        "more are each on one rank alone"
    )
    division = _Division(holdings, text.options, work_dir, whole_documents, wire)
    stretches = division.stretches()
    readers = _assign(stretches, wire.size)
    shares = []
    for number, stretch in enumerate(stretches):
        if share := division.own_share(number, stretch, readers[number]):
            shares.append(share)
    return shares, len(stretches)


def refuse_unequal_iterables(shares: Sequence[Share], wire: Wire) -> None:
    """Raises an error if an iterable that was dealt out proved to differ between ranks. All ranks
    call this once they have read their shares."""
    own = {
        share.number: (share.dealt.name, share.dealt.checksum) for share in shares if share.dealt
    }
    first_checksums: dict[int, int] = {}
    for rank, iterables in enumerate(wire.gather(own)):
        for number, (name, checksum) in iterables.items():
            if first_checksums.setdefault(number, checksum) != checksum:
                raise DataError(
                    f"{name} begins alike on several ranks, which therefore shared it out, but it "
                    f"goes on differently on rank {rank}; give all ranks the same documents in the "
                    "same order, or each rank only its own"
                )
