"""A job reads one source, or one part of a large plain file, into a sink.

Jobs and their cuts follow from the sources alone, so no result depends on the thread count.
"""

from __future__ import annotations

import functools
import io
import itertools
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from lbl._errors import UsageError
from lbl._reading import blocks
from lbl._reading._passes import count_line_ends
from lbl._reading.archives import Unpacker, is_packed
from lbl._reading.decoding import HEAD, Decoder, encoding_of, refusal
from lbl._reading.formats import RECORD_READERS, format_of
from lbl._reading.memory import document_text
from lbl._reading.options import CorpusOptions
from lbl._reading.sink import Sink
from lbl._reading.sniffing import looks_foreign
from lbl._reading.sources import File, InMemory, OpenFile, Source, Url

PART = 8 << 20  # bytes of a large plain file in one job
# The last character of a token, in ranges of UTF-8 that hold no space and nothing invisible.
_TOKEN_END = re.compile(
    rb"(?:[!-~]|[\xc3-\xd7\xd9\xda][\x80-\xbf]|\xe0[\xa4-\xbf].|[\xe4-\xec]..)(?=[ \t\r\n])"
)
logger = logging.getLogger("lbl")


@dataclass(frozen=True)
class Job:
    run: Callable[[Sink], None]
    # A user's iterable or open file may be tied to its thread, and pipes may be fed in order.
    needs_calling_thread: bool = False


class Jobs:
    def __init__(self, options: CorpusOptions, work_dir: str) -> None:
        self._options, self._work_dir = options, work_dir
        self._choices: set[str] = set()
        self._lock = threading.Lock()

    def of(self, source: Source) -> Iterator[Job]:
        if isinstance(source, InMemory):
            yield Job(functools.partial(self._read_memory, source), True)
        elif isinstance(source, OpenFile):
            yield Job(functools.partial(self._read_open_file, source), True)
        elif isinstance(source, Url):
            yield Job(lambda sink: self._read(source.name, blocks.from_url(source.address), sink))
        elif source.is_regular and source.status.st_size > 2 * PART and self._is_plain(source):
            for start in range(0, source.status.st_size, PART):
                yield Job(functools.partial(self._read_part, source, start))
        else:
            path = source.name if source.is_regular else None
            yield Job(
                lambda sink: self._read(source.name, blocks.from_path(source.name), sink, path),
                not source.is_regular,
            )

    def _chose(self, name: str, choice: str) -> None:
        with self._lock:
            if choice not in self._choices:
                self._choices.add(choice)
                logger.info("reading %s as %s", name, choice)

    def _chose_plain(self, name: str) -> None:
        self._chose(name, f"plain text, with one document a {self._options.documents}")

    def _read(self, name: str, data: blocks.Blocks, sink: Sink, path: str | None = None) -> None:
        for member, content in Unpacker(sink.notes, self._work_dir).files(name, data, path):
            decoder = Decoder(member, sink.notes)
            self._read_text(member, decoder.whole(content, self._options.encoding), decoder, sink)

    def _read_text(self, name: str, text: blocks.Blocks, decoder: Decoder, sink: Sink) -> None:
        sink.begin_file(name)
        head, text = blocks.peek(text, HEAD)
        if decoder.cut_short and not head:
            return
        format = format_of(name, head, self._options)
        sink.notes.formats.add(format)
        if format == "text":
            self._chose_plain(name)
            sink.plain_text(text)
            return
        chose = functools.partial(self._chose, name)
        for record in RECORD_READERS[format](name, text, self._options, sink.notes, chose):
            sink.record(*record)
        sink.end_records()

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

    def _read_memory(self, source: InMemory, sink: Sink) -> None:
        sink.begin_file(source.name)
        for number, item in enumerate(source.documents):
            if isinstance(item, str):
                sink.record(item, None, number, "item")
            else:
                text, split = document_text(item, f"{source.name}, item {number}")
                sink.record(text, None, number, "item", split)
        sink.end_records()

    def _is_plain(self, file: File) -> bool:
        head = _bytes_at(file.name, 0)
        encoding, mark = encoding_of(head, self._options.encoding)
        if is_packed(head) or encoding not in (None, "utf-8") or refusal(head, encoding):
            return False
        text = head[mark:].decode(errors="replace")
        if looks_foreign(head, text.count("\ufffd")):
            return False
        return format_of(file.name, text.encode(), self._options) == "text"

    def _read_part(self, file: File, nominal_start: int, sink: Sink) -> None:
        """From the first token's end after `nominal_start` to the next part's. A part with no
        token's end near its start is left to the one before it."""
        name = file.name
        encoding, mark = encoding_of(_bytes_at(name, 0, 4), self._options.encoding)
        start = _cut_near(name, nominal_start) if nominal_start else mark
        if start is None:
            return
        later = range(nominal_start + PART, file.status.st_size, PART)
        stop = next(filter(None, (_cut_near(name, place) for place in later)), None)
        decoder = Decoder(name, sink.notes, functools.partial(_lines_before, file, start))
        self._chose_plain(name)
        sink.notes.formats.add("text")
        sink.begin_file(name)
        text = decoder.part(blocks.from_path(name, start, stop), encoding)
        sink.plain_text(text, first=not nominal_start, last=stop is None)


def _bytes_at(path: str, start: int, size: int = HEAD) -> bytes:
    return b"".join(blocks.from_path(path, start, start + size))


def _cut_near(path: str, place: int) -> int | None:
    found = _TOKEN_END.search(_bytes_at(path, place, min(HEAD, PART)))
    return place + found.end() if found else None


def _lines_before(file: File, stop: int) -> int:
    pairs = itertools.pairwise(itertools.chain([b""], blocks.from_path(file.name, 0, stop)))
    return sum(count_line_ends(block, before.endswith(b"\r")) for before, block in pairs)
