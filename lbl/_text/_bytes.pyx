"""Quick passes over blocks of bytes, which leave the GIL to other threads."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy


def utf8_length(const uint8_t[::1] data):
    """How many of the first bytes are valid UTF-8."""
    cdef Py_ssize_t at = 0, n = data.shape[0]
    cdef uint64_t bytes16[2]
    cdef int size = 1
    with nogil:
        while at < n and size:
            if at + 16 <= n:
                memcpy(bytes16, &data[at], 16)
                if not (bytes16[0] | bytes16[1]) & 0x8080808080808080ULL:
                    at += 16
                    continue
            size = character_size(&data[at], n - at)
            at += size
    return at


cdef inline int character_size(const uint8_t* at, Py_ssize_t left) noexcept nogil:
    """0 for a sequence that is cut off, overlong, a surrogate or beyond U+10FFFF."""
    cdef uint8_t first = at[0]
    cdef int i, size = 2 + (first >= 0xE0) + (first >= 0xF0)
    if first < 0x80:
        return 1
    if not 0xC2 <= first <= 0xF4 or left < size:
        return 0
    for i in range(1, size):
        if at[i] & 0xC0 != 0x80:
            return 0
    if (first == 0xE0 and at[1] < 0xA0) or (first == 0xED and at[1] > 0x9F):
        return 0
    if (first == 0xF0 and at[1] < 0x90) or (first == 0xF4 and at[1] > 0x8F):
        return 0
    return size


def count_line_ends(const uint8_t[::1] data, bint after_cr=False):
    """LF, CRLF and a lone CR each count once. `after_cr` says that a CR came just before."""
    cdef Py_ssize_t start = 1, i, n = data.shape[0]
    if not n:
        return 0
    cdef const uint8_t* text = &data[0]
    cdef int64_t ends = text[0] == 13 or (text[0] == 10 and not after_cr)
    cdef uint8_t few  # a narrow sum lets the compiler take a register of bytes at a time
    with nogil:
        while start < n:
            few = 0
            for i in range(start, min(start + 240, n)):
                few += (text[i] == 13) | ((text[i] == 10) & (text[i - 1] != 13))
            ends += few
            start += 240
    return ends
