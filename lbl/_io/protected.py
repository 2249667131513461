"""Files that no output may replace, since what they hold would be lost."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing, suppress

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.errors import LBLError, UsageError
from lbl._io.blocks import peek
from lbl._io.locations import is_url, local_path
from lbl._io.reading import read_bytes
from lbl._io.sources import Status, statuses

ZIP_MAGIC = b"PK\x03\x04"
MODEL_HEADER = "lbl"  # the first member of a model's archive
_FIRST_NAME_AT = 30  # in a zip archive


def begins_a_model(head: bytes) -> bool:
    first_name = f"{MODEL_HEADER}.npy".encode()
    return head.startswith(ZIP_MAGIC) and head[_FIRST_NAME_AT:].startswith(first_name)


def holds_a_model(name: str) -> bool:
    """Whether this is a local file with a model or a checkpoint, compressed or not."""
    if name == "-" or is_url(name) or not os.path.isfile(local_path(name)):
        return False
    with suppress(LBLError), closing(read_bytes(name)) as data:  # type: ignore[type-var]
        return begins_a_model(peek(data, 64)[0])
    return False


class InputFiles:
    """The files that some text was read from, as they were then. Each takes eight bytes."""

    def __init__(self, sources: Iterable[object] = (), earlier: Iterable[InputFiles] = ()) -> None:
        """`earlier` are those of the prepared corpora among the sources."""
        own = np.fromiter(map(self._mark, statuses(sources)), np.int64)
        self._marks: Counts = np.concatenate([own, *(other._marks for other in earlier)])

    @staticmethod
    def _mark(status: Status | os.stat_result) -> int:
        return hash((status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))

    def refuse_as_output(self, name: str | None) -> None:
        if name is None or is_url(name) or not os.path.isfile(path := local_path(name)):
            return
        if self._mark(os.stat(path)) in self._marks:
            raise UsageError(f"{name} is the text that was read; write somewhere else")
