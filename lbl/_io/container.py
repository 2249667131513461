"""An npz archive that ends with a checksum of all its bytes, and is written and read in blocks."""

from __future__ import annotations

import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lbl._io.blocks import BLOCK, from_file

_LABEL = b"sha256:"
_DIGEST = 64  # hexadecimal digits of SHA-256, at the end of the archive's comment


def _blocks_of(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    step = max(1, BLOCK // max(array[:1].nbytes, 1))
    return (array[at : at + step] for at in range(0, len(array), step))


class _Signing(io.RawIOBase):
    """Passes bytes on, but for the last few, whose place the digest of the others takes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash, self._held = file, hashlib.sha256(), b""

    def write(self, data: Any) -> int:
        joined = self._held + data
        passed, self._held = memoryview(joined)[:-_DIGEST], joined[-_DIGEST:]
        self._hash.update(passed)
        self._file.write(passed)
        return len(data)

    def sign(self) -> None:
        self._file.write(self._hash.hexdigest().encode())


def write_arrays(file: IO[bytes], arrays: Mapping[str, NDArray[Any]]) -> None:
    signing = _Signing(file)
    with zipfile.ZipFile(signing, "w") as archive:
        archive.comment = _LABEL + b"0" * _DIGEST
        for key, array in arrays.items():
            dtype = array.dtype.newbyteorder("<")
            header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, header)
                for block in _blocks_of(array):
                    member.write(block.astype(dtype, copy=False).tobytes())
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
