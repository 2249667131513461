"""A job reads one source, or one part of a large plain file, into a sink.

Jobs and their cuts follow from the sources alone, so no result depends on the thread count.
"""

from __future__ import annotations

import functools
import io
import itertools
import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, cast

from lbl._base.errors import DataError, FileError, UsageError, file_errors, import_extra, printable
from lbl._corpus import corpus_file
from lbl._corpus.cache import ID_SIZE
from lbl._corpus.prepared import PreparedCorpus
from lbl._corpus.sink import Sink
from lbl._corpus.tokenized import Tokenized
from lbl._io import blocks
from lbl._io.archives import Unpacker, is_packed
from lbl._io.reading import spool
from lbl._io.sources import File, InMemory, OpenFile, Source, Url, resolve
from lbl._text import baskets, memory, parquet, parts
from lbl._text.decoding import HEAD, Decoder, encoding_of, is_clean, refusal
from lbl._text.formats import RECORD_READERS, check_format, format_of
from lbl._text.options import CorpusOptions

logger = logging.getLogger("lbl")
_SMALL, _FILES_IN_JOB = 1 << 15, 256  # bytes, and files


@contextmanager
def _unchanged(file: File) -> Iterator[None]:
    """A change outranks any fault that it may have caused."""
    try:
        yield
    except (DataError, FileError):
        file.refuse_change()
        raise
    file.refuse_change()


@dataclass(frozen=True)
class Job:
    run: Callable[[Sink], None]
    # A user's iterable or open file may be tied to its thread, and pipes may be fed in order.
    needs_calling_thread: bool = False


@dataclass(frozen=True)
class Prepared:
    """A `PreparedCorpus` among the sources."""

    name: str
    corpus: Tokenized

    @property
    def size(self) -> int:
        return ID_SIZE * self.corpus.length


