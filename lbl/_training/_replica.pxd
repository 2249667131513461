cimport cython
from libc.stdint cimport int64_t

from lbl._training._kernels cimport Workspace


cdef class Replica:
    cdef Workspace space
    cdef float* shared
    cdef float* local
    cdef float* base
    cdef int64_t count, stride


@cython.final
cdef class FirstRows(Replica):
    cdef void load(self) noexcept nogil
    cdef void merge(self) noexcept nogil

    cdef inline float* row(self, int64_t index) noexcept nogil:
        # Without a branch, which would be a coin's toss.
        cdef size_t own = <size_t>self.local, common = <size_t>self.shared
        return <float*>(common ^ ((common ^ own) & -<size_t>(index < self.count))) + index * self.stride


@cython.final
cdef class ChosenRows(Replica):
    cdef int64_t* indices

    cdef void load(self, int64_t index) noexcept nogil
    cdef void merge(self) noexcept nogil
    cdef float* row(self, int64_t index) noexcept nogil
