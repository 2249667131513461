"""Reads a corpus once, on several threads, into a token cache and a table of counts.

These are the stages in order, each with what it makes of a row of a CSV file.

1. Sources (`text.py`). `Text.found` turns the user's path into a `File`.
2. Jobs (`jobs.py`). `jobs_of` deals the sources into `Job`s. A thread takes one job at a time
   through stages 3 to 6, which are generators that hand *steps* on to each other. `pieces.py`
   has the types of the steps.
3. Files (`files.py`). `read_file` unpacks, decodes and parses the file, and yields `SourceStep`s.
   The row is now one of a batch of `Records`. If rows are events, `events.py` sorts them here.
4. Pieces (`record_pieces.py`). `record_pieces` joins the texts of many records, and yields
   `PieceStep`s. The row's text is now some bytes of a `Piece`, with a mark at its end.
   `inspecting.py` stops here at a broken row, unless such rows are to be skipped.
5. Scanning (`scanning.py`). `Scanners.scanned` splits each piece into tokens, counts them in one
   table, and yields `ScannedStep`s. The row is now some of the table's ids in a `Scanned`.
6. Storing (`storing.py`). `stored` writes the ids to the `TokenCache`, and returns a `Part`, whose
   `Extent`s say where they lie.
7. Merging (`merging.py`). `merged` makes one `TokenizedCorpus` of the parts of all jobs.
8. Filtering (`filtering.py`). `filtered` joins phrases and drops stop words. `read_corpus`
   returns the result.

Training then takes two more stages, which depend on its options.

9. The vocabulary (`vocabulary.py`). `choose_vocabulary` picks the words from the corpus's counts,
   and gives each token its place among them.
10. Encoding (`stream.py`). `encode` rewrites the ids as those places, and returns the
    `TokenStream` that the training threads read. A word's place is the row of its vector.
"""

from __future__ import annotations

import dataclasses
import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress

import numpy as np

from lbl._base.errors import DataError, NothingToLearnError, UsageError, printable, warn
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._base.threads import run_threads
from lbl._corpus.cache import TokenCache
from lbl._corpus.events import sorted_events
from lbl._corpus.filtering import filtered
from lbl._corpus.inspecting import inspected
from lbl._corpus.jobs import Job, jobs_of
from lbl._corpus.merging import merged
from lbl._corpus.pieces import Prepared, Scanned, ScannedStep, SourceStep
from lbl._corpus.record_pieces import record_pieces
from lbl._corpus.scanning import Scanners
from lbl._corpus.storing import Part, stored
from lbl._corpus.text import Text
from lbl._corpus.tokenized import TokenizedCorpus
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
from lbl._tokens._sentinels import END_DOCUMENT
from lbl._tokens.counts import refuse_overflow
from lbl._tokens.tokenizer import LONGEST_TOKEN

logger = logging.getLogger("lbl")
_PATIENCE = 0.5  # seconds to wait, after an error, for a thread whose source may block for ever
_OPTIONS_FOR = {FIELDS: ("text_field", "id_field"), PLAIN: ("documents",)}  # by kind of source


class _Cancelled(Exception):
    """Ends a thread's job, because another thread has failed."""


