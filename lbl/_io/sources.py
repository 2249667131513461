"""From what a user passes as a corpus to a list of things to read, without reading any."""

from __future__ import annotations

import errno
import fnmatch
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from lbl._base.errors import DataError, MissingFileError, UsageError, UsageTypeError, file_errors
from lbl._io.locations import is_url, local_path, shown


@dataclass(frozen=True)
class File:
    name: str
    status: os.stat_result

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)


@dataclass(frozen=True)
class Url:
    address: str

    @property
    def name(self) -> str:
        return shown(self.address)


@dataclass(frozen=True)
class OpenFile:
    name: str
    file: IO[Any] | None  # None is standard input


@dataclass(frozen=True)
class InMemory:
    name: str
    documents: Iterable[Any]


Source = File | Url | OpenFile | InMemory


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def check_source(source: Any) -> None:
    """Refuse what could be read, but not as its owner means it."""
    if isinstance(source, str | os.PathLike):
        return
    if isinstance(source, Mapping):
        raise UsageTypeError("a dict would train on its keys; pass its values()")
    if hasattr(source, "columns"):
        raise UsageTypeError(
            "a DataFrame would train on its column names; pass one column, as in frame['text']"
        )
    if isinstance(source, bytes | bytearray | memoryview):
        raise UsageTypeError("bytes are not a source; wrap them in io.BytesIO, or decode a path")
    if hasattr(source, "extractall"):
        raise UsageTypeError("an open archive is not a source; pass its path")
    if isinstance(source, set | frozenset):
        raise UsageTypeError("a set has no fixed order, so runs would differ; pass sorted(it)")
    if not any(hasattr(source, method) for method in ("read", "__iter__", "__getitem__")):
        raise UsageTypeError(
            "a source is a path, a URL, an open file, or an iterable of strings or token lists, "
            f"not {type(source).__name__}"
        )
    if isinstance(source, np.ndarray) and source.ndim == 0:
        raise UsageTypeError("an array of no dimensions is not a source; put its text in a list")
    is_sequence = isinstance(source, list | tuple | np.ndarray)
    if is_sequence and len(source) and all(map(_names_a_file, source)):
        raise UsageError(
            f"a list of strings is read as text, but these all name files ({source[0]!r}, ...); "
            "pass Corpus(*names) or a list of Path objects to read the files"
        )


def _names_a_file(item: Any) -> bool:
    return isinstance(item, str) and 0 < len(item.strip("./")) < 4096 and os.path.exists(item)


def _spread(given: Iterable[Any]) -> Iterator[Any]:
    for source in given:
        is_list = isinstance(source, list | tuple) and source
        if is_list and all(isinstance(item, os.PathLike) for item in source):
            yield from source
        else:
            yield source


def _is_pattern(name: str) -> bool:
    return not os.path.lexists(name) and re.search(r"[*?[]", name) is not None


def resolve(given: Sequence[Any], empty: dict[str, Exception] | None = None) -> list[Source]:
    """With `empty`, the error for a folder or glob without files is put there, and not raised."""
    sources: list[Source] = []
    for number, source in enumerate(_spread(given), 1):
        if isinstance(source, str | os.PathLike):
            found = _resolve_name(path := os.fsdecode(source))
            if not isinstance(found, Exception):
                sources += found
            elif empty is None:
                raise found
            else:
                empty[path] = found
        elif hasattr(source, "read"):
            name = getattr(source, "name", None)
            name = name if isinstance(name, str) and name else f"the open file (source {number})"
            if getattr(source, "closed", False):
                raise UsageError(f"{name} is closed; train inside the `with` block")
            sources.append(OpenFile(name, source))
        else:
            sources.append(InMemory(f"the iterable (source {number})", source))
    if sum(isinstance(source, OpenFile) and source.file is None for source in sources) > 1:
        raise UsageError("standard input (-) can be read only once")
    return sources


def _resolve_name(name: str) -> Sequence[Source] | Exception:
    if name == "-":
        return [OpenFile("standard input", None)]
    if is_url(name):
        return [Url(name)]
    name = local_path(name)
    paths = sorted(glob.glob(name, recursive=True)) if _is_pattern(name) else [name]
    if not paths or not os.path.lexists(paths[0]):
        what = "no file matches" if _is_pattern(name) else "there is no file"
        hint = "; text in memory goes in a list" if len(name.split()) > 2 else ""
        missing = MissingFileError(errno.ENOENT, f"{what} {name[:200]!r}{hint}")
        if paths:
            raise missing
        return missing
    # `**` matches a folder and its files too.
    files = {os.path.normpath(file.name): file for path in paths for file in _walk(path, ())}
    if not files:
        return DataError(f"the corpus is empty: {name} holds no files, hidden ones aside")
    return list(files.values())


def _walk(path: str, above: tuple[tuple[int, int], ...]) -> Iterator[File]:
    with file_errors(f"cannot read {path}"):
        status = os.stat(path)
        if not os.access(path, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not stat.S_ISDIR(status.st_mode):
            if above and not stat.S_ISREG(status.st_mode):  # a pipe here could block for ever
                raise DataError(f"{path} is not a regular file; move it, or name it by itself")
            yield File(path, status)
        elif (identity := (status.st_dev, status.st_ino)) not in above:  # else a loop of links
            for name in sorted(os.listdir(path)):
                if not is_hidden(name):
                    yield from _walk(os.path.join(path, name), (*above, identity))


def would_read(given: Sequence[Any], sources: Sequence[Source], output: str) -> bool:
    """Whether this file is an input, or would be one in a rerun once it exists."""
    if is_url(output):
        return Url(output) in sources
    output = local_path(output)
    with suppress(OSError):
        status = os.stat(output)
        if any(os.path.samestat(status, other) for other in _statuses(sources)):
            return True
    folder, base = os.path.split(os.path.abspath(output))
    places = {os.path.join(os.path.realpath(folder), base), os.path.realpath(output)}
    for source in _spread(given):
        if isinstance(source, str | os.PathLike) and not is_url(name := os.fsdecode(source)):
            name = local_path(name)
            if any(_reaches(name, place) for place in (*places, os.path.abspath(output))):
                return True
    return False


def _statuses(sources: Sequence[Source]) -> Iterator[os.stat_result]:
    for source in sources:
        if isinstance(source, File):
            yield source.status
        elif isinstance(source, OpenFile):
            with suppress(OSError, AttributeError, ValueError):
                yield os.fstat(source.file.fileno() if source.file else 0)


def _reaches(name: str, place: str) -> bool:
    if os.path.isdir(name):
        name = glob.escape(os.path.realpath(name))
    elif not _is_pattern(name):
        return False
    pattern = os.path.join(glob.escape(os.getcwd()), name)
    return _matches(os.path.normpath(pattern).rstrip("/").split("/"), place.split("/"))


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Whether a glob matches this path, or a folder whose walk would find it."""
    if not pattern:
        return not any(map(is_hidden, parts))
    if not parts:
        return False
    hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**":
        return _matches(pattern[1:], parts) or (not hidden and _matches(pattern, parts[1:]))
    return (
        not hidden
        and fnmatch.fnmatchcase(parts[0], pattern[0])
        and _matches(pattern[1:], parts[1:])
    )
