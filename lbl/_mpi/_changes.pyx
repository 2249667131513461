"""Rows' changes since the last merge, in a form that can simply be added up over the ranks.

A rank's steps take a row the share 1 - exp(-h) of the way to where its text wants it; h is the
row's `pull`. One machine that saw all the text would have gone 1 - exp(-sum of h). The summed
changes are scaled to that: they stay a sum for a word that is seldom met, and become a mean for one
that has settled on every rank.
"""

from libc.math cimport expm1f, sqrtf

cdef extern from "kernels.h":
    enum: LBL_OFFSET, LBL_BIAS_SUM, LBL_VECTOR_SUM, LBL_PACE

cdef enum:  # the columns after a vector's change
    VECTOR_SUM, BIAS_SUM, OFFSET, OFFSET_SQUARED, PULL, WAY_GONE, N_EXTRA

EXTRA_COLUMNS = N_EXTRA


cdef inline float _mean_square(const float* values, Py_ssize_t n) noexcept nogil:
    cdef float a = 0, b = 0
    cdef Py_ssize_t i
    for i in range(n // 2):
        a += values[2 * i] * values[2 * i]
        b += values[2 * i + 1] * values[2 * i + 1]
    return (a + b + (values[n - 1] * values[n - 1] if n % 2 else 0)) / n


def pack(
    const float[:, ::1] rows,
    const float[:, ::1] bases,
    float[:, ::1] changes,
    bint adagrad,
    float rate,
    float stiffness,
):
    """The pull is the sum of rate times curvature over the steps, and the squared gradient stands
    in for the curvature. AdaGrad has kept its sum. With SGD it shows in how far the row has gone."""
    cdef Py_ssize_t r, d, stride = rows.shape[1], dim = changes.shape[1] - N_EXTRA
    cdef const float* row
    cdef const float* base
    cdef float* out
    cdef float now, before, pull
    with nogil:
        for r in range(rows.shape[0]):
            row, base, out = &rows[r, 0], &bases[r, 0], &changes[r, 0]
            for d in range(dim):
                out[d] = row[d] - base[d]
            now, before = row[stride - LBL_VECTOR_SUM], base[stride - LBL_VECTOR_SUM]
            if now <= 0:  # it is held still
                pull = 0
            elif adagrad:
                pull = stiffness * rate * 2 * (sqrtf(now) - sqrtf(before))
            else:
                pull = stiffness * _mean_square(out, dim) / (rate * row[stride - LBL_PACE])
            pull = max(pull, 0)
            out += dim
            out[VECTOR_SUM] = now - before
            out[BIAS_SUM] = row[stride - LBL_BIAS_SUM] - base[stride - LBL_BIAS_SUM]
            out[OFFSET] = row[stride - LBL_OFFSET] - base[stride - LBL_OFFSET]
            out[OFFSET_SQUARED] = out[OFFSET] * out[OFFSET]
            out[PULL], out[WAY_GONE] = pull, -expm1f(-pull)


def apply(const float[:, ::1] totals, float[:, ::1] bases, float[:, ::1] rows):
    """Both the bases and the rows become the merged rows."""
    cdef Py_ssize_t r, d, stride = rows.shape[1], dim = totals.shape[1] - N_EXTRA
    cdef const float* total
    cdef float* base
    cdef float* row
    cdef float scale, moved
    with nogil:
        for r in range(rows.shape[0]):
            row, base, total = &rows[r, 0], &bases[r, 0], &totals[r, 0]
            scale = 1
            if total[dim + WAY_GONE] > 0:
                scale = -expm1f(-total[dim + PULL]) / total[dim + WAY_GONE]
            for d in range(dim):
                base[d] += scale * total[d]
                row[d] = base[d]
            total += dim
            base[stride - LBL_VECTOR_SUM] += total[VECTOR_SUM]
            base[stride - LBL_BIAS_SUM] += total[BIAS_SUM]
            moved = total[OFFSET]
            if moved * moved > total[OFFSET_SQUARED]:  # the ranks agree, so theirs is one move
                moved = total[OFFSET_SQUARED] / moved
            base[stride - LBL_OFFSET] += moved
            for d in range(stride - LBL_VECTOR_SUM, stride):
                row[d] = base[d]
