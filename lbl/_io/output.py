"""Checks outputs before the work begins, and writes them so that no reader meets half a file."""

from __future__ import annotations

import errno
import fcntl
import io
import os
import stat
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, cast

from lbl._base import options
from lbl._base.errors import UsageError, file_errors
from lbl._base.system import is_open_descriptor
from lbl._io.blocks import Buffer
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
from lbl._io.protected import holds_a_model, would_read
from lbl._io.replacing import all_or_none as all_or_none
from lbl._io.replacing import destination, remove, replacing, temporary_beside
from lbl._io.sources import resolve

_STANDARD_OUTPUT = "/dev/stdout"
_STANDARD_OUTPUT_DESCRIPTOR = 1
_NAME_IN_LOCK = 200  # characters of the file's own name
_BUFFER_SIZE = 1 << 16  # bytes
_GZIP_LEVEL = 6
_XZ_PRESET = 1


def is_stream(name: str) -> bool:
    """Returns whether this output is written directly, as it cannot be replaced by renaming."""
    if name == "-" or is_url(name):
        return True
    path = os.path.abspath(local_path(name))
    if is_open_descriptor(path):  # a regular file too
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def check_outputs(
    outputs: Mapping[str, str | None], inputs: Sequence[object] = (), models: Container[str] = ()
) -> None:
    """Fails now as writing would fail later, and leaves no trace. `outputs` are keyed by the flag
    or argument that names them, and `inputs` are sources as a `Corpus` takes them. Only the outputs
    with a key in `models` may replace a model."""
    sources = resolve(inputs, empty={})  # for the reader to judge, since other ranks may have some
    labels: dict[object, str] = {}  # by the identity of the output
    for label, name in outputs.items():
        if name is None:
            continue
        _check_writable(options.path(label, name))
        identity = _identity(name)
        if identity is None:
            continue
        if identity in labels:
            raise UsageError(f"{labels[identity]} and {label} both name {shown(name)}")
        labels[identity] = label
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


def files_among(*given: object) -> list[options.PathLike]:
    """Returns those of the values that name a file which exists, and so could be overwritten."""
    names = (name for name in given if isinstance(name, str | os.PathLike))
    return [name for name in names if os.path.isfile(os.path.expanduser(name))]


def _identity(name: str) -> object:
    """Returns a value that is equal for two names of one output, or None for a device, which anyone
    may share."""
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
        _check_url(name)
    elif name == "-":
        _check_standard_output()
    else:
        _check_local(name)


def _check_url(address: str) -> None:
    import smart_open.transport

    scheme = address.partition(":")[0].lower()
    if scheme in ("http", "https"):
        raise UsageError(f"cannot write {shown(address)}: {scheme} is only for reading")
    with url_errors(address, "write"):
        smart_open.transport.get_transport(scheme)


def _is_read_only(descriptor: int) -> bool:
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    return (flags & os.O_ACCMODE) == os.O_RDONLY


def _check_standard_output() -> None:
    with file_errors("cannot write to standard output"):
        if sys.stdout is None or _is_read_only(_STANDARD_OUTPUT_DESCRIPTOR):
            raise OSError(errno.EBADF, "it is closed")


def _check_local(name: str) -> None:
    with file_errors(f"cannot write {name}"):
        if not is_stream(name):
            with temporary_beside(destination(name)):
                pass
        elif not os.access(local_path(name), os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _take_lock(path: str, stack: ExitStack) -> None:
    """Locks the file at `path` until the stack closes, and has it removed then. Raises
    `BlockingIOError` if somebody else holds the lock."""
    while True:
        file = stack.enter_context(open(path, "ab"))  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed it between those two calls.
        held = os.fstat(file.fileno())
        if _identity(path) == (held.st_dev, held.st_ino):
            break
    stack.callback(remove, path)


@contextmanager
def exclusive(name: str) -> Iterator[bool]:
    """Claims a file for the block, and yields False if somebody else has claimed it already. The
    claim is a lock on a hidden file beside it, which ends with its process. Where there can be no
    such lock, this yields True."""
    folder, base = os.path.split(os.path.realpath(local_path(name)))
    lock = os.path.join(folder, f".{base[:_NAME_IN_LOCK]}.lbl-lock")
    is_ours = True
    with ExitStack() as stack:
        try:
            _take_lock(lock, stack)
        except OSError as error:
            is_ours = not isinstance(error, BlockingIOError)
        yield is_ours


def is_compressed(name: str) -> bool:
    """Returns whether the name's suffix asks for a compression."""
    return shown(name).lower().endswith(COMPRESSION_SUFFIXES)


def _compressor(name: str, file: IO[bytes]) -> IO[bytes] | None:
    suffix = os.path.splitext(shown(name))[1].lower()
    if suffix == ".gz":
        import gzip

        # Neither the temporary name nor the time goes into the header.
        return cast(IO[bytes], gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
    if suffix == ".bz2":
        import bz2

        return bz2.BZ2File(file, "wb")
    if suffix == ".xz":
        import lzma

        return lzma.LZMAFile(file, "wb", preset=_XZ_PRESET)
    if suffix == ".zst":
        return cast(IO[bytes], zstd_module().ZstdFile(file, "wb"))
    return None


class _Outlet(io.RawIOBase):
    """Passes bytes on to a file. Once shut, the outlet drops what the buffers above it still hold:
    those bytes could block on a stalled pipe, or give half a compressed file a valid end."""

    def __init__(self, file: IO[bytes], takes_all: bool) -> None:
        """A file that `takes_all` never writes only a part of what it is given."""
        self._file = file
        self._takes_all = takes_all
        self.is_shut = False

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        if self.is_shut:
            return len(data)
        if not self._takes_all:
            return self._file.write(data)
        self._file.write(bytes(data))  # paramiko's files return None
        return len(data)


def _open_raw(name: str, append: bool, stack: ExitStack) -> IO[bytes]:
    """Returns the file that takes an output's final bytes. The stack closes the file, and gives
    any error the output's name."""
    if is_url(name):
        stack.enter_context(url_errors(name, "write"))
        return stack.enter_context(open_url(name, "wb", transport_params()))
    if name == "-":
        stack.enter_context(file_errors("cannot write to standard output"))
        sys.stdout.flush()
        return getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    stack.enter_context(file_errors(f"cannot write {name}"))
    if append or is_stream(name):
        return stack.enter_context(open(local_path(name), "ab", buffering=0))
    return stack.enter_context(replacing(destination(name)))


@contextmanager
def write(name: str, append: bool = False) -> Iterator[IO[bytes]]:
    """Yields a binary file that writes to a path, a URL or standard output (`-`). The name's suffix
    chooses a compression. Unless it is appended to, a regular file is replaced, through any
    symlink, only once the new one is whole and synced."""
    with ExitStack() as stack:
        outlet = _Outlet(_open_raw(name, append, stack), takes_all=is_url(name))
        file: IO[bytes] = stack.enter_context(io.BufferedWriter(outlet, _BUFFER_SIZE))
        if compressor := _compressor(name, file):
            file = stack.enter_context(compressor)
        try:
            yield file
        except BaseException:
            outlet.is_shut = True
            raise
