"""Reads a corpus once, on several threads, into a token cache and a table of counts."""

from __future__ import annotations

import dataclasses
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from lbl._base.arrays import Ids
from lbl._base.errors import DataError, NothingToLearnError, UsageError, printable, warn
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._base.threads import map_on_threads, run_threads
from lbl._corpus.cache import Store, TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.events import sorted_events
from lbl._corpus.filtering import filtered
from lbl._corpus.jobs import Job, jobs_of
from lbl._corpus.pieces import Prepared, Scanned, record_pieces
from lbl._corpus.scanning import Scanners
from lbl._corpus.storing import Part, inspected, stored
from lbl._corpus.text import Text
from lbl._corpus.tokenized import TokenizedCorpus, Totals
from lbl._io.protected import InputFiles
from lbl._text.faults import Broken
from lbl._text.labels import refuse_void_items
from lbl._text.options import CorpusOptions
from lbl._text.remarks import (
    BROKEN_FILE,
    BROKEN_RECORD,
    EMPTY_FIELD,
    FIELDS,
    PLAIN,
    Remark,
    Remarks,
)
from lbl._tokens._scanner import Scanner
from lbl._tokens._sentinels import END_DOCUMENT
from lbl._tokens.counts import TokenCounts, refuse_overflow, through
from lbl._tokens.tokenizer import LONGEST_TOKEN

logger = logging.getLogger("lbl")


class _Cancelled(Exception):
    pass


