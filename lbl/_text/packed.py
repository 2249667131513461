"""A column of strings in one array, which reaches the scanner without a Python object for each."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from lbl._base.arrays import Bytes, Counts, Ids
from lbl._text._cells import Cells, suiting

CELL_END = b"\xff"  # never part of UTF-8


class Packed(Sequence[bytes]):
    """Cell i is the UTF-8 from `starts[i]` on. It is followed by CELL_END, and then by the next."""

    def __init__(self, data: Bytes, starts: Counts) -> None:
        self._data = data
        self._starts = starts

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, cell: int) -> bytes: ...
    @overload
    def __getitem__(self, cell: slice) -> Packed: ...
    def __getitem__(self, cell: int | slice) -> bytes | Packed:
        if isinstance(cell, slice):
            start, stop, _ = cell.indices(len(self))
            return Packed(self._data, self._starts[start : stop + 1])
        cell = range(len(self))[cell]
        return self._data[self._starts[cell] : self._starts[cell + 1] - 1].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.with_ends.tobytes().split(CELL_END)[:-1])

    @property
    def with_ends(self) -> memoryview:
        """All cells, each followed by CELL_END."""
        return self._data[self._starts[0] : self._starts[-1]].data

    def beginning_with(self, beginnings: tuple[str, ...]) -> list[int]:
        """Returns the numbers of the cells that begin so."""
        return list(suiting(self._data, self._starts, _byte_table(beginnings)))


@functools.cache
def _byte_table(beginnings: tuple[str, ...]) -> Ids:
    """Bit n of `table[i, byte]` says that beginning n allows this byte in place i."""
    table = np.zeros((max(2, *map(len, beginnings)), 256), np.uint32)
    for number, beginning in enumerate(map(str.encode, beginnings)):
        table[np.arange(len(beginning)), list(beginning)] |= np.uint32(1 << number)
        table[len(beginning) :] |= np.uint32(1 << number)
    return table


def unpacked(column: Sequence[object]) -> Sequence[object]:
    """Returns a `Packed` column as strings, and any other as it is."""
    return list(map(bytes.decode, column)) if isinstance(column, Packed) else column


def columns_of(cells: Cells) -> tuple[Counts, list[Packed]]:
    """Returns the line of each row, and the columns."""
    lines, columns = cells.arrays()
    return lines, [Packed(data, starts) for data, starts in columns]
