from libc.stdint cimport uint64_t

from lbl._engine._kernels cimport Kernels, Layout, Rule, Workspace
from lbl._engine._nce cimport NceStep
from lbl._engine._span cimport Span


cdef class Builder:
    cdef Workspace space
    cdef const Kernels* kernels
    cdef Layout* layout
    cdef Span span
    cdef NceStep nce
    cdef Rule context_rule, document_rule
    cdef int left, right, n_taps, group_noise
    cdef float** positions  # for each tap, and then the document
    cdef float** d_positions
    cdef float* position_gradients
    cdef const float* position_shares
    cdef float position_rate
    cdef int position_sampling, turn
    cdef bint has_sampled
    cdef float** gradients  # of one segment's rows
    cdef uint64_t random

    cdef void forward(self) noexcept nogil
    cdef void backward(self) noexcept nogil
    cdef void step_positions(self) noexcept nogil
    cdef list pairs(self)

    cdef inline bint samples_positions(self) noexcept nogil:
        """Whether the next segment is one of those that the position weights learn from."""
        self.turn = self.turn + 1 if self.turn + 1 < self.position_sampling else 0
        if self.turn or not self.position_rate:
            return False
        self.has_sampled = True
        return True
