cimport cython
from libc.stdint cimport int64_t, uint32_t

from lbl._engine._chunk cimport Chunk, Segment
from lbl._engine._kernels cimport Workspace
from lbl._engine._replica cimport ChosenRows, FirstRows


cdef struct Slots:
    # One segment's places in the span. Its windows begin at `first`, and those from `start` to
    # `stop` are inside the record.
    int first, start, centre, centres, stop
    float* document


@cython.final
cdef class Span:
    cdef Workspace space
    cdef FirstRows context, target, positions
    cdef ChosenRows documents
    cdef bint tied, has_documents, predicts_word, learns_positions
    cdef int left, right
    cdef Segment* segments
    cdef Segment* upcoming  # the next block's, whose rows are on their way
    cdef Slots* slots
    cdef int n_segments, n_upcoming, run
    cdef float** context_rows
    cdef float** target_rows

    cdef void load(self, Chunk chunk) noexcept nogil
    cdef void load_busiest(self) noexcept nogil
    cdef void merge_busiest(self) noexcept nogil
    cdef int next_block(self, Chunk chunk) noexcept nogil
    cdef void _send_for_upcoming(self, Chunk chunk) noexcept nogil
