"""From what a user passes as a corpus to a list of things to read, without reading any."""

from __future__ import annotations

import errno
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from lbl._base.arrays import Array
from lbl._base.errors import (
    DataError,
    MissingFileError,
    UsageError,
    UsageTypeError,
    file_errors,
    quoted,
)
from lbl._io.blocks import Readable
from lbl._io.locations import Transport, is_url, local_path, shown, transport_params

Documents = Any  # any iterable, or a table of pandas, Arrow or datasets, which have no types

_HIDDEN_NAMES = (
    "__MACOSX",
    # Spark leaves these beside the parts of a table.
    "_temporary",
    "_SUCCESS",
    "_metadata",
    "_common_metadata",
)
_KINDS_SHOWN = ("DataFrame", "Series", "Table", "dict")  # any other is called an iterable
_LONGEST_PATH = 4096  # characters
_LONGEST_NAME_SHOWN = 200  # characters
_MOST_WORDS_IN_NAME = 2  # a missing file with more may have been meant as text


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

    @property
    def version(self) -> tuple[int, int, int, int]:
        """What changes when the file is written to or replaced."""
        return self.st_dev, self.st_ino, self.st_size, self.st_mtime_ns


@dataclass(frozen=True, slots=True)
class File:
    """A local file, with its status from before the reading."""

    name: str
    status: Status
    member: str = ""  # the only file or folder to read in this archive

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    def refuse_change(self) -> None:
        """Raises an error if the file has changed since it was found. Call this after reading: part
        of one version and part of another is neither."""
        if not self.is_regular:
            return
        with suppress(OSError):
            if Status.of(os.stat(self.name)).version == self.status.version:
                return
        raise DataError(
            f"{self.name} was changed or replaced while the corpus was read; run again once it is "
            "finished, or read it from standard input as it stands"
        )


@dataclass(frozen=True)
class Url:
    """A remote file. Its `name` has no secrets, and may be shown."""

    address: str
    name: str = field(default="", compare=False)
    params: Transport = field(default=None, compare=False)


@dataclass(frozen=True)
class OpenFile:
    """A file that the user has opened, or standard input."""

    name: str
    file: Readable | None  # None is standard input


@dataclass(frozen=True)
class InMemory:
    """An iterable of documents, or a table."""

    name: str
    documents: Documents


Source = File | Url | OpenFile | InMemory


def is_hidden(name: str) -> bool:
    """Returns whether a file of this name is passed over in a folder or an archive."""
    return name.startswith(".") or name in _HIDDEN_NAMES


def split_member(name: str) -> tuple[str, str]:
    """Returns the archive and the member that `archive/member` names. Any other name is returned
    whole, with an empty member."""
    found = re.fullmatch(r"(?i)(.+?\.(?:zip|tgz|tar(?:\.\w+)?))/(.+)", name)
    if found and not os.path.isdir(found[1]):
        return found[1], found[2]
    return name, ""


def check_source(source: object) -> None:
    """Raises an error for what is no source, or would not be read as its owner means it."""
    if isinstance(source, str | os.PathLike):
        return
    if isinstance(source, bytes | bytearray | memoryview):
        raise UsageTypeError("bytes are not a source; wrap them in io.BytesIO, or decode a path")
    if hasattr(source, "extractall"):
        raise UsageTypeError("an open archive is not a source; pass its path")
    has_splits = type(source).__name__ in ("DatasetDict", "IterableDatasetDict")
    if has_splits and isinstance(source, Iterable):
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
    if isinstance(source, list | tuple | np.ndarray):
        _refuse_names_of_files(source)


def _refuse_names_of_files(source: Sequence[object] | Array) -> None:
    if len(source) and all(map(_names_a_file, source)):
        raise UsageError(
            "a list of strings is read as text, but these all name files "
            f"({quoted(source[0])}, ...); "
            "pass Corpus(*names) or a list of Path objects to read the files"
        )


def _names_a_file(item: object) -> bool:
    if not isinstance(item, str):
        return False
    return 0 < len(item.strip("./")) < _LONGEST_PATH and os.path.exists(item)


def _is_list_of_paths(source: object) -> TypeGuard[Sequence[object]]:
    if not isinstance(source, list | tuple) or not source:
        return False
    return all(isinstance(item, os.PathLike) for item in source)


def each_given(given: Iterable[object]) -> Iterator[object]:
    """Yields a user's sources one by one. A list of `Path` objects is as many sources."""
    for source in given:
        if _is_list_of_paths(source):
            yield from source
        else:
            yield source


def is_open_file(source: object) -> TypeGuard[Readable]:
    """Returns whether the source is to be read as a file."""
    # pandas' reader of chunks has tables, and a DataFrame may have a column called `read`.
    return callable(getattr(source, "read", None)) and not hasattr(source, "get_chunk")


def is_pattern(name: str) -> bool:
    """Returns whether the name is a glob. A file that has this very name comes first."""
    return not os.path.lexists(name) and re.search(r"[*?[]", name) is not None


