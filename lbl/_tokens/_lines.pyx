"""Passes over a list of tokens, kept as UTF-8 with a line feed after each."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy, memset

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


cdef enum:
    DEALINGS = 4  # two by the count, and then by the first letters
    FEW = 64


cdef inline uint8_t pile_of(const Ranked* token, int dealings_left) noexcept nogil:
    if dealings_left == DEALINGS:
        return 255 - min(token.count >> 8, 255)
    if dealings_left == DEALINGS - 1:
        return 255 - (token.count & 255)
    return token.head >> (40 + 8 * dealings_left)


cdef void sort(Ranked* tokens, Py_ssize_t n, int dealings_left) noexcept nogil:
    """Deals the tokens into piles, in place, which leaves little to compare."""
    if n < FEW or not dealings_left:
        qsort(tokens, n, sizeof(Ranked), by_rank)
        return
    cdef Py_ssize_t starts[257]
    cdef Py_ssize_t filled[256]
    cdef Py_ssize_t i
    cdef int pile, other
    cdef bint is_of_largest_counts
    memset(starts, 0, sizeof(starts))
    for i in range(n):
        starts[pile_of(tokens + i, dealings_left) + 1] += 1
    for pile in range(256):
        filled[pile] = starts[pile]
        starts[pile + 1] += starts[pile]
    for pile in range(256):
        while filled[pile] < starts[pile + 1]:
            i = filled[pile]
            other = pile_of(tokens + i, dealings_left)
            tokens[i], tokens[filled[other]] = tokens[filled[other]], tokens[i]
            filled[other] += 1
        is_of_largest_counts = dealings_left == DEALINGS and pile == 0
        sort(tokens + starts[pile], starts[pile + 1] - starts[pile],
             0 if is_of_largest_counts else dealings_left - 1)


def rank(const uint8_t[::1] lines, const int64_t[::1] counts):
    """The one order of every vocabulary: most frequent first, then by spelling. Returns the lines
    in that order, and the number that each had before."""
    cdef uint8_t[::1] room = np.empty((counts.shape[0] + 1) * sizeof(Ranked), np.uint8)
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
            sort(tokens, n, DEALINGS)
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


def take(const uint8_t[::1] lines, const int64_t[::1] starts, const int64_t[::1] numbers):
    """The lines with these numbers, each of which may come once."""
    cdef uint8_t[::1] out = np.empty(lines.shape[0] + 1, np.uint8)
    cdef Py_ssize_t i, size, used = 0
    with nogil:
        for i in range(numbers.shape[0]):
            size = starts[numbers[i] + 1] - starts[numbers[i]]
            memcpy(&out[used], &lines[starts[numbers[i]]], size)
            used += size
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
