"""Keeps each query's best few of the scores that go by."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from * nogil:
    """
    static inline int lbl_any_above(const float *scores, const float *scales, float bar) {
        int found = 0;
        for (int i = 0; i < 32; i++) found |= scores[i] * scales[i] > bar;
        return found;
    }
    """
    bint any_above "lbl_any_above"(const float*, const float*, float)


cdef inline bint is_worse(float score, int64_t row, float other, int64_t other_row) noexcept nogil:
    return score < other or (score == other and row > other_row)


cdef inline void replace_worst(float* best, int64_t* rows, Py_ssize_t n, float score, int64_t row) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < n:
        child += child + 1 < n and is_worse(best[child + 1], rows[child + 1], best[child], rows[child])
        if not is_worse(best[child], rows[child], score, row):
            break
        best[at], rows[at] = best[child], rows[child]
        at, child = child, 2 * child + 1
    best[at], rows[at] = score, row


def keep_best(
    const float[:, ::1] scores, const float[::1] scales, int64_t first, float[:, ::1] best, int64_t[:, ::1] rows
):
    """Column j of `scores`, times its scale, is for row `first + j`. Each query's `best` and `rows`
    are a heap with the worst on top. NaN never enters it."""
    cdef Py_ssize_t query, at, j, n = scales.shape[0]
    cdef float score
    with nogil:
        for query in range(scores.shape[0]):
            for at in range(0, n, 32):
                if at + 32 > n or any_above(&scores[query, at], &scales[at], best[query, 0]):
                    for j in range(at, min(at + 32, n)):
                        score = scores[query, j] * scales[j]
                        if score > best[query, 0]:
                            replace_worst(&best[query, 0], &rows[query, 0], best.shape[1], score, first + j)


def weighted_sums(
    const float[:, ::1] rows, const int64_t[::1] starts, const int64_t[::1] members, const float[::1] weights
):
    """Sum i adds up the `members` from `starts[i]` to `starts[i + 1]`: each a row, times its weight."""
    cdef Py_ssize_t i, at, j, n = rows.shape[1]
    cdef float[:, ::1] sums = np.zeros((starts.shape[0] - 1, n), np.float32)
    cdef const float* row
    cdef float* total
    cdef float weight
    with nogil:
        for i in range(sums.shape[0]):
            total = &sums[i, 0]
            for at in range(starts[i], starts[i + 1]):
                row, weight = &rows[members[at], 0], weights[at]
                for j in range(n):
                    total[j] += weight * row[j]
    return sums.base
