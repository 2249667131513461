"""Writing files so that a reader never meets half of one."""

from __future__ import annotations

import errno
import fcntl
import glob
import io
import os
import secrets
import stat
import sys
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, cast

from lbl._base import options
from lbl._base.errors import UsageError, file_errors
from lbl._base.system import is_open_descriptor
from lbl._io.compression import zstd_module
from lbl._io.locations import (
    COMPRESSION_SUFFIXES,
    is_url,
    local_path,
    open_url,
    shown,
    transport_params,
    url_errors,
)
from lbl._io.protected import holds_a_model
from lbl._io.sources import resolve, would_read

_TEMPORARY = ".lbl-tmp"
_STANDARD_OUTPUT = "/dev/stdout"
# Within `all_or_none`: what keeps the finished files, and the renamings that wait.
_together: ContextVar[tuple[ExitStack, list[Callable[[], None]]] | None] = ContextVar(
    "together", default=None
)


def is_stream(name: str) -> bool:
    """Whether this output is written directly, as it cannot be replaced by renaming."""
    if name == "-" or is_url(name):
        return True
    path = os.path.abspath(local_path(name))
    if is_open_descriptor(path):  # a regular file too
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def check_outputs(
    outputs: Mapping[str, str | None], inputs: Sequence[Any] = (), models: Container[str] = ()
) -> None:
    """Fail now as writing would fail later, and leave no trace. `outputs` are keyed by the flag
    or argument that names them, and `inputs` are sources as a `Corpus` takes them. Only the outputs
    with a key in `models` may replace a model."""
    sources = resolve(inputs, empty={})  # for the reader to judge, since other ranks may have some
    taken: dict[object, str] = {}
    for label, name in outputs.items():
        if name is None:
            continue
        _check_writable(options.path(label, name))
        if (identity := _identity(name)) is None:
            continue
        if taken.setdefault(identity, label) != label:
            raise UsageError(f"{taken[identity]} and {label} both name {shown(name)}")
        if would_read(inputs, sources, _STANDARD_OUTPUT if name == "-" else name):
            raise UsageError(
                f"the output {shown(name)} is also an input, or a rerun would read it as one; "
                "write it somewhere else"
            )
        if label not in models and holds_a_model(name):
            raise UsageError(
                f"{name} holds a whole model, which this would destroy; write another file, or "
                "delete that one first"
            )


def files_among(*given: Any) -> list[Any]:
    """Those that name a file which exists, and so could be overwritten."""
    names = (name for name in given if isinstance(name, str | os.PathLike))
    return [name for name in names if os.path.isfile(os.path.expanduser(name))]


def _identity(name: str) -> object:
    """Equal for two names of one output, and None for a device, which anyone may share."""
    if is_url(name):
        return name
    path = _STANDARD_OUTPUT if name == "-" else local_path(name)
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return None if stat.S_ISCHR(status.st_mode) else (status.st_dev, status.st_ino)


