"""One named input, which may be a URL, standard input or compressed."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from lbl._base.errors import DataError, file_errors
from lbl._base.system import default_work_dir
from lbl._io import blocks
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import is_url, local_path, shown, transport_params


@contextmanager
def damage_as_error(name: str) -> Iterator[None]:
    """For a file of which nothing can be skipped."""
    try:
        yield
    except blocks.Damaged as damage:
        raise DataError(damage.in_file(name)) from damage


def read_bytes(name: str) -> blocks.Blocks:
    """Decompressed, if need be."""
    if name == "-":
        data = blocks.from_file("standard input", sys.stdin.buffer)
    elif is_url(name):
        data = blocks.from_url(name, transport_params())
    else:
        data = blocks.from_path(local_path(name))
    head, data = blocks.peek(data, 16)
    with damage_as_error(shown(name)):
        yield from decompress(kind, data) if (kind := compression_of(head)) else data


def spool(data: blocks.Blocks, what: str, folder: str) -> IO[bytes]:
    """A stream's bytes in a temporary file, for a format that cannot be read front to back."""
    with file_errors(f"cannot keep {what} in {folder}", "set work_dir"):
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        try:
            file.writelines(data)
            file.seek(0)
        except BaseException:
            file.raw.close()  # flushing would only fail again
            raise
    return file


def is_plain_file(name: str) -> bool:
    """Whether it is a regular file, and not compressed."""
    if name == "-" or is_url(name) or not os.path.isfile(path := local_path(name)):
        return False
    return not compression_of(b"".join(blocks.from_path(path, 0, 16)))


def open_seekable(
    name: str,
    begins_well: Callable[[bytes], bool],
    work_dir: str | None = None,
    data: blocks.Blocks | None = None,
) -> IO[bytes]:
    """The file itself, or for a stream or a compressed file a temporary copy. If its first bytes
    are not what is wanted, the copy has only those, which are enough to say so. `data` is its
    bytes, if reading has begun."""
    with file_errors(f"cannot read {shown(name)}"):
        if is_plain_file(name):
            return open(local_path(name), "rb")
        head, data = blocks.peek(data or read_bytes(name), 64)
        wanted = data if begins_well(head) else iter([head])
        return spool(wanted, f"a copy of {shown(name)}", work_dir or default_work_dir())
