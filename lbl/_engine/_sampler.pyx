"""Draws from an alias table."""

cimport cython

from lbl._engine._random cimport GOLDEN, mix

import numpy as np

cdef extern from * nogil:
    void __builtin_prefetch(const void*)

cdef enum:
    AHEAD = 32  # draws


cdef inline uint64_t spot(uint64_t state, uint64_t size) noexcept nogil:
    """A random number below `size` with a 32-bit fraction: the bucket, and the coin."""
    cdef uint64_t u = mix(state)
    return (u >> 32) * size + (((u & 0xFFFFFFFFU) * size) >> 32)


@cython.final
cdef class NoiseSampler(Arena):
    def __init__(self, table, uint64_t seed=0):
        self.table = <const uint32_t*>self.borrow(table, "uint32")
        self.size = len(table)
        self.state = mix(seed)

    cdef void draw(self, uint32_t* words, int count) noexcept nogil:
        cdef uint64_t place, state = self.state
        cdef uint32_t bucket, alias
        cdef int i
        for i in range(count):
            state += GOLDEN
            __builtin_prefetch(self.table + 2 * (spot(state + AHEAD * GOLDEN, self.size) >> 32))
            place = spot(state, self.size)
            bucket = place >> 32
            alias = self.table[2 * <size_t>bucket + 1]
            words[i] = alias ^ (
                (alias ^ bucket) & -<uint32_t>(<uint32_t>place < self.table[2 * <size_t>bucket]))
        self.state = state

    def sample(self, int count):
        words = np.empty(count, np.uint32)
        self.draw(<uint32_t*>self.borrow(words, "uint32"), count)
        return words
