"""A job is one source, some small files, or one part of a large plain file.

Jobs and their cuts follow from the sources alone, so no result depends on the thread count.
"""

from __future__ import annotations

import io
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from lbl._base.errors import DataError, FileError, UsageError
from lbl._corpus.files import is_prose, read_file, read_part
from lbl._corpus.pieces import Prepared, Steps
from lbl._io import blocks
from lbl._io.sources import File, InMemory, OpenFile, Source, Url
from lbl._text import parts
from lbl._text.memory import read_memory
from lbl._text.options import CorpusOptions
from lbl._text.remarks import Remark

_SMALL, _FILES_IN_JOB = 1 << 15, 256  # bytes, and files


class Job(NamedTuple):
    steps: Callable[[int], Steps]  # given the threads that it may unpack on
    # A user's iterable, open file or tokenizer may be tied to its thread, and pipes fed in order.
    needs_calling_thread: bool = False


def unchanged(file: File, steps: Steps) -> Steps:
    """A change outranks any fault that it may have caused."""
    try:
        for step in steps:
            if isinstance(step, Remark) and not step.how:
                file.refuse_change()
            yield step
    except (DataError, FileError):
        file.refuse_change()
        raise
    file.refuse_change()


def _read_open_file(source: OpenFile, options: CorpusOptions, work_dir: str) -> Steps:
    file: Any = getattr(sys.stdin, "buffer", sys.stdin) if source.file is None else source.file
    if file is None or not getattr(file, "readable", lambda: True)():
        raise UsageError(f"{source.name} is not open for reading")
    with suppress(OSError):  # untouched and opened the default way, it is read as any other file
        is_plain = isinstance(file, io.TextIOWrapper) and file.errors == "strict"
        if is_plain and file.encoding.lower() == "utf-8" and not file.tell():
            file = file.buffer
    options = replace(options, encoding=None) if isinstance(file.read(0), str) else options
    return read_file(source.name, blocks.from_file(source.name, file), options, work_dir)


def steps_of(
    source: Source | Prepared, options: CorpusOptions, work_dir: str, threads: int
) -> Steps:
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
    return unchanged(source, read_file(source.name, data, options, work_dir, threads, source))


def part_job(file: File, at: int, size: int, whole_documents: bool, options: CorpusOptions) -> Job:
    return Job(lambda _: unchanged(file, read_part(file, at, size, whole_documents, options)))


def jobs_of(
    sources: Iterable[Source | Prepared], options: CorpusOptions, work_dir: str
) -> Iterator[Job]:
    def together(some: Sequence[Source | Prepared], needs_calling_thread: bool) -> Job:
        def steps(threads: int) -> Steps:
            return (
                step for source in some for step in steps_of(source, options, work_dir, threads)
            )

        return Job(steps, needs_calling_thread or bool(options.rules.external))

    def size_of(source: Source | Prepared) -> int:
        return source.status.st_size if isinstance(source, File) and source.is_regular else -1

    if options.events:  # an id's events may be in any of them
        yield together(list(sources), True)
        return
    for is_small, alike in itertools.groupby(sources, lambda source: 0 <= size_of(source) < _SMALL):
        while some := list(itertools.islice(alike, _FILES_IN_JOB if is_small else 1)):
            size, source = size_of(some[0]), some[0]
            if size > 2 * parts.PART and isinstance(source, File) and is_prose(source, options):
                for at in range(0, size, parts.PART):
                    yield part_job(source, at, parts.PART, False, options)
            else:  # several threads would only take turns with the GIL over small files
                is_stream = size < 0 and not isinstance(source, Url | Prepared)
                yield together(some, is_small or is_stream)
