"""Reads a corpus once, on several threads, into a token cache and a table of counts."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

from lbl._base.arrays import Ids
from lbl._base.errors import DataError
from lbl._base.progress import Progress
from lbl._base.threads import map_on_threads, run_threads
from lbl._corpus.cache import Store, TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.jobs import Job
from lbl._corpus.refining import refined
from lbl._corpus.scanning import Helpers
from lbl._corpus.sink import Sink
from lbl._corpus.text import Text
from lbl._corpus.tokenized import Tokenized, Totals
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._tokens._scanner import Scanner
from lbl._tokens.counts import TokenCounts, new_table, refuse_overflow, through
from lbl._tokens.tokenizer import LONGEST_TOKEN


class _Cancelled(Exception):
    pass


class Reader:
    """For one corpus. `on_progress` gets the number of tokens so far, on the calling thread."""

    def __init__(
        self,
        options: CorpusOptions,
        cache: TokenCache,
        keep_ids: bool,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._options, self._cache = options, cache
        self._keep_ids, self._on_progress = keep_ids, on_progress
        self._table = new_table()
        self._scanners: list[Scanner] = []
        self._cancelled = threading.Event()

    def read(self, jobs: Sequence[Job], threads: int) -> tuple[Tokenized, Notes]:
        try:
            return self._joined(self._run(jobs, threads))
        except BaseException:
            self._cache.discard()
            raise

    def read_first(self, jobs: Iterable[Job], documents: int) -> tuple[Tokenized, Notes]:
        """Stops soon after so many documents, which may be in the middle of another."""
        scanner = self._new_scanner()
        sinks: list[Sink] = []

        def has_enough() -> bool:
            prepared = sum(sink.documents for sink in sinks[-1:] if sink.prepared)
            return scanner.documents + prepared >= documents

        def check() -> None:
            if has_enough():
                raise _Cancelled

        with suppress(_Cancelled):
            for job in jobs:
                check()
                sinks.append(Sink(scanner, self._cache, self._options, self._keep_ids, check))
                try:
                    job.run(sinks[-1])
                except DataError:
                    sinks[-1].end_records()  # the fault may lie beyond what is wanted
                    raise
        return self._joined(sinks)

    def _joined(self, sinks: Sequence[Sink]) -> tuple[Tokenized, Notes]:
        map_on_threads(Scanner.finish, self._scanners, len(self._scanners))
        notes, rules = Notes(self._options.errors), self._options.rules
        for sink in sinks:
            sink.write_out()
            notes.add(sink.notes)
        notes.too_long = self._table.fold(rules.normalize, rules.lowercase, LONGEST_TOKEN)
        notes.too_long += sum(scanner.too_long for scanner in self._scanners)
        documents = sum(scanner.documents for scanner in self._scanners)
        skipped = notes.skipped["record"], notes.skipped["file"]
        own = Totals(documents, self._n_tokens(), notes.too_long, *skipped)
        prepared = [entry for sink in sinks for entry in sink.prepared]
        totals = Totals.sum([own, *(corpus.totals for corpus, counted in prepared if counted)])
        counts, numbers = self._counted(prepared)
        extents = [extent for sink in sinks for extent in sink.extents]
        ids = DocumentIds(batch for sink in sinks for batch in sink.batches)
        return Tokenized(self._options, counts, totals, extents, numbers, lambda: ids), notes

    def _counted(
        self, prepared: Sequence[tuple[Tokenized, bool]]
    ) -> tuple[TokenCounts, dict[Store, Ids]]:
        """All tokens in one list, and the way there from each store's ids."""
        if len(prepared) == 1 and prepared[0][1] and not len(self._table):
            corpus, unused = prepared[0][0], self._table.drain()[2]
            return corpus.counts, {**dict.fromkeys(self._cache.files, unused), **corpus.numbers}
        table_ids: dict[Tokenized, Ids] = {}
        for corpus, counted in prepared:
            if counted or corpus not in table_ids:
                tokens = corpus.counts
                table_ids[corpus] = self._table.add_lines(tokens.lines, tokens.counts * counted)
        refuse_overflow(self._table)
        lines, counts, own = self._table.drain()
        numbers: dict[Store, Ids] = dict.fromkeys(self._cache.files, own)
        for corpus, ids in table_ids.items():
            numbers |= corpus.id_maps(through(ids, own))
        return TokenCounts(lines, counts), numbers

    def _new_scanner(self) -> Scanner:
        self._scanners.append(scanner := Scanner(self._table))
        return scanner

    def _n_tokens(self) -> int:
        return sum(scanner.tokens for scanner in self._scanners)

    def _check(self) -> None:
        refuse_overflow(self._table)
        if self._cancelled.is_set():
            raise _Cancelled

    def _run(self, jobs: Sequence[Job], threads: int) -> list[Sink]:
        sinks: dict[int, Sink] = {}
        helpers = Helpers(threads, self._new_scanner, self._cache, self._check)
        own = [number for number, job in enumerate(jobs) if job.needs_calling_thread][::-1]
        shared = [number for number, job in enumerate(jobs) if not job.needs_calling_thread][::-1]

        def work_off(waiting: list[int], between_blocks: Callable[[], None]) -> None:
            scanner = self._new_scanner()
            try:
                while True:
                    try:
                        number = waiting.pop()
                    except IndexError:
                        break
                    sink = Sink(
                        *(scanner, self._cache, self._options, self._keep_ids, between_blocks),
                        helpers,
                        threads=-(-threads // len(jobs)),
                    )
                    sinks[number] = sink
                    with helpers.one_cpu_taken():
                        jobs[number].run(sink)
                        sink.write_out()
            except _Cancelled:
                pass

        def tick() -> None:
            self._on_progress(self._n_tokens())

        def check_and_tick() -> None:
            self._check()
            tick()

        with closing(helpers):
            run_threads(
                lambda _: work_off(shared, self._check),
                min(threads, len(shared)),
                cancel=self._cancelled.set,
                meanwhile=lambda: work_off(own, check_and_tick) if own else None,
                tick=tick,
                patience=0.5,
            )
        return [sinks[number] for number in range(len(jobs))]


def _refuse_empty(corpus: Tokenized, notes: Notes, what: str | None) -> None:
    if not what or corpus.totals.words_read > corpus.totals.words_too_long:
        return
    if notes.too_long:
        cause = f"all its {notes.too_long:,} tokens are over {LONGEST_TOKEN:,} bytes long"
    elif notes.skipped:
        cause = f"everything was skipped, such as {notes.first_skips[0]}"
    elif notes.empty_fields:
        cause = notes.empty_fields[0]
    elif corpus.totals.documents and (
        corpus.options.stop_words or corpus.options.tokenizer == "terms"
    ):
        cause = "it has no words but stop words and punctuation"
    else:
        cause = "it has no words (a generator, a pipe or an open file can be read only once)"
    raise DataError(f"{what} is empty: {cause}")


def agreed_options(notes: Notes, text: Text) -> CorpusOptions:
    """Now that all prepared corpora among the sources are known."""
    return text.agreeing_with(notes.prepared, notes.has_text, text_is_read=True).options


def concluded(corpus: Tokenized, notes: Notes, text: Text, what: str | None) -> Tokenized:
    """Report the notes. `what` names a corpus that must not be empty."""
    if notes.empty_fields:  # the error says it all
        _refuse_empty(corpus, notes, what)
    notes.warn(text.options)
    _refuse_empty(corpus, notes, what)
    return corpus


def _finished(
    corpus: Tokenized, notes: Notes, text: Text, cache: TokenCache, threads: int, what: str | None
) -> Tokenized:
    corpus = dataclasses.replace(corpus, options=agreed_options(notes, text))
    return concluded(
        refined(corpus, cache, threads) if notes.has_text else corpus, notes, text, what
    )


def read_corpus(
    text: Text,
    cache: TokenCache,
    threads: int,
    show_progress: bool | None,
    keep_ids: bool = True,
    what: str | None = "the corpus",
) -> Tokenized:
    jobs = text.jobs(cache.folder).of_all(text.found())
    with Progress(show_progress, "reading") as progress:
        corpus, notes = Reader(text.options, cache, keep_ids, progress.update).read(jobs, threads)
    return _finished(corpus, notes, text, cache, threads, what)


def read_first(text: Text, cache: TokenCache, documents: int, threads: int) -> Tokenized:
    """At least so many documents, if there are that many. It reads little more, unless the first
    documents depend on all the text."""
    if text.options.events or text.options.rules.must_find_phrases:
        return read_corpus(text, cache, threads, None, what=None)
    planner = text.jobs(cache.folder)
    jobs = (job for source in text.found() for job in planner.of(source))
    corpus, notes = Reader(text.options, cache, True).read_first(jobs, documents)
    return _finished(corpus, notes, text, cache, 1, None)
