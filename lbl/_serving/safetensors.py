"""The safetensors format: the size of a JSON header, the header, and then the arrays' bytes."""

from __future__ import annotations

import json
import math
import mmap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Array
from lbl._base.errors import DataError
from lbl._base.options import integer

FileBytes = bytes | mmap.mmap
JsonObject = dict[str, Any]  # as a file has it, unchecked

_SIZE_BYTES = 8  # hold the size of the header
_ALIGNMENT = 64  # bytes, of the first array
_TYPES = {"I64": "<i8", "U32": "<u4", "F32": "<f4", "F16": "<f2", "U8": "|u1"}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}


class Layout(NamedTuple):
    """How one array is stored."""

    dtype: np.dtype[np.generic]
    shape: tuple[int, ...]


def header_bytes(metadata: Mapping[str, str], layouts: Mapping[str, Layout]) -> bytes:
    """Returns all that comes before the arrays, which must follow in the order of `layouts`."""
    header: dict[str, object] = {"__metadata__": metadata}
    start = 0
    for key, (dtype, shape) in layouts.items():
        stop = start + math.prod(shape) * dtype.itemsize
        header[key] = {
            "dtype": _TYPE_NAMES[dtype.str],
            "shape": shape,
            "data_offsets": [start, stop],
        }
        start = stop
    text = json.dumps(header, separators=(",", ":")).encode()
    padding = -(_SIZE_BYTES + len(text)) % _ALIGNMENT
    text += b" " * padding
    return len(text).to_bytes(_SIZE_BYTES, "little") + text


class TensorFile:
    """A file whose header has been parsed. A file that is cut off raises `DataError`, with its
    `name`. Other damage raises whichever built-in error it causes."""

    def __init__(self, data: FileBytes, name: str) -> None:
        self._data = data
        self._name = name
        self._arrays_start = _SIZE_BYTES + int.from_bytes(data[:_SIZE_BYTES], "little")
        if len(data) <= _SIZE_BYTES or len(data) < self._arrays_start:
            raise self._cut_off()
        self._entries: JsonObject = json.loads(data[_SIZE_BYTES : self._arrays_start])
        self.metadata: JsonObject = self._entries.pop("__metadata__", None) or {}

    def _cut_off(self) -> DataError:
        return DataError(f"{self._name} is cut off; copy it again")

    def arrays(self) -> dict[str, Array]:
        """Returns the arrays by name, as views of the file's bytes."""
        end = self._arrays_start + max(entry["data_offsets"][1] for entry in self._entries.values())
        if end > len(self._data):
            raise self._cut_off()
        if end != len(self._data):
            raise ValueError("other bytes follow its end")
        return {key: self._array(key, entry) for key, entry in self._entries.items()}

    def _array(self, key: str, entry: JsonObject) -> Array:
        check = integer(0)
        shape = [check(key, size) for size in entry["shape"]]
        start, stop = entry["data_offsets"]
        dtype = _TYPES[entry["dtype"]]
        offset = self._arrays_start + check(key, start)
        array = np.frombuffer(self._data, dtype, math.prod(shape), offset)
        if array.nbytes != stop - start or not array.flags.aligned:
            raise ValueError(f"{key} is out of place")
        return array.reshape(shape)
