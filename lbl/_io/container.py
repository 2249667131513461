"""An npz archive that ends with a checksum of all its bytes, and is written and read in blocks."""

from __future__ import annotations

import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO

import numpy as np
from numpy.lib import format as npy

from lbl._base.arrays import Array
from lbl._base.pool import POOL
from lbl._base.threads import Crew, Task
from lbl._io import zip_format
from lbl._io.blocks import Buffer, from_file

_BLOCK = 4 << 20  # bytes
_LEAST_FOR_THREAD = 1 << 18  # bytes; fewer are hashed on the writing thread
_LONGEST_COMMENT = 1 << 16  # bytes, in a zip archive
_LABEL = b"sha256:"
_DIGEST = 64  # hexadecimal digits of SHA-256, at the end of the archive's comment


def _blocks_of(array: Array) -> Iterator[Array]:
    row_size = max(array[:1].nbytes, 1)
    n_rows = max(_BLOCK // row_size, 1)
    return (array[at : at + n_rows] for at in range(0, len(array), n_rows))


class _Signing(io.RawIOBase):
    """Passes bytes on to a file and hashes them, but holds back the last few, where `sign` writes
    the digest. With a spare thread, one call's bytes may still be in use until the next call."""

    def __init__(self, file: IO[bytes], threads: int) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._held = b""
        self._crew = Crew(1) if threads > 1 else None
        self._hashing: Task[None] | None = None

    def _pass_on(self, data: bytes | memoryview) -> None:
        if self._hashing:
            self._hashing.result()
        if self._crew and len(data) >= _LEAST_FOR_THREAD:
            self._hashing = self._crew.submit(functools.partial(self._hash.update, data))
        else:
            self._hash.update(data)
        self._file.write(data)  # on this thread, where Ctrl-C can end a stalled write

    def write(self, data: Buffer) -> int:
        if len(data) < _DIGEST:
            rest = self._held + data
        else:
            self._pass_on(self._held)
            rest = data
        self._pass_on(memoryview(rest)[:-_DIGEST])
        self._held = bytes(rest[-_DIGEST:])
        return len(data)

    def sign(self) -> None:
        self._pass_on(b"")  # waits for the hashing
        self._file.write(self._hash.hexdigest().encode())


def _bytes_of(block: Array) -> memoryview:
    little_endian = np.ascontiguousarray(block, block.dtype.newbyteorder("<"))
    return little_endian.reshape(-1).view(np.uint8).data


@POOL.run()
def write_arrays(file: IO[bytes], arrays: Mapping[str, Array], threads: int = 1) -> None:
    """Writes the arrays to the file as a little-endian npz archive that ends with its checksum."""
    signing = _Signing(file, threads)
    with zipfile.ZipFile(signing, "w") as archive:
        archive.comment = _LABEL + b"0" * _DIGEST
        for key, array in arrays.items():
            dtype = array.dtype.newbyteorder("<")
            header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, header)
                for block in _blocks_of(array):
                    member.write(_bytes_of(block))
    signing.sign()


def _tail(file: IO[bytes], size: int) -> bytes:
    end = file.seek(0, os.SEEK_END)
    file.seek(max(end - size, 0))
    return file.read()


def has_checksum(file: IO[bytes]) -> bool:
    """Returns whether the archive's comment announces a checksum."""
    return _LABEL in _tail(file, _LONGEST_COMMENT)


def is_cut_in_checksum(file: IO[bytes]) -> bool:
    """Returns whether the archive's comment is shorter than its end record says."""
    tail = _tail(file, zip_format.END_RECORD_SIZE + len(_LABEL) + _DIGEST)
    record_at = tail.rfind(zip_format.END_MAGIC)
    if record_at < 0:
        return False
    comment_at = record_at + zip_format.END_RECORD_SIZE
    stated_length = tail[comment_at - zip_format.COMMENT_LENGTH_SIZE : comment_at]
    return int.from_bytes(stated_length, "little") > len(tail[comment_at:])


def is_intact(file: IO[bytes]) -> bool:
    """Returns whether the file ends with the checksum of all its other bytes."""
    size = file.seek(0, os.SEEK_END)
    digest = hashlib.sha256()
    file.seek(0)
    for block in from_file("the model", file, max(size - _DIGEST, 0)):
        digest.update(block)
    return file.read() == digest.hexdigest().encode()


def read_array(archive: zipfile.ZipFile, key: str, into: Array | None = None) -> Array:
    """Returns the archive's array of numbers that is called `key`. If an array is given as `into`,
    the numbers are read into that one, which must have the right shape."""
    with archive.open(f"{key}.npy") as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.kind not in "fiu" or (into is not None and into.shape != shape):
            raise ValueError(f"{key} has the wrong type or shape")
        array = np.empty(shape, dtype.newbyteorder("=")) if into is None else into
        for block in _blocks_of(array):
            data = member.read(block.size * dtype.itemsize)
            block[...] = np.frombuffer(data, dtype).reshape(block.shape)
    return array
