"""Adds up the contexts in which words occur."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int64_t, uint16_t, uint32_t, uint64_t

from lbl._base._arena cimport Arena
from lbl._base._prefetch cimport prefetch
from lbl._engine._kernels cimport Kernels, kernels_for
from lbl._engine._random cimport GOLDEN
from lbl._tokens._sentinels cimport END_RECORD

import numpy as np

cdef enum:
    PART = 12  # words. A window is the centre's part of the text, and one on either side
    AHEAD = 2  # parts whose rows are on their way
    RING = 8  # parts that are remembered

REACH = 2 * PART
WORD = np.dtype([("slot", "u4"), ("keep", "u2"), ("in_windows", "u2")])


cdef struct Word:
    uint32_t slot  # its row of the sums, if they have so many
    uint16_t keep  # an occurrence counts if a 16-bit coin is at most this
    uint16_t in_windows


cdef struct Part:
    int64_t start
    int length, n_centres, n_rows
    int centres[PART + 1]
    const int8_t* rows[PART + 1]  # of the words that count in windows
    int16_t* total  # of those


cdef inline void send_for(const void* row, size_t size) noexcept nogil:
    cdef size_t at = 0
    while at < size:
        prefetch(<const char*>row + at)
        at += 64


@cython.final
cdef class ContextAdder(Arena):
    """One thread's. `table` has a row of bytes for each word, which ends with zeros and then a 1,
    so that a sum counts its own terms. All the centres of a part share their window's sum."""

    cdef const Kernels* kernels
    cdef const int8_t* table
    cdef const int8_t* nobody
    cdef const Word* words
    cdef const uint32_t* ids
    cdef const float* weights
    cdef float* windows
    cdef float* neighbours
    cdef uint32_t n_windows, n_neighbours
    cdef size_t width
    cdef Part parts[RING]

    def __init__(self, instruction_set, table, words, windows, neighbours):
        self.kernels = kernels_for(instruction_set)
        self.table, self.width = <const int8_t*>self.borrow(table, "int8"), table.shape[1]
        self.words = <const Word*>self.borrow(words.view(np.uint32), "uint32")
        self.windows, self.n_windows = <float*>self.borrow(windows, "float32"), len(windows)
        self.neighbours = <float*>self.borrow(neighbours, "float32")
        self.n_neighbours = len(neighbours)
        self.nobody = <const int8_t*>self.zeros(self.width, sizeof(int16_t))
        cdef int16_t* totals = <int16_t*>self.zeros(RING * self.width, sizeof(int16_t))
        cdef int i
        for i in range(RING):
            self.parts[i].total = totals + i * self.width

    def add(
        self, const uint32_t[::1] ids, int64_t start, int64_t stop, uint64_t place,
        const float[::1] weights=None,
    ):
        """For the centres from `start` to `stop`; the ids around them only serve as context.
        `place` is that of the first id in the whole text, and decides the coins. `weights` has
        one for each id; without it, all centres weigh 1."""
        cdef int64_t at = 0, number = RING, left = AHEAD + 2
        cdef Part* part
        cdef int i
        self.ids = &ids[0]
        self.weights = NULL if weights is None else &weights[0]
        with nogil:
            for i in range(RING):
                self.parts[i].length = self.parts[i].n_centres = self.parts[i].n_rows = 0
            while left:
                part = self.parts + (number + AHEAD) % RING
                at = self._open(part, at, ids.shape[0], start, stop, place)
                left -= not part.length
                self._send_for_rows(part)
                part = self.parts + number % RING
                self.kernels.sum_bytes(part.total, part.rows, part.n_rows, self.width)
                self._add_centres(
                    self.parts + (number - 2) % RING, self.parts + (number - 1) % RING, part)
                number += 1

    cdef inline int64_t _open(
        self, Part* part, int64_t at, int64_t end, int64_t start, int64_t stop, uint64_t place
    ) noexcept nogil:
        """Returns where the next part may start. None crosses a record's end."""
        cdef const uint32_t* ids = self.ids
        cdef const Word* words = self.words
        cdef const int8_t* table = self.table
        cdef size_t width = self.width
        cdef uint32_t n_windows = self.n_windows
        cdef int i = 0, n_rows = 0, n_centres = 0
        cdef Word word
        while at < end and ids[at] >= END_RECORD:
            at += 1
        part.start = at
        while i < PART and at < end and ids[at] < END_RECORD:
            prefetch(words + ids[min(at + 4 * PART, end - 1)])
            word, part.rows[n_rows], part.centres[n_centres] = words[ids[at]], table + ids[at] * width, i
            n_rows += word.in_windows
            n_centres += ((place + at) * GOLDEN >> 48 <= word.keep) & (word.slot < n_windows) & (
                <uint64_t>(at - start) < <uint64_t>(stop - start))
            i, at = i + 1, at + 1
        part.length, part.n_rows, part.n_centres = i, n_rows, n_centres
        return at

    cdef inline void _send_for_rows(self, const Part* part) noexcept nogil:
        cdef uint32_t slot
        cdef int i
        for i in range(part.n_rows):
            send_for(part.rows[i], self.width)
            prefetch(part.rows[i] + self.width - 1)  # these rows straddle cache lines
        for i in range(part.n_centres):
            slot = self.words[self.ids[part.start + part.centres[i]]].slot
            send_for(self.windows + slot * self.width, self.width * sizeof(float))
            if slot < self.n_neighbours:
                send_for(self.neighbours + slot * self.width, self.width * sizeof(float))

    cdef inline void _add_centres(
        self, const Part* before, const Part* part, const Part* after
    ) noexcept nogil:
        cdef const uint32_t* ids = self.ids
        cdef const int16_t* left = <const int16_t*>self.nobody
        cdef const int16_t* right = left
        cdef int64_t at, near, first = part.start, last = part.start + part.length
        cdef size_t width = self.width
        cdef int i, same
        cdef float weight
        cdef Word word
        if before.length and before.start + before.length == first:
            first, left = before.start, before.total
        if after.length and after.start == last:
            last, right = last + after.length, after.total
        for i in range(part.n_centres):
            at, same = part.start + part.centres[i], 0
            word = self.words[ids[at]]
            weight = self.weights[at] if self.weights else 1
            # A word is no part of its own window, even where it comes again.
            for near in range(first, last):
                same += ids[near] == ids[at]
            self.kernels.add_window(
                self.windows + word.slot * width, left, part.total, right,
                self.table + ids[at] * width, same * word.in_windows, weight, width)
            if word.slot < self.n_neighbours:
                self.kernels.add_pair(
                    self.neighbours + word.slot * width,
                    self.table + ids[at - 1] * width if at > first else self.nobody,
                    self.table + ids[at + 1] * width if at + 1 < last else self.nobody,
                    weight, width)
