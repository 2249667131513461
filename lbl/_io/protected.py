"""Files that no output may replace, since what they hold would be lost."""

from __future__ import annotations

import fnmatch
import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.errors import LBLError, UsageError
from lbl._io import zip_format
from lbl._io.blocks import peek
from lbl._io.locations import is_url, local_path
from lbl._io.reading import HEAD_SIZE, is_local_file, read_bytes
from lbl._io.sources import Source, Status, Url, each_given, is_hidden, is_pattern, statuses

ZIP_MAGIC = zip_format.MEMBER_MAGIC
MODEL_HEADER = "lbl"  # the first member of a model's archive


def begins_a_model(head: bytes) -> bool:
    """Returns whether these first bytes are those of a model or a checkpoint."""
    first_name = f"{MODEL_HEADER}.npy".encode()
    return head.startswith(ZIP_MAGIC) and head.startswith(first_name, zip_format.NAME_IN_MEMBER_AT)


def holds_a_model(name: str) -> bool:
    """Returns whether this is a local file with a model or a checkpoint, compressed or not."""
    if not is_local_file(name):
        return False
    with suppress(LBLError), closing(read_bytes(name)) as data:
        head, _ = peek(data, HEAD_SIZE)
        return begins_a_model(head)
    return False


def would_read(given: Sequence[object], sources: Sequence[Source], output: str) -> bool:
    """Returns whether the file `output` is an input, or would be one in a rerun once it exists.
    `given` is the inputs as the user gave them, and `sources` is what they resolve to."""
    if is_url(output):
        return Url(output) in sources
    output = local_path(output)
    if _is_among(output, sources):
        return True
    places = _places_of(output)
    for source in each_given(given):
        if isinstance(source, str | os.PathLike):
            name = os.fsdecode(source)
            if not is_url(name) and any(_reaches(local_path(name), place) for place in places):
                return True
    return False


def _is_among(path: str, sources: Sequence[Source]) -> bool:
    try:
        own = os.stat(path)
    except OSError:
        return False
    inodes = ((status.st_dev, status.st_ino) for status in statuses(sources))
    return (own.st_dev, own.st_ino) in inodes


def _places_of(path: str) -> set[str]:
    """Returns the absolute paths at which a file would be found, with links followed or not."""
    folder, base = os.path.split(os.path.abspath(path))
    return {
        os.path.join(folder, base),
        os.path.join(os.path.realpath(folder), base),
        os.path.realpath(path),
    }


def _reaches(name: str, place: str) -> bool:
    """Returns whether `name` is a folder or a glob that would find a file at an absolute path."""
    if os.path.isdir(name):
        name = glob.escape(os.path.realpath(name))
    elif not is_pattern(name):
        return False
    pattern = os.path.normpath(os.path.join(glob.escape(os.getcwd()), name))
    return _matches(pattern.rstrip("/").split("/"), place.split("/"))


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Returns whether a glob matches a path, or a folder whose walk would find the path. Both are
    split at their slashes."""
    if not pattern:
        return not any(map(is_hidden, parts))
    if not parts:
        return False
    wanted, *rest_of_pattern = pattern
    part, *later_parts = parts
    is_visible = wanted.startswith(".") or not part.startswith(".")
    if wanted == "**":
        return _matches(rest_of_pattern, parts) or (is_visible and _matches(pattern, later_parts))
    fits = is_visible and fnmatch.fnmatchcase(part, wanted)
    return fits and _matches(rest_of_pattern, later_parts)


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
        """Raises an error if the name is that of one of these files, and the file is unchanged."""
        if name is None or is_url(name):
            return
        path = local_path(name)
        if os.path.isfile(path) and self._mark(os.stat(path)) in self._marks:
            raise UsageError(f"{name} is the text that was read; write somewhere else")
