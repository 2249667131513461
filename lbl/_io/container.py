"""An npz archive that ends with a checksum of all its bytes, and is written and read in blocks."""

from __future__ import annotations

import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lbl._base.pool import POOL
from lbl._base.threads import Crew, Task
from lbl._io.blocks import from_file

_BLOCK = 4 << 20  # bytes
_LEAST_FOR_THREAD = 1 << 18
_LABEL = b"sha256:"
_DIGEST = 64  # hexadecimal digits of SHA-256, at the end of the archive's comment


def _blocks_of(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    step = max(1, _BLOCK // max(array[:1].nbytes, 1))
    return (array[at : at + step] for at in range(0, len(array), step))


class _Signing(io.RawIOBase):
    """Passes bytes on, but for the last few, whose place the digest of the others takes. With a
    spare thread, it may still be hashing one call's bytes until the next."""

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

    def write(self, data: Any) -> int:
        rest = data
        if len(data) < _DIGEST:
            rest = self._held + data
        else:
            self._pass_on(self._held)
        self._pass_on(memoryview(rest)[:-_DIGEST])
        self._held = bytes(rest[-_DIGEST:])
        return len(data)

    def sign(self) -> None:
        self._pass_on(b"")
        self._file.write(self._hash.hexdigest().encode())


def _bytes_of(block: NDArray[Any]) -> memoryview:
    little_endian = np.ascontiguousarray(block, block.dtype.newbyteorder("<"))
    return little_endian.reshape(-1).view(np.uint8).data


@POOL.run()
def write_arrays(file: IO[bytes], arrays: Mapping[str, NDArray[Any]], threads: int = 1) -> None:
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
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read()


def has_checksum(file: IO[bytes]) -> bool:
    return _LABEL in _tail(file, 1 << 16)


def is_cut_in_checksum(file: IO[bytes]) -> bool:
    """The archive's last record, 22 bytes and the comment, says how long the comment is."""
    _, found, rest = _tail(file, 22 + len(_LABEL) + _DIGEST).rpartition(b"PK\x05\x06")
    return bool(found) and int.from_bytes(rest[16:18], "little") > len(rest[18:])


def is_intact(file: IO[bytes]) -> bool:
    size, digest = file.seek(0, os.SEEK_END), hashlib.sha256()
    file.seek(0)
    for block in from_file("the model", file, max(size - _DIGEST, 0)):
        digest.update(block)
    return file.read() == digest.hexdigest().encode()


def read_array(archive: zipfile.ZipFile, key: str, into: Any = None) -> NDArray[Any]:
    with archive.open(f"{key}.npy") as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.kind not in "fiu" or (into is not None and into.shape != shape):
            raise ValueError(f"{key} has the wrong type or shape")
        array: NDArray[Any] = np.empty(shape, dtype.newbyteorder("=")) if into is None else into
        for block in _blocks_of(array):
            data = member.read(block.size * dtype.itemsize)
            block[...] = np.frombuffer(data, dtype).reshape(block.shape)
    return array
