"""Deals sources into jobs. A job is one source, some small files, or a part of a large plain file.

Jobs and their cuts follow from the sources alone, so no result depends on the thread count.
"""

from __future__ import annotations

import dataclasses
import io
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from lbl._base.errors import DataError, FileError, UsageError
from lbl._corpus.files import is_prose, read_file, read_part
from lbl._corpus.pieces import Prepared, Steps
from lbl._io import blocks
from lbl._io.sources import File, InMemory, OpenFile, Source, Url
from lbl._text import parts
from lbl._text.memory import read_memory
from lbl._text.options import CorpusOptions
from lbl._text.remarks import Remark

_SMALL = 1 << 15  # bytes; files below this size are read several to a job
_FILES_IN_JOB = 256


class Job(NamedTuple):
    """What one thread reads from start to end."""

    steps: Callable[[int], Steps]  # starts the reading, given the threads that it may unpack on
    # A user's iterable, open file or tokenizer may be tied to its thread, and pipes fed in order.
    needs_calling_thread: bool = False


def _unchanged(file: File, steps: Steps) -> Steps:
    """Yields the steps of a file, and raises if the file has changed meanwhile. The change is
    reported in place of any fault that it may have caused."""
    try:
        for step in steps:
            if isinstance(step, Remark) and not step.is_about_format:
                file.refuse_change()
            yield step
    except (DataError, FileError):
        file.refuse_change()
        raise
    file.refuse_change()


def _stream_of(source: OpenFile) -> IO[str] | IO[bytes]:
    """Returns the stream to read. A text file that is untouched and was opened in the default way
    is read as bytes, as any other file is."""
    file = source.file
    if file is None:
        file = getattr(sys.stdin, "buffer", sys.stdin)
    if file is None or (hasattr(file, "readable") and not file.readable()):
        raise UsageError(f"{source.name} is not open for reading")
    if isinstance(file, io.TextIOWrapper):
        with suppress(OSError):  # a pipe cannot tell its place
            if file.errors == "strict" and file.encoding.lower() == "utf-8" and file.tell() == 0:
                binary: IO[bytes] = file.buffer
                return binary
    return file


def _read_open_file(source: OpenFile, options: CorpusOptions, work_dir: str) -> Steps:
    file = _stream_of(source)
    if isinstance(file.read(0), str):  # it does its own decoding
        options = dataclasses.replace(options, encoding=None)
    return read_file(source.name, blocks.from_file(source.name, file), options, work_dir)


def _steps_of(
    source: Source | Prepared, options: CorpusOptions, work_dir: str, threads: int
) -> Steps:
    """Returns the steps of one whole source, of any kind."""
    if isinstance(source, Prepared):
        return iter([source])
    if isinstance(source, InMemory):
        return read_memory(source.name, source.documents, options)
    if isinstance(source, OpenFile):
        return _read_open_file(source, options, work_dir)
    if isinstance(source, Url):
        data = blocks.from_url(source.address, source.params)
        return read_file(source.name, data, options, work_dir)
    data = blocks.from_path(source.name)
    return _unchanged(source, read_file(source.name, data, options, work_dir, threads, source))


def part_job(file: File, at: int, size: int, whole_documents: bool, options: CorpusOptions) -> Job:
    """Returns the job that reads about `size` bytes of a file of prose, from the byte `at` on.
    The part is cut between tokens, or with `whole_documents` between documents."""

    def steps(threads: int) -> Steps:
        return _unchanged(file, read_part(file, at, size, whole_documents, options))

    return Job(steps)


def _whole_job(
    sources: Sequence[Source | Prepared],
    options: CorpusOptions,
    work_dir: str,
    needs_calling_thread: bool,
) -> Job:
    """Returns the job that reads these sources, one after the other."""

    def steps(threads: int) -> Steps:
        for source in sources:
            yield from _steps_of(source, options, work_dir, threads)

    return Job(steps, needs_calling_thread or bool(options.rules.external))


def _is_worth_cutting(file: File) -> bool:
    return file.status.st_size > 2 * parts.PART


def _is_small(source: Source | Prepared) -> bool:
    """Returns whether the source is a file to read whole, in one job with others."""
    if not (isinstance(source, File) and source.is_regular):
        return False
    return source.status.st_size < _SMALL and not _is_worth_cutting(source)


def _jobs_of_one(source: Source | Prepared, options: CorpusOptions, work_dir: str) -> Iterator[Job]:
    """Yields a job for each part of a large file of prose, or one job for any other source."""
    if not (isinstance(source, File) and source.is_regular):
        is_stream = not isinstance(source, Url | Prepared)
        yield _whole_job([source], options, work_dir, needs_calling_thread=is_stream)
    elif _is_worth_cutting(source) and is_prose(source, options):
        for at in range(0, source.status.st_size, parts.PART):
            yield part_job(source, at, parts.PART, whole_documents=False, options=options)
    else:
        yield _whole_job([source], options, work_dir, needs_calling_thread=False)


def jobs_of(
    sources: Iterable[Source | Prepared], options: CorpusOptions, work_dir: str
) -> Iterator[Job]:
    """Yields the jobs that read the sources, in the order of the text. `work_dir` is the folder
    for any copies that reading needs."""
    if options.events:  # an id's events may be in any of the sources
        yield _whole_job(list(sources), options, work_dir, needs_calling_thread=True)
        return
    for are_small, neighbours in itertools.groupby(sources, _is_small):
        if are_small:  # several threads would only take turns with the GIL over small files
            while files := list(itertools.islice(neighbours, _FILES_IN_JOB)):
                yield _whole_job(files, options, work_dir, needs_calling_thread=True)
        else:
            for source in neighbours:
                yield from _jobs_of_one(source, options, work_dir)
