"""Reads a corpus once, on several threads, into a token cache and a table of counts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbl._errors import DataError, OutOfMemoryError
from lbl._progress import Progress
from lbl._reading._scanner import Scanner
from lbl._reading._table import TokenTable
from lbl._reading.cache import DROPPED, CacheFile, Extent, TokenStream
from lbl._reading.documents import DocumentIds
from lbl._reading.jobs import Job, Jobs
from lbl._reading.notes import Notes
from lbl._reading.options import CorpusOptions
from lbl._reading.sink import Sink
from lbl._reading.sources import Source, resolve
from lbl._reading.tokenizer import LONGEST_TOKEN
from lbl._system import default_work_dir, free_memory, size_text
from lbl._threads import run_threads
from lbl._vocabulary import RareTokens, Vocabulary


class _Cancelled(Exception):
    pass


def _refuse_overflow(table: TokenTable) -> None:
    if table.full:
        raise OutOfMemoryError(
            f"the corpus has more distinct tokens than memory holds: {len(table):,} of them fill "
            f'the {size_text(table.budget)} that can be spared; try tokenizer="words" and '
            "lowercase, or take ids and hashes out of the text"
        )


@dataclass
class Reading:
    """A corpus that has been read, before its vocabulary is chosen."""

    table: TokenTable
    cache: CacheFile
    extents: list[Extent]
    ids: DocumentIds
    n_tokens: int
    notes: Notes

    def finish(self, words: Sequence[str], threads: int) -> tuple[TokenStream, RareTokens]:
        """Rewrite the cache with these words' ids. This empties the table."""
        id_map = self.table.id_map(words)
        tokens = TokenStream(self.cache, self.extents, id_map, threads)
        return tokens, RareTokens(*self.table.drain(id_map))

    def in_words_of(self, vocabulary: Vocabulary, threads: int) -> TokenStream:
        """`finish` for a model's vocabulary, in a time that a short text does not feel."""
        if len(self.table) >= len(vocabulary):
            return self.finish(vocabulary.words, threads)[0]
        known = [token for token in self.table.ranked(1)[0] if token in vocabulary.index]
        places = np.array([*map(vocabulary.index.get, known), DROPPED], np.uint32)
        id_map = places[np.minimum(self.table.id_map(known), len(known))]
        return TokenStream(self.cache, self.extents, id_map, threads)

    def refuse_overflow(self) -> None:
        _refuse_overflow(self.table)

    def refuse_empty(self, what: str = "the corpus") -> None:
        if self.n_tokens > self.notes.too_long:
            return
        if self.notes.too_long:
            cause = f"all its {self.notes.too_long:,} tokens are over {LONGEST_TOKEN:,} bytes long"
        elif self.notes.skipped:
            cause = f"everything was skipped, such as {self.notes.first_skips[0]}"
        else:
            cause = "it has no words (a generator, a pipe or an open file can be read only once)"
        raise DataError(f"{what} is empty: {cause}")


class Reader:
    """`on_progress` is given the number of tokens read so far, on the calling thread."""

    def __init__(
        self,
        options: CorpusOptions,
        work_dir: str,
        threads: int,
        keep_ids: bool,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.options, self.work_dir = options, work_dir
        self._threads, self._keep_ids, self._on_progress = threads, keep_ids, on_progress
        self._cache = CacheFile(work_dir, threads)
        self._table = TokenTable(free_memory() * 3 // 4)
        self._scanners: list[Scanner] = []
        self._cancelled = threading.Event()

    def read(self, sources: Sequence[Source]) -> Reading:
        planner = Jobs(self.options, self.work_dir)
        reading = self.read_jobs([job for source in sources for job in planner.of(source)])
        reading.notes.warn(self.options)
        return reading

    def read_jobs(self, jobs: Sequence[Job]) -> Reading:
        try:
            sinks = self._run(jobs)
            rules = self.options.rules
            too_long = self._table.fold(rules.normalize, rules.lowercase, LONGEST_TOKEN)
            self._check()
        except BaseException:
            self._cache.discard()
            raise
        notes = Notes(self.options.errors)
        for sink in sinks:
            notes.add(sink.notes)
        notes.too_long = too_long + sum(scanner.too_long for scanner in self._scanners)
        return Reading(
            self._table,
            self._cache,
            [extent for sink in sinks for extent in sink.extents],
            DocumentIds(batch for sink in sinks for batch in sink.batches),
            self._n_tokens(),
            notes,
        )

    def _n_tokens(self) -> int:
        return sum(scanner.tokens for scanner in self._scanners)

    def _check(self) -> None:
        _refuse_overflow(self._table)
        if self._cancelled.is_set():
            raise _Cancelled

    def _run(self, jobs: Sequence[Job]) -> list[Sink]:
        sinks: dict[int, Sink] = {}
        own = [number for number, job in enumerate(jobs) if job.needs_calling_thread][::-1]
        shared = [number for number, job in enumerate(jobs) if not job.needs_calling_thread][::-1]

        def work_off(waiting: list[int], between_blocks: Callable[[], None]) -> None:
            scanner = Scanner(self._table)
            self._scanners.append(scanner)
            try:
                while True:
                    try:
                        number = waiting.pop()
                    except IndexError:
                        break
                    sink = Sink(scanner, self._cache, self.options, self._keep_ids, between_blocks)
                    sinks[number] = sink
                    jobs[number].run(sink)
                scanner.finish()
            except _Cancelled:
                pass

        def tick() -> None:
            self._on_progress(self._n_tokens())

        def check_and_tick() -> None:
            self._check()
            tick()

        run_threads(
            lambda _: work_off(shared, self._check),
            min(self._threads, len(shared)),
            cancel=self._cancelled.set,
            meanwhile=lambda: work_off(own, check_and_tick) if own else None,
            tick=tick,
            patience=0.5,
        )
        return [sinks[number] for number in range(len(jobs))]


def read_corpus(
    sources: Sequence[Any],
    options: CorpusOptions,
    work_dir: str | None,
    threads: int,
    keep_ids: bool,
    show_progress: bool | None,
) -> Reading:
    """`sources` are as a `Corpus` holds them."""
    resolved = resolve(sources)
    with Progress(show_progress, "reading") as progress:
        reader = Reader(options, work_dir or default_work_dir(), threads, keep_ids, progress.update)
        reading = reader.read(resolved)
    reading.ids.refuse_repeats()
    return reading
