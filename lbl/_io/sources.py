"""From what a user passes as a corpus to a list of things to read, without reading any."""

from __future__ import annotations

import errno
import fnmatch
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np

from lbl._base.errors import (
    DataError,
    MissingFileError,
    UsageError,
    UsageTypeError,
    file_errors,
    quoted,
)
from lbl._io.locations import Transport, is_url, local_path, shown, transport_params


class Status(NamedTuple):
    """What is needed of `os.stat`'s result, in a third of the memory."""

    st_mode: int
    st_dev: int
    st_ino: int
    st_size: int
    st_mtime_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Status:
        return cls(status.st_mode, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    status: Status
    member: str = ""  # the only file or folder to read in this archive

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    def refuse_change(self) -> None:
        """Call this after reading. Part of one version and part of another is neither."""
        with suppress(OSError):
            if not self.is_regular or Status.of(os.stat(self.name))[1:] == self.status[1:]:
                return
        raise DataError(
            f"{self.name} was changed or replaced while the corpus was read; run again once it is "
            "finished, or read it from standard input as it stands"
        )


@dataclass(frozen=True)
class Url:
    address: str
    name: str = field(default="", compare=False)
    params: Transport = field(default=None, compare=False)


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
    """Spark leaves the last four beside the parts of a table."""
    others = ("__MACOSX", "_temporary", "_SUCCESS", "_metadata", "_common_metadata")
    return name.startswith(".") or name in others


def split_member(name: str) -> tuple[str, str]:
    """An archive, and the member that `archive/member` names."""
    found = re.fullmatch(r"(?i)(.+?\.(?:zip|tgz|tar(?:\.\w+)?))/(.+)", name)
    return (found[1], found[2]) if found and not os.path.isdir(found[1]) else (name, "")


def check_source(source: Any) -> None:
    """Refuse what could be read, but not as its owner means it."""
    if isinstance(source, str | os.PathLike):
        return
    if isinstance(source, bytes | bytearray | memoryview):
        raise UsageTypeError("bytes are not a source; wrap them in io.BytesIO, or decode a path")
    if hasattr(source, "extractall"):
        raise UsageTypeError("an open archive is not a source; pass its path")
    if type(source).__name__ in ("DatasetDict", "IterableDatasetDict"):
        splits = ", ".join(map(repr, source))
        raise UsageTypeError(f"this dataset has the splits {splits}; pass one, as dataset[name]")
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
            "a list of strings is read as text, but these all name files "
            f"({quoted(source[0])}, ...); "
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


def is_open_file(source: Any) -> bool:
    """pandas' reader of chunks has tables, and a DataFrame may have a column called `read`."""
    return callable(getattr(source, "read", None)) and not hasattr(source, "get_chunk")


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
        elif is_open_file(source):
            name = getattr(source, "name", None)
            name = name if isinstance(name, str) and name else f"the open file (source {number})"
            if getattr(source, "closed", False):
                raise UsageError(f"{name} is closed; train inside the `with` block")
            sources.append(OpenFile(name, source))
        else:
            kind = type(source).__name__
            kind = kind if kind in ("DataFrame", "Series", "Table", "dict") else "iterable"
            sources.append(InMemory(f"the {kind} (source {number})", source))
    if sum(isinstance(source, OpenFile) and source.file is None for source in sources) > 1:
        raise UsageError("standard input (-) can be read only once")
    # A name shows no query, and yet each address needs its own: it may become a document's id.
    addresses: dict[str, dict[str, int]] = {}
    for place, source in enumerate(sources):
        if isinstance(source, Url):
            alike = addresses.setdefault(source.name, {})
            if (number := alike.setdefault(source.address, len(alike) + 1)) > 1:
                sources[place] = Url(source.address, f"{source.name}#{number}", source.params)
    return sources


def _resolve_name(name: str) -> Sequence[Source] | Exception:
    if name == "-":
        return [OpenFile("standard input", None)]
    if is_url(name):
        return [Url(name, shown(name), transport_params())]
    archive, member = split_member(name := local_path(name))
    if member and os.path.isfile(archive):
        return [File(file.name, file.status, member.rstrip("/")) for file in _walk(archive, ())]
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
            yield File(path, Status.of(status))
        elif (identity := (status.st_dev, status.st_ino)) not in above:  # else a loop of links
            names = sorted(os.listdir(path))
            if "dataset_dict.json" in names or {"dataset_info.json", "state.json"} <= set(names):
                raise DataError(
                    f"{path} is a dataset that save_to_disk wrote, in Arrow's format; pass a split "
                    "of datasets.load_from_disk(path), or write it with to_parquet"
                )
            for name in names:
                if not is_hidden(name):
                    yield from _walk(os.path.join(path, name), (*above, identity))


def would_read(given: Sequence[Any], sources: Sequence[Source], output: str) -> bool:
    """Whether this file is an input, or would be one in a rerun once it exists."""
    if is_url(output):
        return Url(output) in sources
    output = local_path(output)
    with suppress(OSError):
        status = os.stat(output)
        if (status.st_dev, status.st_ino) in ((s.st_dev, s.st_ino) for s in statuses(sources)):
            return True
    folder, base = os.path.split(os.path.abspath(output))
    places = {os.path.join(f, base) for f in (folder, os.path.realpath(folder))}
    places.add(os.path.realpath(output))
    names = (os.fsdecode(s) for s in _spread(given) if isinstance(s, str | os.PathLike))
    return any(_reaches(local_path(n), place) for n in names if not is_url(n) for place in places)


def statuses(sources: Iterable[object]) -> Iterator[Status | os.stat_result]:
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
    fits = not hidden and fnmatch.fnmatchcase(parts[0], pattern[0])
    return fits and _matches(pattern[1:], parts[1:])


def private_root(given: Sequence[Any]) -> str:
    """Returns the folder that all sources with an absolute path lie in, with a last slash. It is
    empty if there is no such source."""
    folders = []
    for source in _spread(given):
        name = getattr(source, "name", None) if is_open_file(source) else source
        if not isinstance(name, str | os.PathLike) or is_url(os.fsdecode(name)):
            continue
        path = local_path(os.fsdecode(name))
        if os.path.isabs(path):
            while not os.path.isdir(path):
                path = os.path.dirname(path)
            folders.append(os.path.join(path, ""))
    root = folders[0] if folders else ""
    while not all(folder.startswith(root) for folder in folders):
        root = root[: root.rfind("/", 0, -1) + 1]
    return root