def _check_writable(name: str) -> None:
    if name.lower().endswith((".lz4", ".zip", ".7z")):
        raise UsageError(f"cannot write {shown(name)}: use .gz, .bz2, .xz or .zst for compression")
    if is_url(name):
        import smart_open.transport

        scheme = name.partition(":")[0].lower()
        if scheme in ("http", "https"):
            raise UsageError(f"cannot write {shown(name)}: {scheme} is only for reading")
        with url_errors(name, "write"):
            smart_open.transport.get_transport(scheme)
    elif name == "-":
        with file_errors("cannot write to standard output"):
            if sys.stdout is None or fcntl.fcntl(1, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                raise OSError(errno.EBADF, "it is closed")
    else:
        with file_errors(f"cannot write {name}"):
            if not is_stream(name):
                with _temporary_beside(_destination(name)):
                    pass
            elif not os.access(local_path(name), os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _destination(name: str) -> str:
    path = os.path.realpath(local_path(name))
    if os.path.isdir(path) or name.endswith("/"):
        raise IsADirectoryError(errno.EISDIR, "it is a folder; name a file inside it")
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {folder}")
    with suppress(FileNotFoundError):
        os.stat(path)  # fails for a name that is too long, and for a loop of links
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return path


@contextmanager
def _temporary_beside(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    """A hidden file that is locked while its writer lives, so that any other is a leftover."""
    folder, base = os.path.split(path)
    prefix = os.path.join(folder, f".{base[:50]}.")
    for leftover in glob.glob(glob.escape(prefix) + "?" * 8 + _TEMPORARY):
        with suppress(OSError), open(leftover, "rb+") as old:
            fcntl.flock(old, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.unlink(leftover)
    temporary = prefix + secrets.token_hex(4) + _TEMPORARY
    try:
        with open(temporary, "xb") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            yield temporary, file
    finally:
        _remove(temporary)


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
    """The regular files that are written within this replace old ones only once all are whole."""
    if _together.get():
        yield
        return
    with ExitStack() as stack:
        renamings: list[Callable[[], None]] = []
        stack.callback(_together.reset, _together.set((stack, renamings)))
        yield
        for rename in renamings:
            rename()


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    with all_or_none():
        together = _together.get()
        assert together
        stack, renamings = together
        with ExitStack() as own:
            temporary, file = own.enter_context(_temporary_beside(path))
            with suppress(OSError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            stack.enter_context(own.pop_all())
        renamings.append(lambda: _rename(temporary, path))


@contextmanager
def exclusive(name: str) -> Iterator[bool]:
    """Whether nobody else has claimed this file. The claim is a lock on a hidden file beside it,
    which ends with its process. Where there can be no such lock, the answer is yes."""
    folder, base = os.path.split(os.path.realpath(local_path(name)))
    lock, is_ours = os.path.join(folder, f".{base[:200]}.lbl-lock"), True
    with ExitStack() as stack:
        try:
            while True:
                file = stack.enter_context(open(lock, "ab"))
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Its last holder may have removed it between those two calls.
                held = os.fstat(file.fileno())
                if _identity(lock) == (held.st_dev, held.st_ino):
                    break
            stack.callback(_remove, lock)
        except OSError as error:
            is_ours = not isinstance(error, BlockingIOError)
        yield is_ours


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def is_compressed(name: str) -> bool:
    return shown(name).lower().endswith(COMPRESSION_SUFFIXES)


def _compressor(name: str, file: IO[bytes]) -> IO[bytes] | None:
    suffix = os.path.splitext(shown(name))[1].lower()
    if suffix == ".gz":
        import gzip

        # Neither the temporary name nor the time goes into the header.
        return cast(IO[bytes], gzip.GzipFile("", "wb", 6, file, mtime=0))
    if suffix == ".bz2":
        import bz2

        return bz2.BZ2File(file, "wb")
    if suffix == ".xz":
        import lzma

        return lzma.LZMAFile(file, "wb", preset=1)
    if suffix == ".zst":
        return cast(IO[bytes], zstd_module().ZstdFile(file, "wb"))
    return None


class _Outlet(io.RawIOBase):
    """Once shut, it drops what the buffers above still hold. That could block on a stalled pipe,
    or give half a compressed file a valid end."""

    def __init__(self, file: IO[bytes], takes_all: bool) -> None:
        self._file, self._takes_all, self.shut = file, takes_all, False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.shut:
            return len(data)
        if not self._takes_all:
            return self._file.write(data)
        self._file.write(bytes(data))  # paramiko's files return None
        return len(data)


@contextmanager
def write(name: str, append: bool = False) -> Iterator[IO[bytes]]:
    """A regular file is replaced, through any symlink, only once the new one is whole and synced.
    The name's suffix chooses a compression."""
    with ExitStack() as stack:
        file: IO[bytes]
        if is_url(name):
            stack.enter_context(url_errors(name, "write"))
            file = stack.enter_context(open_url(name, "wb", transport_params()))
        elif name == "-":
            stack.enter_context(file_errors("cannot write to standard output"))
            sys.stdout.flush()
            file = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        else:
            stack.enter_context(file_errors(f"cannot write {name}"))
            if append or is_stream(name):
                file = stack.enter_context(open(local_path(name), "ab", buffering=0))
            else:
                file = stack.enter_context(_replacing(_destination(name)))
        outlet = _Outlet(file, takes_all=is_url(name))
        file = stack.enter_context(io.BufferedWriter(outlet, 1 << 16))
        compressor = _compressor(name, file)
        file = stack.enter_context(compressor) if compressor else file
        try:
            yield file
        except BaseException:
            outlet.shut = True
            raise
