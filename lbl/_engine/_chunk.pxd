cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from lbl._base._arena cimport Arena


cdef struct Strip:
    # Places in `Chunk.words`. Its centres run from `start`, which is in this record, to `stop`.
    # Words beyond them only serve as context.
    int start, stop, record
    int64_t first_document, last_document


cdef struct Lane:
    # Where it has come to, and how many centres it has left.
    int strip, record, place, left
    bint has_jumped


cdef struct Segment:
    # Neighbouring centres, and the record that they are in. It `goes_on` from its lane's segment in
    # the last block, and `will_go_on` in the next.
    int start, stop, record_start, record_stop, lane
    bint goes_on, will_go_on
    int64_t document


@cython.final
cdef class Chunk(Arena):
    cdef const int64_t* extent_descriptors
    cdef const int64_t* extent_starts
    cdef const int64_t* extent_offsets
    cdef const int64_t* document_starts
    cdef int64_t n_extents, n_documents
    cdef const uint32_t* keep
    cdef uint32_t last_keep
    cdef int margin
    cdef bint subsamples
    cdef int64_t low, high, first_document
    cdef uint32_t* tokens
    cdef uint32_t* words
    cdef int* record_starts
    cdef int64_t* record_documents
    cdef Strip* strips
    cdef Lane* lanes
    cdef int n_words, n_records, n_strips, n_lanes, n_read

    cdef void confine(self, int64_t low, int64_t high, int64_t document) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef int add_strip(self, int64_t start, int64_t stop, uint64_t key) noexcept nogil
    cdef int _fill(self, int64_t start, int64_t stop) noexcept nogil
    cdef int _subsample(self, const uint32_t* tokens, int count, uint64_t key) noexcept nogil
    cdef void deal(self) noexcept nogil
    cdef int next_block(self, Segment* segments, int run) noexcept nogil
