"""Passes over a list of tokens, kept as UTF-8 with a line feed after each."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

from lbl._tokens._table cimport hash_of

import numpy as np


cdef struct Ranked:
    int64_t count
    uint64_t head  # the token's first bytes, which nearly always settle its order
    const uint8_t* text
    unsigned int size  # with the line feed, which sorts before every byte of a token
    unsigned int number


cdef int by_rank(const void* first, const void* second) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>first
    cdef const Ranked* b = <const Ranked*>second
    if a.count != b.count:
        return -1 if a.count > b.count else 1
    if a.head != b.head:
        return -1 if a.head < b.head else 1
    return memcmp(a.text, b.text, min(a.size, b.size))


def rank(const uint8_t[::1] lines, const int64_t[::1] counts):
    """The one order of every vocabulary: most frequent first, then by spelling. Returns the lines
    in that order, and the number that each had before."""
    cdef char[::1] room = bytearray((counts.shape[0] + 1) * sizeof(Ranked))
    cdef Ranked* tokens = <Ranked*>&room[0]
    cdef uint8_t[::1] out = np.empty(lines.shape[0] + 1, np.uint8)
    cdef int64_t[::1] order = np.empty(counts.shape[0] + 1, np.int64)
    cdef Py_ssize_t at, i, start = 0, n = 0, used = 0
    with nogil:
        for at in range(lines.shape[0]):
            if lines[at] == b"\n" and n < counts.shape[0]:
                tokens[n] = Ranked(counts[n], 0, &lines[start], at + 1 - start, n)
                for i in range(min(at + 1 - start, <Py_ssize_t>8)):
                    tokens[n].head |= <uint64_t>lines[start + i] << (56 - 8 * i)
                start, n = at + 1, n + 1
        i = 1
        while i < n and by_rank(tokens + i - 1, tokens + i) < 0:  # as a saved corpus has them
            i += 1
        if i < n:
            qsort(tokens, n, sizeof(Ranked), by_rank)
        for i in range(n):
            memcpy(&out[used], tokens[i].text, tokens[i].size)
            used += tokens[i].size
            order[i] = tokens[i].number
    return out.base[:used], order.base[:n]


def select(const uint8_t[::1] lines, const uint8_t[::1] chosen):
    """The lines whose flag is set."""
    cdef uint8_t[::1] out = np.empty(lines.shape[0] + 1, np.uint8)  # untouched pages cost nothing
    cdef Py_ssize_t at, used = 0, n = 0, count = chosen.shape[0]
    cdef uint8_t byte
    cdef uint8_t* to = &out[0]
    if count and lines.shape[0]:
        with nogil:
            for at in range(lines.shape[0]):
                to[used] = byte = lines[at]
                used += chosen[n]
                n += byte == b"\n"
                if n == count:
                    break
    return out.base[:used]


def digest(const uint8_t[::1] lines, const int64_t[::1] counts):
    """A hash of the tokens and their counts, whatever their order. Checkpoints keep it."""
    cdef uint64_t total = 0
    cdef Py_ssize_t at, start = 0, n = 0
    with nogil:
        for at in range(lines.shape[0]):
            if lines[at] == b"\n" and n < counts.shape[0]:
                total += <uint64_t>counts[n] * hash_of(<const char*>&lines[start], at - start)
                start, n = at + 1, n + 1
    return total
