"""A column of strings in one array, which reaches the scanner without a Python object for each."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from lbl._base.arrays import Bytes, Counts, Ids
from lbl._text._cells import Cells, suiting

CELL_END = b"\xff"  # never part of UTF-8
_BYTE_VALUES = 256
_LEAST_PLACES = 2  # `suiting` looks up a cell's first two bytes whatever the beginnings are


class Packed(Sequence[bytes]):
    """Cell i is the UTF-8 in `data` from `starts[i]` on. CELL_END follows each cell, and the last
    of `starts` is the end of them all."""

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
        cell = range(len(self))[cell]  # which checks the number, and counts a negative one back
        return self._data[self._starts[cell] : self._starts[cell + 1] - 1].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.with_ends.tobytes().split(CELL_END)[:-1])

    @property
    def with_ends(self) -> memoryview:
        """All cells, each followed by CELL_END."""
        return self._data[self._starts[0] : self._starts[-1]].data

    def beginning_with(self, beginnings: tuple[str, ...]) -> list[int]:
        """Returns the numbers of the cells that begin with one of `beginnings`."""
        return list(suiting(self._data, self._starts, _byte_table(beginnings)))


@functools.cache
def _byte_table(beginnings: tuple[str, ...]) -> Ids:
    """Bit n of `table[i, byte]` says that beginning n allows this byte in place i."""
    n_places = max(_LEAST_PLACES, *map(len, beginnings))
    table = np.zeros((n_places, _BYTE_VALUES), np.uint32)
    for number, beginning in enumerate(map(str.encode, beginnings)):
        bit = np.uint32(1 << number)
        table[np.arange(len(beginning)), list(beginning)] |= bit
        table[len(beginning) :] |= bit  # any byte may follow
    return table


def unpacked(column: Sequence[object]) -> Sequence[object]:
    """Returns a `Packed` column as strings, and any other as it is."""
    return list(map(bytes.decode, column)) if isinstance(column, Packed) else column


def columns_of(cells: Cells) -> tuple[Counts, list[Packed]]:
    """Takes the cells that a splitter has found. Returns the line of each row, and the columns."""
    lines, columns = cells.arrays()
    return lines, [Packed(data, starts) for data, starts in columns]