class Reader:
    """For one corpus."""

    def __init__(
        self, options: CorpusOptions, cache: TokenCache, keep_ids: bool, threads: int
    ) -> None:
        self._options, self._cache, self._threads = options, cache, threads
        self._keep_ids = keep_ids or options.events
        self._scanners, self._logged = Scanners(threads), {""}

    def steps(
        self, job: Job, threads: int = 1, check: Callable[[], None] = lambda: None
    ) -> Iterator[Any]:
        """The whole way from a job's source to its ids."""
        options, steps = self._options, job.steps(threads)
        if options.events:
            steps = sorted_events(steps, self._scanners.own, options, self._cache.folder)
        pieces = inspected(record_pieces(steps, options, self._keep_ids), options)
        for step in self._scanners.scanned(pieces, check):
            refuse_overflow(self._scanners.table)
            if isinstance(step, Remark) and step.how not in self._logged:
                self._logged.add(step.how)
                logger.info("reading %s as %s", printable(step.subject), step.how)
            yield step

    def read(self, jobs: Sequence[Job], on_progress: Callable[[int], None]) -> list[Part]:
        """`on_progress` gets the number of tokens so far, on the calling thread."""
        parts, cancelled = [Part()] * len(jobs), threading.Event()
        own, shared = (
            deque(n for n, job in enumerate(jobs) if job.needs_calling_thread == is_own)
            for is_own in (True, False)
        )

        def tick() -> None:
            on_progress(sum(scanner.tokens for scanner in self._scanners.all))

        def work_off(waiting: deque[int]) -> None:
            def check() -> None:
                if cancelled.is_set():
                    raise _Cancelled
                if waiting is own:
                    tick()

            with suppress(_Cancelled):
                while (number := waiting.popleft()) >= 0:
                    steps = self.steps(jobs[number], -(-self._threads // len(jobs)), check)
                    parts[number] = stored(steps, self._cache, self._keep_ids)

        workers = min(self._threads, len(shared))
        own.append(-1)
        shared.extend([-1] * workers)  # for each thread, the sign to stop
        try:
            with closing(self._scanners):
                run_threads(
                    lambda _: work_off(shared),
                    workers,
                    cancel=cancelled.set,
                    meanwhile=lambda: work_off(own),
                    tick=tick,
                    patience=0.5,
                )
        except BaseException:
            self._cache.discard()
            raise
        return parts

    def joined(self, parts: Sequence[Part]) -> TokenizedCorpus:
        scanners, rules = self._scanners.all, self._options.rules
        map_on_threads(Scanner.finish, scanners, len(scanners))
        too_long = self._scanners.table.fold(rules, LONGEST_TOKEN)
        remarks = Remarks.sum([part.remarks for part in parts]).counts
        prepared = [entry for part in parts for entry in part.prepared]
        totals = [Totals(0, 0, too_long, remarks[BROKEN_RECORD], remarks[BROKEN_FILE])]
        totals += [entry.corpus.totals for entry in prepared if entry.is_first]
        totals += [Totals(own.documents, own.tokens, own.too_long) for own in scanners]
        counts, numbers = self._counted(prepared)
        extents = [extent for part in parts for extent in part.extents]
        ids = DocumentIds(batch for part in parts for batch in part.batches)
        logs = [p.corpus for p in prepared if p.corpus.options.events and p.is_first]
        if len(logs) + bool(scanners) > 1:
            logged = (batch for log in logs for batch in log.read_ids().batches)
            named = ids if self._keep_ids else DocumentIds(logged)
            named.refuse_repeats("prepare all the events of one log together")
        return TokenizedCorpus(
            self._options, counts, Totals.sum(totals), extents, numbers, lambda: ids
        )

    def _counted(self, prepared: Sequence[Prepared]) -> tuple[TokenCounts, dict[Store, Ids]]:
        """All tokens in one list, and the way there from each store's ids."""
        table, table_ids = self._scanners.table, dict[TokenizedCorpus, Ids]()
        if len(prepared) == 1 and prepared[0].is_first and not len(table):
            corpus, unused = prepared[0].corpus, table.drain()[2]
            return corpus.counts, {**dict.fromkeys(self._cache.files, unused), **corpus.numbers}
        for entry in prepared:
            if entry.is_first or entry.corpus not in table_ids:
                new = entry.corpus.counts
                table_ids[entry.corpus] = table.add_lines(new.lines, new.counts * entry.is_first)
        refuse_overflow(table)
        lines, counts, own = table.drain()
        numbers: dict[Store, Ids] = dict.fromkeys(self._cache.files, own)
        for corpus, ids in table_ids.items():
            numbers |= corpus.id_maps(through(ids, own))
        return TokenCounts(lines, counts), numbers


def concluded(
    corpus: TokenizedCorpus, remarks: Remarks, text: Text, what: str | None
) -> TokenizedCorpus:
    """Report the remarks. `what` names a corpus that must not be empty."""
    totals, options = corpus.totals, text.options
    for names, kind in ((("text_field", "id_field"), FIELDS), (("documents",), PLAIN)):
        unused = [n for n in names if n in text.fixed and options[n] != getattr(CorpusOptions, n)]
        is_lacking = remarks.has_text and totals.words_read and not remarks.counts[kind]
        if unused and options.format == "auto" and is_lacking:
            raise UsageError(
                f"{' and '.join(unused)} cannot apply, as no source holds {kind}; check the "
                "option, leave it out, or set format (--format)"
            )
    if options.separator and options.format == "auto" and remarks.has_text and what:
        try:
            refuse_void_items(corpus.counts.tokens())
        except Broken as fault:
            raise DataError(str(fault)) from None
    if not what or totals.words_read > totals.words_too_long:
        remarks.warn()
        if totals.words_too_long and remarks.has_text:
            warn(f"dropped {totals.words_too_long:,} token(s) of over {LONGEST_TOKEN:,} bytes")
        return corpus
    cause = "it has no words (a generator, a pipe or an open file can be read only once)"
    if totals.words_too_long:
        cause = f"all its {totals.words_too_long:,} tokens are over {LONGEST_TOKEN:,} bytes long"
    elif kinds := list(filter(remarks.counts.get, (BROKEN_RECORD, BROKEN_FILE, EMPTY_FIELD))):
        cause = remarks.message(kinds[0])
    elif totals.documents and (options.stop_words or options.tokenizer == "terms"):
        cause = "it has no words but stop words and punctuation"
    raise NothingToLearnError(f"{what} is empty: {cause}")


def _finished(
    reader: Reader, parts: list[Part], text: Text, cache: TokenCache, threads: int, what: str | None
) -> TokenizedCorpus:
    remarks = Remarks.sum([part.remarks for part in parts])
    prepared = {p.name: p.corpus.options for part in parts for p in part.prepared}
    options = text.agreeing_with(prepared, remarks.has_text, is_read=True).options
    corpus = dataclasses.replace(reader.joined(parts), options=options)
    corpus = filtered(corpus, cache, threads) if remarks.has_text else corpus
    return concluded(corpus, remarks, text, what)


@POOL.run()
def read_corpus(
    text: Text,
    cache: TokenCache,
    threads: int,
    show_progress: bool | None,
    keep_ids: bool = True,
    what: str | None = "the corpus",
) -> TokenizedCorpus:
    sources = text.found()
    jobs = list(jobs_of(sources, text.options, cache.folder))
    reader = Reader(text.options, cache, keep_ids, threads)
    with Progress(show_progress, "reading") as progress:
        parts = reader.read(jobs, progress.update)
    corpus = _finished(reader, parts, text, cache, threads, what)
    earlier = (source.corpus.inputs for source in sources if isinstance(source, Prepared))
    return dataclasses.replace(corpus, inputs=InputFiles(sources, earlier))


def read_first(text: Text, cache: TokenCache, documents: int, threads: int) -> TokenizedCorpus:
    """At least so many documents, if there are that many. It reads little more, unless the first
    documents depend on all the text, and may stop in the middle of a later one."""
    if text.options.events or text.options.rules.must_find_phrases:
        return read_corpus(text, cache, threads, None, what=None)

    def enough(steps: Iterable[Any], left: int) -> Iterator[Any]:
        for step in steps:
            yield step
            if isinstance(step, Scanned):
                left -= sum(int((ids == END_DOCUMENT).sum()) for ids in step.ids)
            elif isinstance(step, Prepared):
                left -= step.corpus.totals.documents
            if left <= 0:
                return

    reader = Reader(text.options, cache, True, 1)
    jobs = jobs_of(text.found(), text.options, cache.folder)
    steps = (step for job in jobs for step in reader.steps(job))
    return _finished(reader, [stored(enough(steps, documents), cache, True)], text, cache, 1, None)
