"""Replaces regular files by renaming, once the new ones are whole and synced."""

from __future__ import annotations

import errno
import fcntl
import glob
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO

from lbl._base.errors import file_errors
from lbl._io.locations import local_path

_TEMPORARY_SUFFIX = ".lbl-tmp"
_NAME_IN_TEMPORARY = 50  # characters of the file's own name
_RANDOM_DIGITS = 8  # hexadecimal, in a temporary file's name


class _Finished:
    """The files that are whole, and wait for the end of `all_or_none`."""

    def __init__(self) -> None:
        self.cleanup = ExitStack()  # keeps them locked, and removes those that are not renamed
        self.destinations: dict[str, str] = {}  # by the temporary file's path


_finished: ContextVar[_Finished | None] = ContextVar("finished", default=None)


def destination(name: str) -> str:
    """Returns the real path that an output's name leads to. Raises an `OSError` if no file can be
    put there."""
    path = os.path.realpath(local_path(name))
    if os.path.isdir(path) or name.endswith("/"):
        raise IsADirectoryError(errno.EISDIR, "it is a folder; name a file inside it")
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {folder}")
    with suppress(FileNotFoundError):
        os.stat(path)  # fails for a name that is too long, and for a loop of links
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return path


def remove(path: str) -> None:
    """Removes a file if that is possible."""
    with suppress(OSError):
        os.unlink(path)


def _remove_leftovers(prefix: str) -> None:
    """A temporary file is locked while its writer lives, so any that is not is a leftover."""
    for leftover in glob.glob(glob.escape(prefix) + "?" * _RANDOM_DIGITS + _TEMPORARY_SUFFIX):
        with suppress(OSError), open(leftover, "rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.unlink(leftover)


@contextmanager
def temporary_beside(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    """Yields the path of a new hidden file in the folder of `path`, and the file, open and locked.
    The file is removed after the block, unless it has been renamed."""
    folder, base = os.path.split(path)
    prefix = os.path.join(folder, f".{base[:_NAME_IN_TEMPORARY]}.")
    _remove_leftovers(prefix)
    temporary = prefix + secrets.token_hex(_RANDOM_DIGITS // 2) + _TEMPORARY_SUFFIX
    try:
        with open(temporary, "xb") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            yield temporary, file
    finally:
        remove(temporary)


def _rename(temporary: str, path: str) -> None:
    with file_errors(f"cannot write {path}"):
        os.replace(temporary, path)
    with suppress(OSError):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def all_or_none() -> Iterator[None]:
    """The regular files that are written within the block replace the old ones only once all are
    whole. An inner block joins the outer one."""
    if _finished.get() is not None:
        yield
        return
    finished = _Finished()
    with finished.cleanup:
        token = _finished.set(finished)
        finished.cleanup.callback(_finished.reset, token)
        yield
        for temporary, path in finished.destinations.items():
            _rename(temporary, path)


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """Yields a file to write to. If the block ends well, the file takes the place and the
    permissions of the one at `path`: at once, or at the end of an `all_or_none` around it."""
    with all_or_none():
        finished = _finished.get()
        assert finished is not None
        with ExitStack() as cleanup:
            temporary, file = cleanup.enter_context(temporary_beside(path))
            with suppress(OSError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            finished.cleanup.enter_context(cleanup.pop_all())
        finished.destinations[temporary] = path
