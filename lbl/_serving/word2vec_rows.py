"""Parses the rows of a word2vec file, as text or in binary."""

from __future__ import annotations

import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, warn
from lbl._io.blocks import BlockFile

# For each row: its place in the file, as a message gives it; its key; and its vector.
Rows = Iterator[tuple[str, bytes, Floats]]

NUMBER = re.compile(rb"[+-]?\.?\d[\d.eE+-]*")
_SPARSE = re.compile(rb"\d+:[\d.eE+-]+")
_LONGEST_LINE = 1 << 24  # bytes
_LONGEST_KEY = 1 << 16
_KEY_BYTES_AT_ONCE = 256


def fields_of(line: bytes) -> list[bytes]:
    """Returns a line's key and then its numbers. A first tab ends the key, which may then hold
    spaces."""
    key, _, numbers = line.partition(b"\t")
    return [key, *numbers.split()] if numbers.strip() else line.split()


def refuse_sparse(place: str, fields: list[bytes]) -> None:
    """Raises `DataError` if the line at `place` has fields such as `17:0.5`."""
    if len(fields) > 1 and _SPARSE.fullmatch(fields[-1]):
        raise DataError(f"{place}: these are sparse index:value rows; write out all numbers")


def text_rows(file: IO[bytes], name: str, first_line: int, dim: int) -> Rows:
    """Yields the rows in the rest of a text file, whose next line has the number `first_line`."""
    lines = iter(functools.partial(file.readline, _LONGEST_LINE), b"")
    for number, line in enumerate(lines, first_line):
        fields = fields_of(line)
        if not fields:
            continue
        place = f"{name}, line {number}"
        if first_line > 1 and not line.endswith(b"\n"):
            warn(f"{place} has no line end, so its last number may be cut short")
        if len(fields) > dim + 1 and not NUMBER.fullmatch(fields[-dim - 1]):
            fields[:-dim] = [b" ".join(fields[:-dim])]  # a key with spaces, as GloVe has some
        elif len(fields) == dim and line[:1] in b" \t":
            fields.insert(0, b"")  # published files have an empty key, or one that is a space
        refuse_sparse(place, fields)
        if len(fields) != dim + 1:
            raise DataError(f"{place}: expected a word and {dim} numbers, not {len(fields) - 1}")
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields[1:], np.float32)
        except ValueError:
            raise DataError(f"{place}: one of its {dim} values is not a number") from None
        yield place, fields[0], vector


def binary_rows(file: io.BufferedReader[BlockFile], name: str, dim: int) -> Rows:
    """Yields the rows that follow the first line of a binary file. Each is a key, a space, `dim`
    raw floats, and in most files a line feed."""
    vector_bytes = 4 * dim
    for number in itertools.count(1):
        place = f"{name}, vector {number} (line {number + 1})"
        key = b""
        while ahead := file.peek(1)[:_KEY_BYTES_AT_ONCE]:
            space = ahead.find(b" ")
            key += file.read(len(ahead) if space < 0 else space + 1)
            if space >= 0 or len(key) >= _LONGEST_KEY:
                break
        if not key.strip() and not file.peek(1):
            return
        data = file.read(vector_bytes)
        if len(data) < vector_bytes or not key.endswith(b" "):
            raise DataError(f"{place}: the file is cut off or damaged")
        key = key[:-1].removeprefix(b"\n")
        if b"\n" in key:
            raise DataError(f"{place}: the file is damaged, or the key before this one has a space")
        yield place, key, np.frombuffer(data, "<f4")
