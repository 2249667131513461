"""Takes the values out of Arrow's arrays, by quicker ways than `to_pylist` where there are any.

pyarrow is optional, so each function is given the module, as `arrow`.
"""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from lbl._base.arrays import Array, Bytes
from lbl._text import frames
from lbl._text._bytes import utf8_length
from lbl._text._cells import with_ends
from lbl._text.faults import Broken
from lbl._text.packed import Packed, unpacked

ArrowArray = Any  # pyarrow has no types

_UUID_BYTES = 16


def _are_between_characters(text: Bytes, offsets: Array) -> bool:
    """Whether each offset is at the start of a character, or at the text's end."""
    if not len(text):
        return True
    first_bytes = text.take(offsets[offsets < len(text)])
    return not (first_bytes >> 6 == 0b10).any()  # the later bytes of a character are 10xxxxxx


def _packed(arrow: ModuleType, strings: ArrowArray) -> Packed:
    if strings.type not in (arrow.string(), arrow.large_string()):
        strings = strings.cast(arrow.large_string())
    _, offset_buffer, text_buffer = strings.buffers()
    offset_type = np.int32 if strings.type == arrow.string() else np.int64
    # The array may be a slice of one that shares its buffers.
    own = slice(strings.offset, strings.offset + len(strings) + 1)
    offsets: Array = np.frombuffer(offset_buffer, offset_type)[own]
    text = np.frombuffer(text_buffer or b"", np.uint8)
    start = offsets[0]
    stop = offsets[-1]
    if utf8_length(text[start:stop]) < stop - start or not _are_between_characters(text, offsets):
        raise Broken("a string is not UTF-8, so the file is damaged")
    return Packed(*with_ends(text, offsets))


def _lists(arrow: ModuleType, column: ArrowArray) -> list[list[object]]:
    """Returns a list for each row, which is empty for a missing one."""
    items = iter(unpacked(values_of(arrow, column.flatten())))
    lengths = column.value_lengths().to_pylist()
    return [list(itertools.islice(items, length or 0)) for length in lengths]


def values_of(arrow: ModuleType, column: ArrowArray, is_time: bool = False) -> Sequence[object]:
    """Returns a column's values: `Packed` if they are all strings or integers, and otherwise as
    Python's own objects. If it `is_time`, timestamps become strings, in UTC if they have a zone."""
    types = arrow.types
    kind = column.type
    if types.is_dictionary(kind):
        return values_of(arrow, column.dictionary_decode(), is_time)
    if hasattr(kind, "value_field") and not types.is_map(kind):  # any of Arrow's kinds of list
        return _lists(arrow, column)
    if types.is_nested(kind):
        raise Broken(f"a field holds {kind}, and not text or tokens")
    if is_time and types.is_timestamp(kind):
        zone = "UTC" if kind.tz else None
        column = column.cast(arrow.timestamp(kind.unit, zone)).cast(arrow.string())
    elif kind == arrow.binary(_UUID_BYTES):
        return [None if value is None else uuid.UUID(bytes=value) for value in column.to_pylist()]
    elif types.is_integer(kind) or "binary" in str(kind):
        with suppress(arrow.ArrowInvalid):  # bytes that are no text may still be ids
            column = column.cast(arrow.large_string())
    if "string" in str(column.type) and not column.null_count:
        return _packed(arrow, column)
    return frames.values_of(column)
