"""Each rank reads its share, and rank 0 learns what one machine would know of the whole corpus."""

from __future__ import annotations

import functools
import hashlib
import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lbl._arrays import Counts, Flags, Ids
from lbl._errors import InputWarning
from lbl._mpi.shares import Piece, refuse_unequal_iterables, share_out
from lbl._mpi.wire import Wire
from lbl._progress import Progress
from lbl._reading._table import SHARD_COUNT
from lbl._reading.cache import TokenStream
from lbl._reading.documents import Batch, DocumentIds
from lbl._reading.jobs import Job, Jobs
from lbl._reading.notes import Notes
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reader, Reading
from lbl._reading.sink import Sink
from lbl._vocabulary import RareTokens

logger = logging.getLogger("lbl")

_LEAST_FOR_TWINS = 10_000  # tokens; fewer can have the same counts by chance


class Share(TokenStream):
    """This rank's tokens. What is said of them as a whole is said of all ranks' together."""

    def __init__(self, reading: SharedReading, id_map: Ids, threads: int) -> None:
        super().__init__(reading.cache, reading.extents, id_map, threads)
        self._wire, self.document_rows = reading.wire, reading.document_rows
        digest = super().digest(threads) if reading.fingerprint else 0
        own = self.n_words, self.n_documents, super().has_neighbours(), digest
        words, documents, neighbours, digests = zip(*self._wire.exchange(own), strict=True)
        self.n_words, self.n_documents = sum(words), sum(documents)
        self.most_words, self._has_neighbours = max(words), any(neighbours)
        self._digest = int.from_bytes(hashlib.sha256(repr(digests).encode()).digest()[:8], "big")

    def digest(self, threads: int) -> int:
        return self._digest

    def has_neighbours(self) -> bool:
        return self._has_neighbours

    def absent_words(self, n_words: int, threads: int) -> Flags:
        return ~self._wire.add_up(~super().absent_words(n_words, threads))


class SharedReading(Reading):
    """On rank 0, the table, the ids and the notes are those of the whole corpus."""

    def __init__(self, own: Reading, wire: Wire, document_rows: Counts, fingerprint: bool) -> None:
        super().__init__(**vars(own))
        self.wire, self.document_rows, self.fingerprint = wire, document_rows, fingerprint

    def finish(self, words: Sequence[str], threads: int) -> tuple[Share, RareTokens]:
        """Rank 0's words count, and it alone has the rare tokens."""
        lines = self.wire.broadcast(lambda: "\n".join(words))
        id_map = self.table.id_map(lines.split("\n"))
        tokens = Share(self, id_map, threads)
        lines_of_rare, counts = self.table.drain(id_map)
        if self.wire.rank:
            lines_of_rare, counts = lines_of_rare[:0].copy(), counts[:0].copy()
        elif (share := tokens.most_words / max(tokens.n_words, 1)) > 1.5 / self.wire.size:
            logger.info(
                f"one of {self.wire.size} ranks has {share:.0%} of the text, and the others will "
                "wait for it; more files, or plain ones, share out better"
            )
        return tokens, RareTokens(lines_of_rare, counts)


def _noting_batches(job: Job, batches: list[list[Batch]]) -> Job:
    batches.append(own := [])

    def run(sink: Sink) -> None:
        job.run(sink)
        own.extend(sink.batches)

    return Job(run, job.needs_calling_thread)


def _document_rows(
    pieces: Sequence[Piece], batches: dict[int, list[Batch]], n_pieces: int, wire: Wire
) -> Counts:
    """Where this rank's documents stand among all."""
    own = np.zeros(n_pieces, np.int64)
    for number, some in batches.items():
        own[number] = sum(batch.count for batch in some)
    starts = np.concatenate([[0], wire.add_up(own.copy()).cumsum()])
    rows = (starts[p.number] + p.turn + p.turns * np.arange(own[p.number]) for p in pieces)
    return np.concatenate([np.empty(0, np.int64), *rows])


def _all_ids(batches: dict[int, list[Batch]], wire: Wire) -> DocumentIds:
    numbered = [
        (number, [replace(batch, name=f"{batch.name} on rank {rank}") for batch in some])
        for rank, theirs in enumerate(wire.gather(batches))
        for number, some in theirs.items()
    ]
    numbered.sort(key=lambda item: item[0])
    return DocumentIds(batch for _, some in numbered for batch in some)


def _all_notes(own: Notes, wire: Wire) -> Notes:
    for kind, place in own.first_repairs.items():
        own.first_repairs[kind] = functools.partial(str, place())  # which can be pickled
    notes = Notes(own.errors)
    for theirs in wire.gather(own):
        notes.add(theirs)
    return notes


def _warn_of_twins(pieces: Sequence[Piece], reading: Reading, wire: Wire) -> None:
    """One text under two names, or shuffled in two ways, passes for two but for its counts."""
    mark = None
    if reading.n_tokens >= _LEAST_FOR_TWINS and all(piece.is_private for piece in pieces):
        shards = (reading.table.shard(n)[1].astype(np.uint64) for n in range(SHARD_COUNT))
        sums = ((len(counts), int((counts * counts).sum())) for counts in shards)
        mark = reading.n_tokens, *map(sum, zip(*sums, strict=True))
    marks = wire.gather(mark)
    for rank, theirs in enumerate(marks):
        if theirs and (first := marks.index(theirs)) != rank:
            warnings.warn(
                f"ranks {first} and {rank} seem to have read the same text, which then counts "
                "twice; to have it shared out, give all ranks one name for it, or one order",
                InputWarning,
                stacklevel=6,
            )
            return


def _add_up_counts(reading: Reading, wire: Wire) -> None:
    for shard in range(SHARD_COUNT):
        for lines, counts in wire.gather(reading.table.shard(shard) if wire.rank else None)[1:]:  # type: ignore[misc]
            reading.table.add_lines(lines, counts)
        reading.refuse_overflow()


def read_share(
    sources: Sequence[Any],
    options: CorpusOptions,
    work_dir: str,
    threads: int,
    keep_ids: bool,
    show_progress: bool | None,
    fingerprint: bool,
    wire: Wire,
) -> SharedReading:
    pieces, n_pieces = share_out(sources, Jobs(options, work_dir), keep_ids, wire)
    found: dict[int, list[list[Batch]]] = {piece.number: [] for piece in pieces}
    jobs = [_noting_batches(job, found[piece.number]) for piece in pieces for job in piece.jobs]
    with Progress(show_progress, "reading rank 0's share") as progress:

        def tick(n_tokens: int) -> None:
            wire.listen()
            progress.update(n_tokens)

        reading = Reader(options, work_dir, threads, keep_ids, tick).read_jobs(jobs)
    refuse_unequal_iterables(pieces, wire)
    _warn_of_twins(pieces, reading, wire)
    rows = np.empty(0, np.int64)
    if keep_ids:
        batches = {number: [b for some in lists for b in some] for number, lists in found.items()}
        rows = _document_rows(pieces, batches, n_pieces, wire)
        reading.ids = _all_ids(batches, wire)
        reading.ids.refuse_repeats()
    reading.notes = _all_notes(reading.notes, wire)
    reading.notes.warn(options)
    reading.n_tokens = int(wire.add_up(np.array([reading.n_tokens]))[0])
    _add_up_counts(reading, wire)
    return SharedReading(reading, wire, rows, fingerprint)
