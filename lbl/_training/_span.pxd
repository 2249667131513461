cimport cython
from libc.stdint cimport int64_t, uint32_t

from lbl._training._chunk cimport Chunk, Segment, Strip
from lbl._training._kernels cimport Rule, Workspace
from lbl._training._replica cimport ChosenRows, FirstRows


cdef struct Slots:
    # One segment's places in the span. Its windows cover `first` to `document`, of which `start`
    # to `stop` are inside the record; the slot at `document` is for the document's vector.
    int first, start, centre, centres, stop, document


@cython.final
cdef class Span:
    cdef Workspace space
    cdef FirstRows context, target, positions
    cdef ChosenRows documents
    cdef bint tied, has_documents, predicts_word
    cdef int left, right
    cdef Segment* segments
    cdef Slots* slots
    cdef int n_segments
    cdef float** context_rows
    cdef float** target_rows
    cdef float* d_context
    cdef float* d_target
    cdef float* d_biases
    cdef float* d_positions

    cdef void load(self, Chunk chunk) noexcept nogil
    cdef void merge(self) noexcept nogil
    cdef int next_block(self, Chunk chunk, int run) noexcept nogil
    cdef void _clear(self, int start, int stop) noexcept nogil
    cdef void update_words(self, const Rule* context, const Rule* target) noexcept nogil
    cdef void update_documents(self, const Rule* rule) noexcept nogil
    cdef void update_positions(self, float rate) noexcept nogil