def resolve(given: Sequence[object], empty: dict[str, Exception] | None = None) -> list[Source]:
    """Returns the sources to read for what a user has given, with folders and globs replaced by
    their files. If a folder or a glob has no files, that is an error, unless `empty` is given: the
    error is then put there under the name, and not raised."""
    sources: list[Source] = []
    for number, source in enumerate(each_given(given), 1):
        if isinstance(source, str | os.PathLike):
            name = os.fsdecode(source)
            found = _resolve_name(name)
            if not isinstance(found, Exception):
                sources += found
            elif empty is None:
                raise found
            else:
                empty[name] = found
        elif is_open_file(source):
            sources.append(_open_file(source, number))
        else:
            sources.append(_in_memory(source, number))
    from_input = [each for each in sources if isinstance(each, OpenFile) and each.file is None]
    if len(from_input) > 1:
        raise UsageError("standard input (-) can be read only once")
    _tell_urls_apart(sources)
    return sources


def _open_file(file: Readable, number: int) -> OpenFile:
    name = getattr(file, "name", None)
    if not isinstance(name, str) or not name:
        name = f"the open file (source {number})"
    if getattr(file, "closed", False):
        raise UsageError(f"{name} is closed; train inside the `with` block")
    return OpenFile(name, file)


def _in_memory(documents: object, number: int) -> InMemory:
    kind = type(documents).__name__
    if kind not in _KINDS_SHOWN:
        kind = "iterable"
    return InMemory(f"the {kind} (source {number})", documents)


def _tell_urls_apart(sources: list[Source]) -> None:
    """Adds `#2`, `#3` and so on to the names of different addresses that look alike. A name shows
    no query, and yet each address needs its own: the name may become a document's id."""
    numbers_by_name: dict[str, dict[str, int]] = {}
    for place, source in enumerate(sources):
        if isinstance(source, Url):
            numbers = numbers_by_name.setdefault(source.name, {})
            number = numbers.setdefault(source.address, len(numbers) + 1)
            if number > 1:
                sources[place] = Url(source.address, f"{source.name}#{number}", source.params)


def _missing(what: str, name: str) -> MissingFileError:
    message = f"{what} {name[:_LONGEST_NAME_SHOWN]!r}"
    if len(name.split()) > _MOST_WORDS_IN_NAME:
        message += "; text in memory goes in a list"
    return MissingFileError(errno.ENOENT, message)


def _resolve_name(name: str) -> Sequence[Source] | Exception:
    """Returns the sources that a name stands for. For a folder or a glob without files it returns
    the error, which the caller may excuse. Any other error is raised."""
    if name == "-":
        return [OpenFile("standard input", None)]
    if is_url(name):
        return [Url(name, shown(name), transport_params())]
    name = local_path(name)
    archive, member = split_member(name)
    if member and os.path.isfile(archive):
        return [File(file.name, file.status, member.rstrip("/")) for file in _walk(archive, ())]
    if is_pattern(name):
        paths = sorted(glob.glob(name, recursive=True))
        if not paths:
            return _missing("no file matches", name)
        if not os.path.lexists(paths[0]):  # `**` matches even a folder that is not there
            raise _missing("no file matches", name)
    elif os.path.lexists(name):
        paths = [name]
    else:
        raise _missing("there is no file", name)
    # `**` matches a folder and its files too.
    files = {os.path.normpath(file.name): file for path in paths for file in _walk(path, ())}
    if not files:
        return DataError(f"the corpus is empty: {name} holds no files, hidden ones aside")
    return list(files.values())


def _walk(path: str, above: tuple[tuple[int, int], ...]) -> Iterator[File]:
    """Yields the file at `path`, or the files in the folder at any depth, hidden ones aside.
    `above` has the device and the inode of each folder that the walk has come through."""
    with file_errors(f"cannot read {path}"):
        status = os.stat(path)
        if not os.access(path, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not stat.S_ISDIR(status.st_mode):
            if above and not stat.S_ISREG(status.st_mode):  # a pipe here could block for ever
                raise DataError(f"{path} is not a regular file; move it, or name it by itself")
            yield File(path, Status.of(status))
            return
        identity = (status.st_dev, status.st_ino)
        if identity in above:  # a loop of links
            return
        names = sorted(os.listdir(path))
        _refuse_saved_dataset(path, names)
        for name in names:
            if not is_hidden(name):
                yield from _walk(os.path.join(path, name), (*above, identity))


def _refuse_saved_dataset(folder: str, names: list[str]) -> None:
    if "dataset_dict.json" in names or {"dataset_info.json", "state.json"} <= set(names):
        raise DataError(
            f"{folder} is a dataset that save_to_disk wrote, in Arrow's format; pass a split "
            "of datasets.load_from_disk(path), or write it with to_parquet"
        )


def statuses(sources: Iterable[object]) -> Iterator[Status | os.stat_result]:
    """Yields the status of each source that is a local file, whether named or open."""
    for source in sources:
        if isinstance(source, File):
            yield source.status
        elif isinstance(source, OpenFile):
            with suppress(OSError, AttributeError, ValueError):
                yield os.fstat(source.file.fileno() if source.file else 0)


def private_root(given: Sequence[object]) -> str:
    """Returns the folder that all sources with an absolute path lie in, with a last slash. It is
    empty if there is no such source."""
    folders = []
    for source in each_given(given):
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
        end_of_parent = root.rfind("/", 0, -1) + 1
        root = root[:end_of_parent]
    return root