def _taken_from(waiting: deque[int]) -> Iterator[int]:
    """Yields numbers from a queue that other threads may take from too, until none is left."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


class Reader:
    """Reads one corpus: first call `read` with its jobs, and then `joined` with the result."""

    def __init__(
        self, options: CorpusOptions, cache: TokenCache, keep_ids: bool, threads: int
    ) -> None:
        self._options = options
        self._cache = cache
        self._threads = threads
        self._keep_ids = keep_ids or options.events  # of documents
        self._scanners = Scanners(threads)
        self._logged: set[str] = set()

    def steps(
        self, job: Job, threads: int = 1, check: Callable[[], None] = lambda: None
    ) -> Iterator[ScannedStep]:
        """Takes a job through stages 3 to 5, and yields steps that are ready to be stored.
        The job may unpack on so many `threads`. `check` is called at each step, and may raise."""
        options = self._options
        from_sources = job.steps(threads)
        in_order: Iterator[SourceStep | Scanned] = from_sources
        if options.events:
            in_order = sorted_events(from_sources, self._scanners.own, options, self._cache.folder)
        pieces = record_pieces(in_order, options, self._keep_ids)
        for step in self._scanners.scanned(inspected(pieces, options), check):
            refuse_overflow(self._scanners.table)
            if isinstance(step, Remark):
                self._log_once(step)
            yield step

    def _log_once(self, remark: Remark) -> None:
        """Logs the first source that is read in each way."""
        if remark.how and remark.how not in self._logged:
            self._logged.add(remark.how)
            logger.info("reading %s as %s", printable(remark.subject), remark.how)

    def read(self, jobs: Sequence[Job], on_progress: Callable[[int], None]) -> list[Part]:
        """Runs the jobs on threads, and returns what each has stored, in the jobs' order.
        `on_progress` gets the number of tokens so far, on the calling thread."""
        parts = [Part()] * len(jobs)
        for_caller = deque(number for number, job in enumerate(jobs) if job.needs_calling_thread)
        for_pool = deque(number for number, job in enumerate(jobs) if not job.needs_calling_thread)
        cancelled = threading.Event()

        def report() -> None:
            on_progress(sum(scanner.tokens for scanner in self._scanners.all))

        def check() -> None:
            if cancelled.is_set():
                raise _Cancelled

        def check_and_report() -> None:
            check()
            report()

        def work_off(waiting: deque[int], at_each_step: Callable[[], None]) -> None:
            with suppress(_Cancelled):
                for number in _taken_from(waiting):
                    threads_for_job = math.ceil(self._threads / len(jobs))
                    steps = self.steps(jobs[number], threads_for_job, at_each_step)
                    parts[number] = stored(steps, self._cache, self._keep_ids)

        try:
            with closing(self._scanners):
                run_threads(
                    lambda _: work_off(for_pool, check),
                    min(self._threads, len(for_pool)),
                    cancel=cancelled.set,
                    meanwhile=lambda: work_off(for_caller, check_and_report),
                    tick=report,
                    patience=_PATIENCE,
                )
        except BaseException:
            self._cache.discard()
            raise
        return parts

    def joined(self, parts: Sequence[Part]) -> TokenizedCorpus:
        """Returns the corpus that these parts make up, before any filtering. Call this once."""
        return merged(parts, self._scanners, self._cache, self._options, self._keep_ids)


def _refuse_unused_options(text: Text, remarks: Remarks) -> None:
    """Raises if the user has set an option for a kind of source that reading did not meet."""
    for kind, names in _OPTIONS_FOR.items():
        given = [name for name in names if name in text.fixed]
        changed = [name for name in given if text.options[name] != getattr(CorpusOptions, name)]
        if changed and not remarks.counts[kind]:
            raise UsageError(
                f"{' and '.join(changed)} cannot apply, as no source holds {kind}; check the "
                "option, leave it out, or set format (--format)"
            )


def _why_empty(corpus: TokenizedCorpus, remarks: Remarks, options: CorpusOptions) -> str:
    totals = corpus.totals
    if totals.words_too_long:
        return f"all its {totals.words_too_long:,} tokens are over {LONGEST_TOKEN:,} bytes long"
    for kind in (BROKEN_RECORD, BROKEN_FILE, EMPTY_FIELD):
        if remarks.counts[kind]:
            return remarks.message(kind)
    if totals.documents and (options.stop_words or options.tokenizer == "terms"):
        return "it has no words but stop words and punctuation"
    return "it has no words (a generator, a pipe or an open file can be read only once)"


def concluded(
    corpus: TokenizedCorpus, remarks: Remarks, text: Text, what: str | None
) -> TokenizedCorpus:
    """Returns the corpus, after the errors and warnings that only the whole of it can show.
    `what` is the name in messages of a corpus that must not be empty, or None if it may be."""
    totals = corpus.totals
    options = text.options
    was_format_guessed = options.format == "auto" and remarks.has_text
    if was_format_guessed and totals.words_read:
        _refuse_unused_options(text, remarks)
    if was_format_guessed and options.separator and what:
        try:
            refuse_void_items(corpus.counts.tokens())
        except Broken as fault:
            raise DataError(str(fault)) from None
    if what and totals.words_read <= totals.words_too_long:
        raise NothingToLearnError(f"{what} is empty: {_why_empty(corpus, remarks, options)}")
    remarks.warn()
    if totals.words_too_long and remarks.has_text:
        warn(f"dropped {totals.words_too_long:,} token(s) of over {LONGEST_TOKEN:,} bytes")
    return corpus


def _finished(
    reader: Reader, parts: list[Part], text: Text, cache: TokenCache, threads: int, what: str | None
) -> TokenizedCorpus:
    """Takes the stored parts through stages 7 and 8, and reports what reading has met."""
    remarks = Remarks.sum([part.remarks for part in parts])
    prepared = {entry.name: entry.corpus.options for part in parts for entry in part.prepared}
    options = text.agreeing_with(prepared, remarks.has_text, is_read=True).options
    corpus = dataclasses.replace(reader.joined(parts), options=options)
    if remarks.has_text:  # a prepared corpus has been filtered already
        corpus = filtered(corpus, cache, threads)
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
    """Reads all of `text` into `cache`, and returns it as a corpus of counted tokens.

    Without `keep_ids`, the ids of documents may be left out. `what` is the name in messages of a
    corpus that must not be empty, or None if it may be.
    """
    sources = text.found()
    jobs = list(jobs_of(sources, text.options, cache.folder))
    reader = Reader(text.options, cache, keep_ids, threads)
    with Progress(show_progress, "reading") as progress:
        parts = reader.read(jobs, progress.update)
    corpus = _finished(reader, parts, text, cache, threads, what)
    earlier = (source.corpus.inputs for source in sources if isinstance(source, Prepared))
    return dataclasses.replace(corpus, inputs=InputFiles(sources, earlier))


def _until_enough(steps: Iterable[ScannedStep], n_documents: int) -> Iterator[ScannedStep]:
    """Yields the steps, up to the one in which so many documents have ended."""
    n_ended = 0
    for step in steps:
        yield step
        if isinstance(step, Scanned):
            n_ended += sum(int(np.count_nonzero(ids == END_DOCUMENT)) for ids in step.ids)
        elif isinstance(step, Prepared):
            n_ended += step.corpus.totals.documents
        if n_ended >= n_documents:
            return


def read_first(text: Text, cache: TokenCache, documents: int, threads: int) -> TokenizedCorpus:
    """Returns a corpus of at least the first so many `documents`, if the text has that many.

    Little more is read, unless the first documents depend on all the text. The result may end in
    the middle of a later document.
    """
    if text.options.events or text.options.rules.must_find_phrases:
        return read_corpus(text, cache, threads, show_progress=None, what=None)
    reader = Reader(text.options, cache, keep_ids=True, threads=1)
    jobs = jobs_of(text.found(), text.options, cache.folder)
    steps = (step for job in jobs for step in reader.steps(job))
    part = stored(_until_enough(steps, documents), cache, keep_ids=True)
    return _finished(reader, [part], text, cache, threads=1, what=None)
