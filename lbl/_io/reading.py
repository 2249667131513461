"""One named input, which may be a URL, standard input or compressed."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import IO

from lbl._base.errors import DataError, file_errors
from lbl._base.system import default_work_dir
from lbl._io import blocks
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import is_url, local_path, shown, transport_params

HEAD_SIZE = 64  # first bytes, which are enough to tell a file's format
_MAGIC_SIZE = 16  # first bytes, which are enough to tell a compression


@contextmanager
def damage_as_error(name: str) -> Iterator[None]:
    """Turns `Damaged` within the block into a `DataError` that names the file. This is for a file
    of which nothing can be skipped."""
    try:
        yield
    except blocks.Damaged as damage:
        raise DataError(damage.in_file(name)) from damage


def read_bytes(name: str) -> Generator[bytes, None, None]:
    """Yields the bytes of a path, a URL or standard input (`-`), decompressed if need be."""
    if name == "-":
        data = blocks.from_file("standard input", sys.stdin.buffer)
    elif is_url(name):
        data = blocks.from_url(name, transport_params())
    else:
        data = blocks.from_path(local_path(name))
    head, data = blocks.peek(data, _MAGIC_SIZE)
    with damage_as_error(shown(name)):
        if compression := compression_of(head):
            data = decompress(compression, data)
        yield from data


def spool(data: blocks.Blocks, what: str, folder: str) -> IO[bytes]:
    """Copies a stream to a temporary file in `folder`, and returns the file, open at its start.
    This is for a format that cannot be read front to back. `what` names the stream in an error."""
    with file_errors(f"cannot keep {what} in {folder}", "set work_dir"):
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        try:
            file.writelines(data)
            file.seek(0)
        except BaseException:
            file.raw.close()  # flushing would only fail again
            raise
    return file


def is_local_file(name: str) -> bool:
    """Returns whether the name is that of a regular file on this machine."""
    return name != "-" and not is_url(name) and os.path.isfile(local_path(name))


def is_plain_file(name: str) -> bool:
    """Returns whether the name is that of a regular file which is not compressed."""
    if not is_local_file(name):
        return False
    head = b"".join(blocks.from_path(local_path(name), 0, _MAGIC_SIZE))
    return compression_of(head) is None


def open_seekable(
    name: str,
    begins_well: Callable[[bytes], bool],
    work_dir: str | None = None,
    data: blocks.Blocks | None = None,
) -> IO[bytes]:
    """Returns the file itself, opened, or a temporary copy of a stream or a compressed file. If
    `begins_well` refuses the first bytes, the copy has only those, which are enough for the
    caller's error. `data` is the input's blocks, if reading has begun."""
    with file_errors(f"cannot read {shown(name)}"):
        if is_plain_file(name):
            return open(local_path(name), "rb")
        head, data = blocks.peek(data or read_bytes(name), HEAD_SIZE)
        wanted = data if begins_well(head) else iter([head])
        return spool(wanted, f"a copy of {shown(name)}", work_dir or default_work_dir())
