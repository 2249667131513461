"""Finds the documents that are copies of each other, or nearly so.

A document's sketch under one hash function is the sum of the lowest few hashes of its runs of four
words. Two documents that share a part J of their runs have equal sketches with a chance of about
J to the power LOWEST, and they get several tries.
"""

from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t

from lbl._tokens._sentinels cimport END_DOCUMENT, END_RECORD

cdef enum:
    TRIES = 6
    LOWEST = 4
    BITS_PER_WORD = 16  # so that a word leaves a run's 64 bits after four more

N_SKETCHES = TRIES
cdef uint64_t[TRIES] MULTIPLIERS = [
    0x9E3779B97F4A7C15ULL, 0xBF58476D1CE4E5B9ULL, 0x94D049BB133111EBULL,
    0xD6E8FEB86659FD93ULL, 0xC2B2AE3D27D4EB4FULL, 0xFF51AFD7ED558CCDULL,
]


cdef inline void keep_if_low(uint64_t* lowest, uint64_t value) noexcept nogil:
    """`lowest` is in rising order, and has no value twice."""
    cdef int i
    if value >= lowest[LOWEST - 1]:
        return
    for i in range(LOWEST):
        if value == lowest[i]:
            return
        if value < lowest[i]:
            value, lowest[i] = lowest[i], value


cdef class Sketcher:
    """Takes the ids of whole documents, in any pieces, and fills a row of `sketches` for each. The
    row of a document without words stays as it is."""

    cdef uint64_t[:, ::1] sketches
    cdef Py_ssize_t document
    cdef uint64_t run
    cdef uint64_t lowest[TRIES][LOWEST]

    def __init__(self, uint64_t[:, ::1] sketches):
        self.sketches = sketches
        self._begin_document()

    def feed(self, const uint32_t[::1] ids):
        cdef Py_ssize_t at
        cdef uint64_t mixed
        cdef int each
        with nogil:
            for at in range(ids.shape[0]):
                if ids[at] == END_DOCUMENT:
                    self._end_document()
                elif ids[at] < END_RECORD:
                    self.run = (self.run << BITS_PER_WORD) + (ids[at] + 1ULL) * MULTIPLIERS[0]
                    mixed = self.run ^ (self.run >> 32)
                    for each in range(TRIES):
                        keep_if_low(self.lowest[each], mixed * MULTIPLIERS[each])

    cdef void _begin_document(self) noexcept nogil:
        cdef int each, i
        self.run = 0
        for each in range(TRIES):
            for i in range(LOWEST):
                self.lowest[each][i] = UINT64_MAX

    cdef void _end_document(self) noexcept nogil:
        cdef int each, i
        if self.lowest[0][0] != UINT64_MAX:
            for each in range(TRIES):
                for i in range(LOWEST):
                    self.sketches[self.document, each] += self.lowest[each][i]
        self.document += 1
        self._begin_document()


cdef inline int64_t first_of(int64_t* firsts, int64_t member) noexcept nogil:
    while firsts[member] != member:
        firsts[member] = firsts[firsts[member]]
        member = firsts[member]
    return member


def unite(int64_t[::1] firsts, const int64_t[::1] partners):
    """`firsts` has the first member of each document's family. This joins each document's family
    with its partner's."""
    cdef int64_t member, one, other
    with nogil:
        for member in range(firsts.shape[0]):
            one = first_of(&firsts[0], member)
            other = first_of(&firsts[0], partners[member])
            firsts[max(one, other)] = min(one, other)
        for member in range(firsts.shape[0]):
            firsts[member] = firsts[firsts[member]]
