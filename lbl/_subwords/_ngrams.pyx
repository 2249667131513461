"""Character n-grams, hashed as fastText hashes them."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t

import numpy as np


cdef Py_ssize_t hash_word(
    const uint8_t* word, Py_ssize_t size, int shortest, int longest, uint32_t* out
) noexcept nogil:
    """`word` has its `<` and `>`. Returns the number of n-grams, and writes them if `out` is set."""
    cdef Py_ssize_t start, at, found = 0
    cdef uint32_t hash
    cdef int n
    for start in range(size):
        if word[start] & 0xC0 == 0x80:
            continue
        hash, at, n = 2166136261U, start, 0
        while at < size and n < longest:
            while True:  # 32-bit FNV-1a, but with each byte's sign extended
                hash = (hash ^ <uint32_t><int8_t>word[at]) * 16777619U
                at += 1
                if at == size or word[at] & 0xC0 != 0x80:
                    break
            n += 1
            if n >= shortest and not (n == 1 and (start == 0 or at == size)):
                if out:
                    out[found] = hash
                found += 1
    return found


def hash_ngrams(const uint8_t[::1] lines, Py_ssize_t count, int shortest, int longest):
    """For so many lines of `<word>`: where each one's hashes start, and the hashes."""
    cdef int64_t[::1] starts = np.zeros(count + 1, np.int64)
    cdef uint32_t[::1] hashes
    cdef uint32_t* out = NULL
    cdef Py_ssize_t at, first, n
    for _ in range(2):  # count, then write
        first = n = 0
        with nogil:
            for at in range(lines.shape[0]):
                if lines[at] == b"\n" and n < count:
                    starts[n + 1] = starts[n] + hash_word(
                        &lines[first], at - first, shortest, longest,
                        out + starts[n] if out else NULL)
                    first, n = at + 1, n + 1
        if not out:
            hashes = np.empty(starts[count] + 1, np.uint32)
            out = &hashes[0]
    return starts.base, hashes.base[:starts[count]]


def add_up(const float[:, ::1] rows, const int64_t[::1] starts, const uint32_t[::1] buckets):
    """For each word, the sum of its buckets' rows."""
    cdef Py_ssize_t word, at, d, dim = rows.shape[1]
    cdef float[:, ::1] sums = np.zeros((starts.shape[0] - 1, dim), np.float32)
    with nogil:
        for word in range(sums.shape[0]):
            for at in range(starts[word], starts[word + 1]):
                for d in range(dim):
                    sums[word, d] += rows[buckets[at], d]
    return sums.base
