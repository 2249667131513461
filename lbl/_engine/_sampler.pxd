cimport cython
from libc.stdint cimport uint32_t, uint64_t

from lbl._base._arena cimport Arena


@cython.final
cdef class NoiseSampler(Arena):
    cdef const uint32_t* table
    cdef uint64_t size, state

    cdef void draw(self, uint32_t* words, int count) noexcept nogil
