"""One large gzip or bzip2 file, unpacked on several threads by rapidgzip.

The library takes some cut-off files for whole ones, and refuses padding between streams. So it is
shown the file with one more stream after it, and is believed only if that stream comes out last.
Otherwise the strict reader goes on from where the library stopped, and has the last word.
"""

from __future__ import annotations

import io
import itertools
import os
import secrets
import weakref
from collections.abc import Generator
from typing import Any

from lbl._io.blocks import BLOCK, Blocks, from_path
from lbl._io.compression import decompress

_LEAST = {"gzip": 16 << 20, "bzip2": 2 << 20}  # bytes; less is done before the threads would start


def is_worth_threads(compression: str, path: str) -> bool:
    return compression in _LEAST and os.path.getsize(path) >= _LEAST[compression]


class _WithTail(io.RawIOBase):
    """A file, and then some more bytes."""

    def __init__(self, descriptor: int, tail: bytes) -> None:
        self._descriptor, self._tail = descriptor, tail
        self._size, self._place = os.fstat(descriptor).st_size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size + len(self._tail))[whence]
        return self._place

    def read(self, size: int = -1) -> bytes:
        data = os.pread(self._descriptor, max(min(size, self._size - self._place), 0), self._place)
        data += self._tail[max(self._place - self._size, 0) :][: size - len(data)]
        self._place += len(data)
        return data


def _opened(compression: str, descriptor: int, mark: bytes, threads: int) -> Any:
    import bz2
    import gzip

    import rapidgzip

    if compression == "gzip":
        file = _WithTail(descriptor, gzip.compress(mark))
        # It keeps up to 32 kB for each chunk, and holds several unpacked ones for each thread.
        chunk = min(max(os.fstat(descriptor).st_size >> 12, 1 << 20), 8 << 20)
        return rapidgzip.RapidgzipFile(file, parallelization=threads, chunk_size=chunk)
    return rapidgzip.IndexedBzip2File(_WithTail(descriptor, bz2.compress(mark)), threads)


def _has_no_gaps(places: dict[int, int]) -> bool:
    """The library passes over a bzip2 stream whose first bytes are damaged. `places` has the bit at
    which each block begins, and how much text comes before it. A stream ends with a block of 80
    bits and no text, and the next has a header of 32 bits."""
    blocks = itertools.pairwise(sorted(places.items())[:-1])
    ends = ((bit, following) for (bit, before), (following, after) in blocks if before == after)
    return min(places) == 32 and all((bit + 87) // 8 * 8 + 32 == then for bit, then in ends)


def _by_library(compression: str, path: str, threads: int) -> Generator[bytes, None, int | None]:
    """Returns None if that was all, or else how many bytes it gave."""
    mark, given, held = secrets.token_bytes(16), 0, b""
    try:
        with (
            open(path, "rb") as packed,
            _opened(compression, packed.fileno(), mark, threads) as file,
        ):
            # Its threads abort the process if they are still reading when Python ends.
            closing = weakref.finalize(packed, file.close)
            # What comes just before a fault may be made from the tail, so one block is held back.
            while len(block := file.read(BLOCK)) == BLOCK:
                yield held
                given, held = given + len(held), block
            is_whole = compression == "gzip" or _has_no_gaps(file.block_offsets())
            closing()
    except (ValueError, RuntimeError, OSError):
        return given
    if not (is_whole and (held := held + block).endswith(mark)):
        return given
    yield held[: -len(mark)]
    return None


def decompress_on_threads(compression: str, path: str, threads: int) -> Blocks:
    if (given := (yield from _by_library(compression, path, threads))) is None:
        return
    for block in decompress(compression, from_path(path)):
        yield block[max(given, 0) :]
        given -= len(block)
