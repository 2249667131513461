"""The token cache: the corpus as 32-bit ids in files that have no name.

Reading threads append runs of ids in any order, and a table of extents puts them in the corpus's.
The files are reached by `pwrite` and `pread` rather than through a map, so a full disk is an error
and not a crash, and the corpus never counts against the process's resident memory.
There are several because a file system lets only one thread at a time write to a file.
"""

from __future__ import annotations

import errno
import os
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO, TypeVar

import numpy as np

from lbl._arrays import Counts, Flags, Ids
from lbl._errors import file_errors
from lbl._reading._passes import digest, renumber
from lbl._threads import parallel_map

DROPPED, END_RECORD, END_DOCUMENT = range(2**32 - 3, 2**32)  # as in _tokens.pxd
Extent = tuple[int, int]  # the address and the number of ids
_OFFSET_BITS = 56  # an address is a file's number, then a byte offset; as in _chunk.pyx
_MOST_FILES = 16
T = TypeVar("T")


class CacheFile:
    def __init__(self, folder: str, threads: int = 1) -> None:
        self._folder = folder
        self._files: list[IO[bytes]] = []
        with self._errors():
            for _ in range(min(threads, _MOST_FILES)):
                self._files.append(tempfile.TemporaryFile(dir=folder, buffering=0))  # noqa: SIM115
                # A reader that is stuck on a dead network outlives its run. The descriptor must
                # stay open for as long as it could write, or it might write to another file.
                weakref.finalize(self, self._files[-1].close)
        self.descriptors = np.array([file.fileno() for file in self._files], np.int32)
        self._ends = deque(number << _OFFSET_BITS for number in range(len(self._files)))
        self._lock = threading.Lock()

    def _errors(self) -> AbstractContextManager[None]:
        return file_errors(
            f"cannot keep the token cache in {self._folder}",
            "set work_dir (--work-dir) to a folder with room for 4 bytes a word",
        )

    def _locate(self, address: int) -> tuple[int, int]:
        number, offset = divmod(address, 1 << _OFFSET_BITS)
        return self._files[number].fileno(), offset

    def append(self, ids: Ids) -> Extent:
        with self._lock:
            address = self._ends.popleft()
            self._ends.append(address + ids.nbytes)
        self.write(address, ids)
        return address, len(ids)

    def write(self, address: int, ids: Ids) -> None:
        descriptor, offset = self._locate(address)
        data = ids.data.cast("B") if len(ids) else memoryview(b"")
        with self._errors():
            while data:
                written = os.pwrite(descriptor, data, offset)
                data, offset = data[written:], offset + written

    def read(self, address: int, count: int) -> Ids:
        descriptor, offset = self._locate(address)
        ids = np.empty(count, np.uint32)
        with self._errors():
            if os.preadv(descriptor, [ids.data], offset) != ids.nbytes:
                raise OSError(errno.EIO, "it is shorter than what was written")
        return ids

    def discard(self) -> None:
        """Give the disk its space back now, whoever still holds this object."""
        for file in self._files:
            with suppress(OSError):
                file.truncate(0)


class TokenStream:
    """The corpus as word ids and boundaries, in order. Extent i holds the places from
    `starts[i]` to `starts[i + 1]`, at `addresses[i]` in the cache."""

    longest_extent = 1 << 14  # a chunk finds its document by counting from its extent's start

    def __init__(
        self, file: CacheFile, extents: Sequence[Extent], id_map: Ids, threads: int
    ) -> None:
        step = self.longest_extent

        def rewrite(extent: Extent) -> tuple[int, Counts]:
            ids = file.read(*extent)
            kept, words, documents = renumber(ids, id_map, step)
            file.write(extent[0], ids[:kept])
            at = np.arange(0, kept, step)
            return words, np.stack([extent[0] + 4 * at, np.minimum(step, kept - at), documents], 1)

        results = parallel_map(rewrite, extents, threads)
        table = np.concatenate([np.empty((0, 3), np.int64), *(rows for _, rows in results)])
        self._file, self.descriptors = file, file.descriptors
        self.addresses: Counts = table[:, 0].copy()
        self.starts: Counts = np.concatenate([[0], table[:, 1].cumsum()])
        self.documents_before: Counts = np.concatenate([[0], table[:, 2].cumsum()])
        self.n_words = sum(words for words, _ in results)
        self.n_documents = int(self.documents_before[-1])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def read(self, start: int, stop: int) -> Ids:
        parts = [np.empty(0, np.uint32)]
        extent = int(np.searchsorted(self.starts, start, "right")) - 1
        while start < min(stop, len(self)):
            end = min(stop, int(self.starts[extent + 1]))
            address = int(self.addresses[extent] + 4 * (start - self.starts[extent]))
            parts.append(self._file.read(address, end - start))
            start, extent = end, extent + 1
        return np.concatenate(parts)

    def _map_pieces(self, function: Callable[[Ids, int], T], threads: int) -> list[T]:
        """`function(ids, their place)` over the whole stream."""
        step = 16 * self.longest_extent
        places = range(0, len(self), step)
        return parallel_map(lambda at: function(self.read(at, at + step), at), places, threads)

    def digest(self, threads: int) -> int:
        return sum(self._map_pieces(digest, threads)) % 2**64

    def document_starts(self, threads: int) -> Counts:
        """And the place after the last document."""
        ends = self._map_pieces(
            lambda ids, at: np.flatnonzero(ids == END_DOCUMENT) + at + 1, threads
        )
        return np.concatenate([[0], *ends])

    def absent_words(self, n_words: int, threads: int) -> Flags:
        absent = np.ones(n_words, bool)
        self._map_pieces(lambda ids, _: absent.put(ids[ids < END_RECORD], False), threads)
        return absent

    def has_neighbours(self) -> bool:
        """Whether any word follows another. Nearly always, the first look settles it."""
        for start in range(0, len(self), self.longest_extent):
            is_word = self.read(start, start + self.longest_extent + 1) < END_RECORD
            if (is_word[1:] & is_word[:-1]).any():
                return True
        return False
