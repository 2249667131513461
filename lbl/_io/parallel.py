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
_MARK_SIZE = 16  # random bytes, which are the text of the added stream

# rapidgzip keeps up to 32 kB for each chunk, and holds several unpacked chunks for each thread.
_CHUNKS_IN_FILE = 4096
_SMALLEST_CHUNK = 1 << 20  # bytes
_LARGEST_CHUNK = 8 << 20  # bytes

_BZIP2_HEADER_BITS = 32
_BZIP2_END_BITS = 80  # a stream's last block, which has no text and is padded to a whole byte

RapidFile = Any  # rapidgzip has no types


def is_worth_threads(compression: str, path: str) -> bool:
    """Returns whether the file's compression can be unpacked on threads, and the file is large
    enough to gain by that."""
    return compression in _LEAST and os.path.getsize(path) >= _LEAST[compression]


class _WithTail(io.RawIOBase):
    """A file, and then some more bytes."""

    def __init__(self, descriptor: int, tail: bytes) -> None:
        self._descriptor = descriptor
        self._tail = tail
        self._size = os.fstat(descriptor).st_size
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._place
        elif whence == os.SEEK_END:
            offset += self._size + len(self._tail)
        self._place = offset
        return self._place

    def read(self, size: int = -1) -> bytes:
        n_from_file = max(min(size, self._size - self._place), 0)
        data = os.pread(self._descriptor, n_from_file, self._place)
        rest_of_tail = self._tail[max(self._place - self._size, 0) :]
        data += rest_of_tail[: size - len(data)]
        self._place += len(data)
        return data


def _opened(compression: str, descriptor: int, mark: bytes, threads: int) -> RapidFile:
    """Returns rapidgzip's reader of the file, with one more stream after it that holds `mark`."""
    import bz2
    import gzip

    import rapidgzip

    if compression == "gzip":
        file = _WithTail(descriptor, gzip.compress(mark))
        chunk = os.fstat(descriptor).st_size // _CHUNKS_IN_FILE
        chunk = min(max(chunk, _SMALLEST_CHUNK), _LARGEST_CHUNK)
        return rapidgzip.RapidgzipFile(file, parallelization=threads, chunk_size=chunk)
    return rapidgzip.IndexedBzip2File(_WithTail(descriptor, bz2.compress(mark)), threads)


def _has_no_gaps(text_before: dict[int, int]) -> bool:
    """Returns whether each bzip2 stream begins where the last one ends. The library passes over a
    stream whose first bytes are damaged. `text_before` maps the bit at which each block begins to
    the bytes of text that come before the block."""
    if min(text_before) != _BZIP2_HEADER_BITS:
        return False
    starts = sorted(text_before)[:-1]
    for start, next_start in itertools.pairwise(starts):
        ends_a_stream = text_before[start] == text_before[next_start]
        if ends_a_stream:
            end_in_bytes = (start + _BZIP2_END_BITS + 7) // 8
            if next_start != 8 * end_in_bytes + _BZIP2_HEADER_BITS:
                return False
    return True


def _by_library(compression: str, path: str, threads: int) -> Generator[bytes, None, int | None]:
    """Yields the blocks that rapidgzip can be trusted with. Returns None if they were the whole
    file, and otherwise how many bytes they had."""
    mark = secrets.token_bytes(_MARK_SIZE)
    n_given = 0
    held = b""
    try:
        with (
            open(path, "rb") as packed,
            _opened(compression, packed.fileno(), mark, threads) as file,
        ):
            # Its threads abort the process if they are still reading when Python ends.
            close = weakref.finalize(packed, file.close)
            # What comes just before a fault may be made from the tail, so one block is held back.
            while len(block := file.read(BLOCK)) == BLOCK:
                yield held
                n_given += len(held)
                held = block
            is_whole = compression == "gzip" or _has_no_gaps(file.block_offsets())
            close()
    except (ValueError, RuntimeError, OSError):
        return n_given
    held += block
    if not (is_whole and held.endswith(mark)):
        return n_given
    yield held.removesuffix(mark)
    return None


def decompress_on_threads(compression: str, path: str, threads: int) -> Blocks:
    """Yields the unpacked bytes of a local gzip or bzip2 file, and raises `Damaged` at the first
    fault, as `decompress` does."""
    n_to_skip = yield from _by_library(compression, path, threads)
    if n_to_skip is None:
        return
    for block in decompress(compression, from_path(path)):
        yield block[n_to_skip:]
        n_to_skip = max(n_to_skip - len(block), 0)
