"""Bytes on their way to the scanner are an iterator of blocks."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from lbl._base.errors import DataError, file_errors
from lbl._io.locations import Transport, is_http, open_url, url_errors

BLOCK = 1 << 20  # bytes
Blocks = Iterator[bytes]
Readable = IO[Any]  # a user's open file, of bytes or of text
Buffer = Any  # what `io` hands to a raw file; its declared type has no length and no slices


class Damaged(Exception):
    """The rest of a file cannot be read. Whoever knows the file's name reports it."""

    def __init__(self, what: str, line: int = 0) -> None:
        super().__init__(what)
        self.line = line

    def in_file(self, name: str) -> str:
        """Returns the message, with the file's name and any line in front."""
        place = f"{name}, line {self.line}" if self.line else name
        return f"{place}: {self}"


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """Turns the errors of reading within the block into the library's own. A file that the user has
    opened may be decompressing or decoding, and so can fail in those ways too."""
    try:
        with file_errors(f"cannot read {name}"):
            yield
    except Exception as error:
        if isinstance(error, EOFError) or type(error).__module__ in ("zlib", "_lzma"):
            raise Damaged(f"the data is cut off or damaged ({error})") from error
        if isinstance(error, UnicodeError):
            raise DataError(f"{name}: {error}; pass its path, or open it as binary") from error
        raise


def from_file(name: str, file: Readable, limit: int | None = None, block: int = BLOCK) -> Blocks:
    """Yields an open file's content from where the file stands, in blocks of the size `block`, and
    no more than `limit` in all. Text is counted in characters, and comes as UTF-8."""
    # `read` could take a Ctrl-C between two system calls, and then wait on a pipe regardless.
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    left = math.inf if limit is None else limit
    parts: list[bytes] = []
    size = 0
    with read_errors(name):
        while part := read(int(min(block - size, left))):
            size += len(part)
            left -= len(part)
            parts.append(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
            if size >= block:
                yield b"".join(parts)
                parts = []
                size = 0
    if parts:
        yield b"".join(parts)


def from_path(path: str, start: int = 0, stop: int | None = None, block: int = BLOCK) -> Blocks:
    """Yields a local file's bytes from `start` to `stop`, in blocks of the size `block`."""
    with file_errors(f"cannot read {path}"), open(path, "rb") as file:
        if start:
            file.seek(start)
        limit = None if stop is None else stop - start
        yield from from_file(path, file, limit, block)


def from_url(address: str, params: Transport) -> Blocks:
    """Yields the bytes at an address, and raises an error if they end early."""
    with url_errors(address, "read"), open_url(address, "rb", params) as file:
        size = 0
        while block := file.read(BLOCK):
            size += len(block)
            yield block
        # urllib3 compares the lengths for HTTP.
        if not is_http(address) and file.seekable():
            file.seek(0, io.SEEK_END)
            whole = file.tell()
            if size != whole:
                raise OSError(f"it ended after {size:,} of its {whole:,} bytes")


def peek(blocks: Blocks, size: int, skip: int = 0) -> tuple[bytes, Blocks]:
    """Returns at least the first `size` bytes, if there are that many, and an iterator over all the
    blocks, those bytes included. Both leave out the first `skip` bytes. Damage that is met on the
    way is raised only when the iterator gets there."""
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

    def readinto(self, buffer: Buffer) -> int:
        while not self._rest:
            if (block := next(self._blocks, None)) is None:
                return 0
            self._rest = memoryview(block)
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size
