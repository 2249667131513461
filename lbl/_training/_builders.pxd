from libc.stdint cimport uint64_t

from lbl._training._kernels cimport Workspace
from lbl._training._nce cimport NceStep
from lbl._training._span cimport Span


cdef class Builder:
    cdef Workspace space
    cdef Span span
    cdef NceStep nce
    cdef float* d_positions
    cdef const float* window
    cdef int* slots
    cdef int* taps
    cdef uint64_t random

    cdef void forward(self) noexcept nogil
    cdef void backward(self) noexcept nogil
