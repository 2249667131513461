cimport cython
from libc.stdint cimport int64_t, uint32_t

from lbl._engine._kernels cimport Matrix, Workspace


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

    cdef inline void rows(self, const uint32_t* words, int n, float** rows) noexcept nogil:
        cdef Matrix matrix = Matrix(self.shared, self.local, self.count)
        self.space.kernels.find_rows(&self.space.layout, &matrix, rows, words, n)

    cdef inline void prefetch(self, const uint32_t* words, int n) noexcept nogil:
        """Have the kernels fetch these rows while they work."""
        cdef Matrix matrix = Matrix(self.shared, self.local, self.count)
        self.space.kernels.send_for_rows(&self.space.layout, &matrix, words, n)


@cython.final
cdef class ChosenRows(Replica):
    cdef int64_t* indices

    cdef void load(self, int64_t index) noexcept nogil
    cdef void merge(self) noexcept nogil
    cdef float* row(self, int64_t index) noexcept nogil