def _take_part(
    source: Prepared, total: int, at: int, size: int, whole_documents: bool, sink: Sink
) -> None:
    """The same share of the ids as these are of the `total` bytes."""
    corpus, length = source.corpus, source.corpus.length
    start, stop = (min(-(-place * length // total), length) for place in (at, at + size))
    if whole_documents and (start := corpus.document_start(start, stop)) < stop:
        stop = corpus.document_start(stop, length)
    sink.corpus(source.name, corpus, (start, stop))


def find_sources(
    given: Sequence[Any], empty: dict[str, Exception] | None = None
) -> list[Source | Prepared]:
    """As `resolve`, which would take a prepared corpus for any other iterable."""
    return [
        Prepared(source.name.replace("iterable", "prepared corpus"), source.documents._tokenized)
        if isinstance(source, InMemory) and isinstance(source.documents, PreparedCorpus)
        else source
        for source in resolve(given, empty)
    ]


class Jobs:
    """With `fields_must_apply`, a source in memory that has no fields is an error."""

    def __init__(
        self, options: CorpusOptions, work_dir: str, fields_must_apply: bool = False
    ) -> None:
        self._options, self._work_dir = options, work_dir
        self._fields_must_apply = fields_must_apply
        # Other plain text goes by lines, or is cut into tokens elsewhere than at spaces.
        self._is_prose = not (options.rules.keeps_spaces or options.leading_id)
        self._choices: set[str] = set()
        self._lock = threading.Lock()
        self._opened: dict[str, Tokenized] = {}

    def items(self, source: InMemory) -> Iterator[memory.Item]:
        if self._options.delimiter or not self._options.header:
            option = "delimiter" if self._options.delimiter else "header=False"
            raise UsageError(f"{option} cannot apply to {source.name}, which is no file")
        must_apply = self._fields_must_apply
        return iter(memory.Documents(source.name, source.documents, self._options, must_apply))

    def of(self, source: Source | Prepared) -> Iterator[Job]:
        if isinstance(source, Prepared):
            yield Job(lambda sink: sink.corpus(source.name, source.corpus))
        elif isinstance(source, InMemory):
            items = self.items(source)
            yield Job(lambda sink: sink.items(source.name, items), True)
        elif isinstance(source, OpenFile):
            yield Job(functools.partial(self._read_open_file, source), True)
        elif isinstance(source, Url):
            yield Job(
                lambda sink: self._read(
                    source.name, blocks.from_url(source.address, source.params), sink
                )
            )
        elif (
            source.is_regular and source.status.st_size > 2 * parts.PART and self._is_plain(source)
        ):
            for start in range(0, source.status.st_size, parts.PART):
                yield Job(functools.partial(self._read_part, source, start, parts.PART, False))
        else:
            yield Job(functools.partial(self._read_files, [source]), not source.is_regular)

    def of_all(self, sources: Iterable[Source | Prepared]) -> list[Job]:
        jobs = list(self._grouped(sources))
        if not self._options.events:
            return jobs

        def read_all(sink: Sink) -> None:  # since an id's events may be in any of them
            for job in jobs:
                job.run(sink)

        return [Job(lambda sink: sink.events(functools.partial(read_all, sink)), True)]

    def _grouped(self, sources: Iterable[Source | Prepared]) -> Iterator[Job]:
        """Small files that follow each other share a job, which has its costs."""

        def is_small(source: Source | Prepared) -> bool:
            return isinstance(source, File) and source.is_regular and source.status.st_size < _SMALL

        for small, alike in itertools.groupby(sources, is_small):
            if small:
                while files := list(itertools.islice(alike, _FILES_IN_JOB)):
                    # On one thread, as several would only take turns with the GIL.
                    yield Job(
                        functools.partial(self._read_small_files, cast(list[File], files)), True
                    )
            else:
                yield from itertools.chain.from_iterable(map(self.of, alike))

    def _clean_text(self, file: File) -> bytes | None:
        """A small file's bytes, if they are plain text that needs no closer look."""
        data = blocks.whole_file(file.name, _SMALL)
        if not self._is_prose or parquet.is_one(file.name, data, self._options):
            return None
        if parquet.is_marker(file.name):
            return None
        if self._options.encoding not in (None, "utf-8") or not is_clean(data) or is_packed(data):
            return None
        file.refuse_change()
        return data if format_of(file.name, data, self._options) == "text" else None

    def _read_small_files(self, files: Sequence[File], sink: Sink) -> None:
        contents = ((file, self._clean_text(file)) for file in files)
        for is_other, alike in itertools.groupby(contents, lambda pair: pair[1] is None):
            if is_other:
                self._read_files([file for file, _ in alike], sink)
            else:
                texts = [(file.name, data or b"") for file, data in alike]
                self._chose_plain(texts[0][0])
                sink.notes.formats.add("text")
                for name, text in texts:
                    self._look_at_head(name, text, sink)
                sink.plain_files(texts)

    def _read_files(self, files: Sequence[File], sink: Sink) -> None:
        for file in files:
            with _unchanged(file):
                path = file.name if file.is_regular else None
                self._read(file.name, blocks.from_path(file.name), sink, path)

    def part(self, source: File | Prepared, at: int, size: int, whole_documents: bool) -> Job:
        """So many bytes of a source, which stand alone, as their neighbours are read elsewhere."""

        def run(sink: Sink) -> None:
            if isinstance(source, Prepared):
                _take_part(source, source.size, at, size, whole_documents, sink)
            elif corpus_file.is_one(source.name):
                opened = Prepared(source.name, self._open_prepared(source.name))
                _take_part(opened, source.status.st_size, at, size, whole_documents, sink)
            else:
                self._read_part(source, at, size, whole_documents, sink)
            if not whole_documents:
                sink.break_off()

        return Job(run)

    def _chose(self, name: str, choice: str) -> None:
        with self._lock:
            if choice not in self._choices:
                self._choices.add(choice)
                logger.info("reading %s as %s", printable(name), choice)

    def _chose_plain(self, name: str) -> None:
        options = self._options
        more = f", and {options.separator!r} between items" * bool(options.separator)
        more += ", each after its id" * options.leading_id
        self._chose(name, f"plain text, with one document a {options.documents}{more}")

    def _look_at_head(self, name: str, head: bytes, sink: Sink) -> None:
        if self._options.format == "auto":
            sink.notes.look_at_head(name, head)

    def _read(self, name: str, data: blocks.Blocks, sink: Sink, path: str | None = None) -> None:
        damaged = functools.partial(sink.notes.problem, unit="file")
        unpacker = Unpacker(self._work_dir, damaged, sink.notes.links.append, sink.threads)
        for member, content in unpacker.files(name, data, path):
            head, content = blocks.peek(content, len(corpus_file.MAGIC))
            if corpus_file.begins_one(head):
                self._read_prepared(member, content, sink, path)
            elif parquet.is_marker(member) and head[:4] in (b"", b"PAR1"):
                continue
            elif parquet.is_one(member, head, self._options):
                self._read_parquet(member, content, sink, path)
            else:
                decoder = Decoder(member, sink.notes)
                text = decoder.whole(content, self._options.encoding)
                self._read_text(member, text, decoder, sink)

    def _read_parquet(self, name: str, data: blocks.Blocks, sink: Sink, path: str | None) -> None:
        check_format(name, "parquet", self._options)
        import_extra("pyarrow", "parquet")  # before a long download
        sink.begin_file(name, "row")
        sink.notes.formats.add("parquet")
        try:
            is_on_disk = path and not is_packed(parts.bytes_at(path, 0))
            with file_errors(f"cannot read {name}"):
                copy = f"a copy of {name}"
                file = open(name, "rb") if is_on_disk else spool(data, copy, self._work_dir)  # noqa: SIM115
        except blocks.Damaged as damage:
            sink.notes.problem(name, str(damage), "file")
            return
        with file:
            chose = functools.partial(self._chose, name)
            sink.records(parquet.read_parquet(name, file, self._options, sink.notes, chose))

    def _open_prepared(self, path: str) -> Tokenized:
        self._chose(path, "a prepared corpus")
        with self._lock:
            if path not in self._opened:
                self._opened[path] = corpus_file.open_path(path).corpus()
            return self._opened[path]

    def _read_prepared(self, name: str, data: blocks.Blocks, sink: Sink, path: str | None) -> None:
        if path and corpus_file.is_one(path):
            sink.corpus(name, self._open_prepared(path))
            return
        self._chose(name, "a prepared corpus")
        try:
            copy = spool(data, f"a copy of {name}", self._work_dir)
        except blocks.Damaged as damage:
            raise DataError(f"{name}: {damage}") from damage
        sink.corpus(name, corpus_file.CorpusFile(copy, name).corpus())

    def _read_text(self, name: str, text: blocks.Blocks, decoder: Decoder, sink: Sink) -> None:
        sink.begin_file(name)
        head, text = blocks.peek(text, HEAD)
        if decoder.cut_short and not head:
            return
        options, notes = self._options, sink.notes
        notes.formats.add(format := format_of(name, head, options))
        self._look_at_head(name, head, sink)
        if format != "text":
            chose = functools.partial(self._chose, name)
            sink.records(RECORD_READERS[format](name, text, options, notes, chose))
            return
        self._chose_plain(name)
        if options.leading_id:
            sink.records(baskets.read_with_ids(name, text, options.separator, notes))
        elif options.separator:
            sink.plain_text(baskets.separated(name, text, options.separator, notes))
        else:
            sink.plain_text(text)

    def _read_open_file(self, source: OpenFile, sink: Sink) -> None:
        if source.file is None and sys.stdin is None:
            raise UsageError("standard input is closed")
        file: IO[Any] = (
            getattr(sys.stdin, "buffer", sys.stdin) if source.file is None else source.file
        )
        with suppress(OSError):
            # Untouched and opened the default way, it can be repaired like any other file.
            if (
                isinstance(file, io.TextIOWrapper)
                and (file.encoding.lower(), file.errors) == ("utf-8", "strict")
                and file.tell() == 0
            ):
                file = file.buffer
        if not getattr(file, "readable", lambda: True)():
            raise UsageError(f"{source.name} is not open for reading")
        if isinstance(file.read(0), str):
            decoder = Decoder(source.name, sink.notes)
            self._read_text(source.name, decoder.text_file(file), decoder, sink)
        else:
            self._read(source.name, blocks.from_file(source.name, file), sink)

    def can_cut(self, file: File, whole_documents: bool) -> bool:
        if corpus_file.is_one(file.name):
            return True
        has_ends = not whole_documents or self._options.documents in parts.DOCUMENT_ENDS
        return has_ends and self._is_plain(file)

    def _is_plain(self, file: File) -> bool:
        head = parts.bytes_at(file.name, 0)
        is_other = corpus_file.begins_one(head) or parquet.is_one(file.name, head, self._options)
        if is_other or not self._is_prose:
            return False
        encoding, mark = encoding_of(head, self._options.encoding)
        if is_packed(head) or encoding not in (None, "utf-8") or refusal(head, encoding):
            return False
        text = head[mark:].decode(errors="replace")
        return format_of(file.name, text.encode(), self._options) == "text"

    def _read_part(self, file: File, at: int, size: int, whole_documents: bool, sink: Sink) -> None:
        with _unchanged(file):
            self._read_between_cuts(file, at, size, whole_documents, sink)

    def _read_between_cuts(
        self, file: File, at: int, size: int, whole_documents: bool, sink: Sink
    ) -> None:
        end = parts.DOCUMENT_ENDS[self._options.documents] if whole_documents else parts.TOKEN_END
        if not (bounds := parts.bounds(file, at, size, end)):
            return
        name = file.name
        encoding, mark = encoding_of(parts.bytes_at(name, 0, 4), self._options.encoding)
        start, stop = bounds[0] or mark, bounds[1]
        decoder = Decoder(name, sink.notes, functools.partial(parts.lines_before, file, start))
        self._chose_plain(name)
        sink.notes.formats.add("text")
        sink.begin_file(name)
        if not at:
            self._look_at_head(name, parts.bytes_at(name, mark), sink)
        text = decoder.part(blocks.from_path(name, start, stop), encoding)
        sink.plain_text(text, first=whole_documents or not at, last=whole_documents or stop is None)
