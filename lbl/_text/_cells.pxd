"""What the splitters of CSV and JSON share: columns of cells that grow without the GIL."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

cdef extern from * nogil:
    """
    #include <stdint.h>
    #include <string.h>
    typedef uint8_t lbl_bytes __attribute__((vector_size(16)));

    /* Copies the bytes before the first a, b, CR or LF, and returns how many they are. It may write
     * up to 16 bytes more. */
    static inline size_t lbl_copy_until(uint8_t *to, const uint8_t *from, size_t size, uint8_t a, uint8_t b) {
        size_t at = 0;
        for (; at + 16 <= size; at += 16) {
            lbl_bytes some;
            uint64_t found[2];
            memcpy(&some, from + at, 16);
            memcpy(to + at, &some, 16);
            some = (lbl_bytes)((some == a) | (some == b) | (some == 10) | (some == 13));
            memcpy(found, &some, 16);
            if (found[0]) return at + __builtin_ctzll(found[0]) / 8;
            if (found[1]) return at + 8 + __builtin_ctzll(found[1]) / 8;
        }
        for (; at < size && from[at] != a && from[at] != b && from[at] != 10 && from[at] != 13; at++) {
            to[at] = from[at];
        }
        return at;
    }
    """
    size_t copy_until "lbl_copy_until"(uint8_t*, const uint8_t*, size_t, uint8_t, uint8_t)

cdef enum:
    CELL_END = 0xFF  # never part of UTF-8
    LF = 10
    CR = 13


cdef struct Column:
    uint8_t* data
    int64_t* starts  # of each cell, and the place after the last


@cython.final
cdef class Cells:
    cdef Column* columns
    cdef int n_columns
    cdef uint8_t* unwanted  # room for a cell that nobody reads
    cdef int64_t* lines  # on which each row begins
    cdef int64_t n_rows, room
    cdef list _data, _starts
    cdef object _lines, _unwanted

    cdef int _grow(self) except -1
    cdef int make_room(self) except -1 nogil


cdef inline int64_t after_line_end(const uint8_t* text, int64_t at, int64_t size) noexcept nogil:
    """`at` is a CR, an LF, or the end."""
    if at + 1 < size and text[at] == CR and text[at + 1] == LF:
        return at + 2
    return min(at + 1, size)


cdef inline int64_t line_end(const uint8_t* text, int64_t at, int64_t size) noexcept nogil:
    while at < size and text[at] != LF and text[at] != CR:
        at += 1
    return at
