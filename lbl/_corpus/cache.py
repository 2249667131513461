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

    def read(self, start: int, length: int) -> Ids: ...


class Extent(NamedTuple):
    """Ids that follow each other in a store. A corpus is a list of extents."""

    store: Store
    start: int
    length: int

    def read(self) -> Ids:
        return self.store.read(self.start, self.length)


class CacheFile:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        with self._errors():
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        # A reader that is stuck on a dead network outlives its run. The descriptor must stay open
        # for as long as it could write, or it might write to another file.
        weakref.finalize(self, self._file.close)
        self.descriptor = self._file.fileno()
        self._end, self._lock = 0, threading.Lock()

    def _errors(self) -> AbstractContextManager[None]:
        return file_errors(
            f"cannot keep the token cache in {self._folder}",
            f"set work_dir (--work-dir) to a folder with room for {ID_SIZE} bytes a word",
        )

    def reserve(self, length: int) -> int:
        """The start of room for so many more ids."""
        with self._lock:
            start, self._end = self._end, self._end + length
        return start

    def write(self, start: int, ids: Ids) -> None:
        data, offset = ids.view(np.uint8).data, ID_SIZE * start
        with self._errors():
            while data:
                written = os.pwrite(self.descriptor, data, offset)
                data, offset = data[written:], offset + written

    def read(self, start: int, length: int) -> Ids:
        ids = np.empty(length, np.uint32)
        with self._errors():
            if os.preadv(self.descriptor, [ids.data], ID_SIZE * start) != ids.nbytes:
                raise OSError(errno.EIO, "it is shorter than what was written")
        return ids

    def discard(self) -> None:
        with suppress(OSError):
            self._file.truncate(0)


class TokenCache:
    """Threads append to it in any order."""

    def __init__(self, work_dir: str | None, threads: int) -> None:
        self.folder = work_dir or default_work_dir()
        self.files = [CacheFile(self.folder) for _ in range(min(threads, _MOST_FILES))]
        self._turns = itertools.count()

    def next_file(self) -> CacheFile:
        return self.files[next(self._turns) % len(self.files)]

    def append(self, ids: Ids) -> Extent:
        file = self.next_file()
        file.write(start := file.reserve(len(ids)), ids)
        return Extent(file, start, len(ids))

    def discard(self) -> None:
        """Give the disk its space back now, whoever still holds this object."""
        for file in self.files:
            file.discard()
