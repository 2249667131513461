"""The token cache: 32-bit ids in files that have no name.

The files are reached by `pwrite` and `pread` rather than through a map, so a full disk is an error
and not a crash, and the corpus never counts against the process's resident memory.
There are several because a file system lets only one thread at a time write to a file.
"""

from __future__ import annotations

import errno
import itertools
import os
import tempfile
import threading
import weakref
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple, Protocol

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import file_errors
from lbl._base.system import default_work_dir

ID_SIZE = 4  # bytes
_MOST_FILES = 16


class Store(Protocol):
    """A long row of ids on disk: a file of the cache, or a saved corpus."""

    def read(self, start: int, length: int) -> Ids:
        """Returns a new array of so many ids, from the place `start` on."""


class Extent(NamedTuple):
    """Ids that follow each other in a store. A corpus is a list of extents."""

    store: Store
    start: int
    length: int

    def read(self) -> Ids:
        """Returns the ids, in a new array that the caller may change."""
        return self.store.read(self.start, self.length)


class CacheFile:
    """One file of the cache. Up to `in_memory` ids stay in memory, and the file is only made once
    more come or the `descriptor` is asked for."""

    def __init__(self, folder: str, in_memory: int = 0) -> None:
        self._folder = folder
        self._in_memory = in_memory
        self._held = bytearray()
        self._descriptor: int | None = None
        self._end = 0
        self._lock = threading.RLock()
        if not in_memory:
            self._open()

    def _open(self) -> int:
        """Makes the file, moves the ids that are in memory there, and returns its descriptor."""
        with self._errors():
            file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        # A reader that is stuck on a dead network outlives its run. The descriptor must stay open
        # for as long as it could write, or it might write to another file.
        weakref.finalize(self, file.close)
        self._write_bytes(file.fileno(), memoryview(self._held), 0)
        self._descriptor = file.fileno()
        self._held = bytearray()
        return self._descriptor

    @property
    def descriptor(self) -> int:
        """The descriptor of the file, which from now on holds all the ids."""
        with self._lock:
            return self._open() if self._descriptor is None else self._descriptor

    def _errors(self) -> AbstractContextManager[None]:
        return file_errors(
            f"cannot keep the token cache in {self._folder}",
            f"set work_dir (--work-dir) to a folder with room for {ID_SIZE} bytes a word",
        )

    def reserve(self, length: int) -> int:
        """Sets room aside for so many more ids, and returns its start."""
        with self._lock:
            start = self._end
            self._end += length
        return start

    def _write_bytes(self, descriptor: int, data: memoryview, offset: int) -> None:
        with self._errors():
            while data:
                written = os.pwrite(descriptor, data, offset)
                data = data[written:]
                offset += written

    def write(self, start: int, ids: Ids) -> None:
        """Writes ids from the place `start` on, into room that has been reserved."""
        data = ids.view(np.uint8).data
        offset = ID_SIZE * start
        with self._lock:
            if self._descriptor is None and self._end <= self._in_memory:
                self._held += bytes(ID_SIZE * self._end - len(self._held))
                self._held[offset : offset + len(data)] = data
                return
        self._write_bytes(self.descriptor, data, offset)

    def read(self, start: int, length: int) -> Ids:
        """Returns a new array of so many ids, from the place `start` on."""
        ids = np.empty(length, np.uint32)
        self.read_into(start, ids)
        return ids

    def read_into(self, start: int, ids: Ids) -> None:
        """Fills `ids` with the ids from the place `start` on."""
        offset = ID_SIZE * start
        with self._lock:
            if self._descriptor is None:
                ids[:] = np.frombuffer(self._held, np.uint32, len(ids), offset)
                return
        with self._errors():
            if os.preadv(self._descriptor, [ids.data], offset) != ids.nbytes:
                raise OSError(errno.EIO, "it is shorter than what was written")

    def discard(self) -> None:
        """Empties the file, but leaves it open."""
        if self._descriptor is not None:
            with suppress(OSError):
                os.ftruncate(self._descriptor, 0)


class TokenCache:
    """The files that hold the ids of a corpus. Threads append to them in any order.
    About `in_memory` ids need no disk."""

    def __init__(self, work_dir: str | None, threads: int, in_memory: int = 0) -> None:
        self.folder = work_dir or default_work_dir()
        n_files = min(threads, _MOST_FILES)
        self.files = [CacheFile(self.folder, in_memory // n_files) for _ in range(n_files)]
        self._turns = itertools.count()

    def next_file(self) -> CacheFile:
        """Returns the file whose turn it is to be written."""
        return self.files[next(self._turns) % len(self.files)]

    def append(self, ids: Ids) -> Extent:
        """Writes the ids to the end of one of the files, and returns where they lie."""
        file = self.next_file()
        start = file.reserve(len(ids))
        file.write(start, ids)
        return Extent(file, start, len(ids))

    def discard(self) -> None:
        """Gives the disk its space back now, whoever still holds this object."""
        for file in self.files:
            file.discard()
