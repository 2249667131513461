from libc.stdint cimport uint64_t

from lbl._engine._kernels cimport Rule, Workspace
from lbl._engine._nce cimport NceStep
from lbl._engine._span cimport Span


cdef class Builder:
    cdef Workspace space
    cdef Span span
    cdef NceStep nce
    cdef Rule context_rule, document_rule
    cdef float position_rate
    cdef float* d_positions
    cdef int position_sampling, turn
    cdef const float* window
    cdef int* taps
    cdef uint64_t random

    cdef void forward(self) noexcept nogil
    cdef void backward(self) noexcept nogil
    cdef void step_positions(self) noexcept nogil
    cdef list pairs(self)

    cdef inline bint samples_positions(self) noexcept nogil:
        """Whether the next segment is one of those that the position weights learn from."""
        self.turn = self.turn + 1 if self.turn + 1 < self.position_sampling else 0
        return self.turn == 0 and self.position_rate != 0
