cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from lbl._base._arena cimport Arena


cdef struct Strip:
    # Places in `Chunk.words`. The centres that are left run from `start` to `stop`, and `record`
    # is the one that `start` was last in. Words beyond the centres only serve as context.
    int start, stop, end, record
    int64_t first_document, last_document


cdef struct Segment:
    # A run of neighbouring centres, and the record that they are in.
    int start, stop, record_start, record_stop
    int64_t document


@cython.final
cdef class Chunk(Arena):
    cdef const int64_t* extent_descriptors
    cdef const int64_t* extent_starts
    cdef const int64_t* extent_offsets
    cdef const int64_t* extent_documents
    cdef int64_t n_extents
    cdef const uint32_t* keep
    cdef uint32_t last_keep
    cdef int margin
    cdef bint subsamples, counts_documents
    cdef int64_t low, high, first_document
    cdef uint32_t* tokens
    cdef uint32_t* words
    cdef int* record_starts
    cdef int64_t* record_documents
    cdef Strip* strips
    cdef int n_words, n_records, n_strips, n_read

    cdef void confine(self, int64_t low, int64_t high, int64_t document) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef int add_strip(self, int64_t start, int64_t stop, uint64_t key) noexcept nogil
    cdef int _fill(self, int64_t extent, int64_t start, int64_t stop) noexcept nogil
    cdef int _subsample(self, const uint32_t* tokens, int count, uint64_t key) noexcept nogil
    cdef bint is_spent(self) noexcept nogil
    cdef int next_block(self, Segment* segments, int run) noexcept nogil
