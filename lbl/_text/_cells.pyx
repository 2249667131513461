"""Columns of cells: each is one array of UTF-8, with the byte 0xFF after every cell."""

cimport cython
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import numpy as np

cdef enum:
    SLACK = 32  # bytes past a column's end that may be written
    USUAL_ROW = 16  # bytes; shorter rows make the lists of rows grow


cdef void* address(array):
    return <void*><size_t>array.ctypes.data


@cython.final
cdef class Cells:
    """Has room for all the cells of `size` bytes of text, in each column."""

    def __cinit__(self, int n_columns, int64_t size):
        self.columns = <Column*>calloc(n_columns + 1, sizeof(Column))
        if not self.columns:
            raise MemoryError
        self.n_columns = n_columns
        self._unwanted = np.empty(size + SLACK, np.uint8)
        self.unwanted = <uint8_t*>address(self._unwanted)
        self._data = [np.empty(size + SLACK, np.uint8) for _ in range(n_columns)]
        self._starts = [np.zeros(1, np.int64) for _ in range(n_columns)]
        self._lines = np.zeros(0, np.int64)
        for number in range(n_columns):
            self.columns[number].data = <uint8_t*>address(self._data[number])
        self.room = size // USUAL_ROW // 2
        self._grow()

    def __dealloc__(self):
        free(self.columns)

    cdef int _grow(self) except -1:
        self.room = 2 * self.room + 1
        for number in range(self.n_columns):
            starts = np.empty(self.room + 1, np.int64)
            starts[: self.n_rows + 1] = self._starts[number][: self.n_rows + 1]
            self._starts[number] = starts
            self.columns[number].starts = <int64_t*>address(starts)
        lines = np.empty(self.room, np.int64)
        lines[: self.n_rows] = self._lines[: self.n_rows]
        self._lines = lines
        self.lines = <int64_t*>address(lines)
        return 0

    cdef int make_room(self) except -1 nogil:
        """For one more row."""
        if self.n_rows == self.room:
            with gil:
                self._grow()
        return 0

    def arrays(self):
        """Returns the rows' lines, and for each column its bytes and its cells' starts."""
        starts = [own[: self.n_rows + 1] for own in self._starts]
        return self._lines[: self.n_rows], list(zip(self._data, starts))


ctypedef fused Offset:
    int
    int64_t


def with_ends(const uint8_t[::1] data, const Offset[::1] offsets):
    """Returns the bytes and the starts of a column, from Arrow's layout of strings."""
    cdef int64_t cell, size, count = offsets.shape[0] - 1
    packed = np.empty(offsets[count] - offsets[0] + count, np.uint8)
    starts = np.zeros(count + 1, np.int64)
    cdef uint8_t* out = <uint8_t*>address(packed)
    cdef int64_t* at = <int64_t*>address(starts)
    with nogil:
        for cell in range(count):
            size = offsets[cell + 1] - offsets[cell]
            if size:
                memcpy(out + at[cell], &data[offsets[cell]], size)
            out[at[cell] + size] = CELL_END
            at[cell + 1] = at[cell] + size + 1
    return packed, starts


def suiting(const uint8_t[::1] data, const int64_t[::1] starts, const uint32_t[:, ::1] suits):
    """Returns the numbers of the cells for which some bit is set in `suits[i, byte i]`, for each of
    the first bytes that the cell has."""
    cdef int64_t cell, at, count = 0
    cdef uint32_t bits
    cdef int64_t[::1] found = np.empty(starts.shape[0], np.int64)
    with nogil:
        for cell in range(starts.shape[0] - 1):
            bits = suits[0, data[starts[cell]]]
            if starts[cell + 1] - starts[cell] > 1:
                bits &= suits[1, data[starts[cell] + 1]]
            at = 2
            while bits and at < min(suits.shape[0], starts[cell + 1] - starts[cell]):
                bits &= suits[at, data[starts[cell] + at]]
                at += 1
            found[count] = cell
            count += bits != 0
    return found.base[:count]
