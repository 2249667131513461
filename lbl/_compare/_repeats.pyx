"""Weighs each use of a word by how often the word comes in the same stretch of text."""

from libc.stdint cimport uint16_t, uint32_t

from lbl._tokens._sentinels cimport END_RECORD

import numpy as np


def use_weights(const uint32_t[::1] ids, const float[::1] by_count, uint16_t[::1] tallies):
    """Cuts `ids` into stretches as long as `by_count`, and returns a weight for each id:
    `by_count[n - 1]`, if its stretch has it n times. `tallies` is scratch space, with a zero for
    each word."""
    result = np.zeros(ids.shape[0], np.float32)
    cdef float[::1] weights = result
    cdef Py_ssize_t at, stop
    cdef Py_ssize_t start = 0
    with nogil:
        while start < ids.shape[0]:
            stop = min(start + by_count.shape[0], ids.shape[0])
            for at in range(start, stop):
                if ids[at] < END_RECORD:
                    tallies[ids[at]] += 1
            for at in range(start, stop):
                if ids[at] < END_RECORD:
                    weights[at] = by_count[tallies[ids[at]] - 1]
            for at in range(start, stop):
                if ids[at] < END_RECORD:
                    tallies[ids[at]] = 0
            start = stop
    return result
