"""One named input, which may be a URL, standard input or compressed."""

from __future__ import annotations

import os
import sys
import tempfile
from typing import IO

from lbl._base.errors import DataError, file_errors
from lbl._base.system import default_work_dir
from lbl._io import blocks
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import is_url, local_path, shown


def read_bytes(name: str) -> blocks.Blocks:
    """Decompressed, if need be."""
    if name == "-":
        data = blocks.from_file("standard input", sys.stdin.buffer)
    else:
        data = blocks.from_url(name) if is_url(name) else blocks.from_path(local_path(name))
    head, data = blocks.peek(data, 16)
    try:
        yield from decompress(kind, data) if (kind := compression_of(head)) else data
    except blocks.Damaged as damage:
        raise DataError(f"{shown(name)}: {damage}") from damage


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


def open_seekable(name: str) -> IO[bytes]:
    """The file itself, or for a stream or a compressed file a temporary copy."""
    with file_errors(f"cannot read {shown(name)}"):
        if name != "-" and not is_url(name) and os.path.isfile(path := local_path(name)):
            file = open(path, "rb")  # noqa: SIM115
            if not compression_of(file.peek(16)):
                return file
            file.close()
        return spool(read_bytes(name), f"a copy of {shown(name)}", default_work_dir())
