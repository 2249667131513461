"""Bytes on their way to the scanner are an iterator of blocks."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from lbl._base.errors import DataError, file_errors
from lbl._io.locations import Transport, is_http, open_url, url_errors

BLOCK = 1 << 20
Blocks = Iterator[bytes]


class Damaged(Exception):
    """The rest of a file cannot be read. Whoever knows the file's name reports it."""

    def __init__(self, what: str, line: int = 0) -> None:
        super().__init__(what)
        self.line = line

    def in_file(self, name: str) -> str:
        return f"{name}, line {self.line}: {self}" if self.line else f"{name}: {self}"


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """A file that its owner opened may be decompressing or decoding."""
    try:
        with file_errors(f"cannot read {name}"):
            yield
    except Exception as error:
        if isinstance(error, EOFError) or type(error).__module__ in ("zlib", "_lzma"):
            raise Damaged(f"the data is cut off or damaged ({error})") from error
        if isinstance(error, UnicodeError):
            raise DataError(f"{name}: {error}; pass its path, or open it as binary") from error
        raise


def from_file(name: str, file: IO[Any], limit: int | None = None, block: int = BLOCK) -> Blocks:
    # `read` could take a Ctrl-C between two system calls, and then wait on a pipe regardless.
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    left = math.inf if limit is None else limit
    parts, size = [], 0
    with read_errors(name):
        while part := read(int(min(block - size, left))):
            parts.append(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
            size, left = size + len(part), left - len(part)
            if size >= block:
                yield b"".join(parts)
                parts, size = [], 0
    if parts:
        yield b"".join(parts)


def from_path(path: str, start: int = 0, stop: int | None = None, block: int = BLOCK) -> Blocks:
    with file_errors(f"cannot read {path}"), open(path, "rb") as file:
        if start:
            file.seek(start)
        yield from from_file(path, file, None if stop is None else stop - start, block)


def from_url(address: str, params: Transport) -> Blocks:
    with url_errors(address, "read"), open_url(address, "rb", params) as file:
        size = 0
        while block := file.read(BLOCK):
            size += len(block)
            yield block
        # urllib3 compares the lengths for HTTP.
        if not is_http(address) and file.seekable():
            file.seek(0, io.SEEK_END)
            if size != (whole := file.tell()):
                raise OSError(f"it ended after {size:,} of its {whole:,} bytes")


def peek(blocks: Blocks, size: int, skip: int = 0) -> tuple[bytes, Blocks]:
    """At least `size` bytes, if there are that many, and an iterator that starts with them.
    Neither has the first `skip` of them."""
    parts: list[bytes] = []
    damage = None
    try:
        while size > 0 and (block := next(blocks, None)) is not None:
            parts.append(block)
            size -= len(block)
    except Damaged as error:
        damage = error
    head = b"".join(parts)[skip:]

    def again() -> Blocks:
        if head:
            yield head
        if damage:
            raise damage
        yield from blocks

    return head, again()


class BlockFile(io.RawIOBase):
    """Blocks as a file, for libraries that want one."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            if (block := next(self._blocks, None)) is None:
                return 0
            self._rest = memoryview(block)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
