"""Gauss-Seidel sweeps over some of the words, on WIDTH of the vectors' components.

The components do not depend on each other. So each thread solves its own, in arrays that are small
enough to stay in the cache, and the result does not depend on the number of threads.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

cdef extern from * nogil:
    void __builtin_prefetch(const void*)

cdef enum:
    N = 8
    SEEN = 4096
    AHEAD = 32  # n-grams

WIDTH = N


def unit_entries(const int64_t[::1] starts, const uint32_t[::1] buckets):
    """What each n-gram of a word counts for in A_w, so that the row has unit length. A word such as
    "hahahaha" has some n-grams several times, and two others may share a bucket."""
    cdef float[::1] entries = np.zeros(starts.shape[0] - 1, np.float32)
    cdef int32_t[::1] seen = np.zeros(SEEN, np.int32)  # by a bucket's last bits
    cdef Py_ssize_t word, at, earlier, square
    with nogil:
        for word in range(entries.shape[0]):
            square = starts[word + 1] - starts[word]
            for at in range(starts[word], starts[word + 1]):
                for earlier in range(starts[word], at if seen[buckets[at] % SEEN] > word else 0):
                    square += 2 * (buckets[earlier] == buckets[at])
                seen[buckets[at] % SEEN] = word + 1
            entries[word] = 1 / sqrtf(square) if square else 0
    return entries.base


def regress(
    const float[:, ::1] x,
    float[:, ::1] alpha,
    float[:, ::1] z,
    const int64_t[::1] order,
    const int64_t[::1] starts,
    const uint32_t[::1] buckets,
    const float[::1] entries,
    const float[::1] variances,
    Py_ssize_t first,
    Py_ssize_t stop,
):
    """Ridge regression of x on the n-grams, in its dual form. Writes `alpha` and `z`:

        delta = (x_w - A_w z - variance_w alpha_w) / (1 + variance_w)
        alpha_w += delta;  z += A_w' delta

    The words take their turns in `order`, and `starts` and `entries` are in that order too.
    """
    cdef float delta[N]
    cdef float* row
    cdef float a, step
    cdef Py_ssize_t turn, word, at, d, last = buckets.shape[0] - 1
    with nogil:
        for turn in range(first, stop):
            word = order[turn]
            __builtin_prefetch(&x[order[min(turn + 2, stop - 1)], 0])
            __builtin_prefetch(&alpha[order[min(turn + 2, stop - 1)], 0])
            if starts[turn] == starts[turn + 1]:
                continue
            a = entries[turn]
            for d in range(N):
                delta[d] = 0
            for at in range(starts[turn], starts[turn + 1]):
                __builtin_prefetch(&z[buckets[min(at + AHEAD, last)], 0])
                row = &z[buckets[at], 0]
                for d in range(N):
                    delta[d] += row[d]
            step = 1 / (1 + variances[word])
            for d in range(N):
                delta[d] = (x[word, d] - a * delta[d] - variances[word] * alpha[word, d]) * step
                alpha[word, d] += delta[d]
                delta[d] *= a
            for at in range(starts[turn], starts[turn + 1]):
                row = &z[buckets[at], 0]
                for d in range(N):
                    row[d] += delta[d]


def relax(
    const float[:, ::1] y,
    float[:, ::1] v,
    const int64_t[::1] starts,
    const int32_t[::1] others,
    const int32_t[::1] patterns,
    const float[::1] weights,
    const float[:, ::1] offsets,
    const float[::1] anchors,
    Py_ssize_t first,
    Py_ssize_t stop,
):
    """Writes each v_w as the weighted mean of its own y_w and of what its links say it should be."""
    cdef float total[N]
    cdef float weight
    cdef Py_ssize_t word, at, d
    with nogil:
        for word in range(first, stop):
            weight = anchors[word]
            for d in range(N):
                total[d] = weight * y[word, d]
            for at in range(starts[word], starts[word + 1]):
                weight += weights[at]
                for d in range(N):
                    total[d] += weights[at] * (v[others[at], d] + offsets[patterns[at], d])
            for d in range(N):
                v[word, d] = total[d] / weight
