"""Rows of a word2vec file. As text, nine significant digits always read back to the same bits."""

from libc.math cimport fabs, isfinite, isnan, signbit
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    WIDEST = 18  # a space, a sign, "0.0000" and nine digits, with room to spare
    LOWEST_POWER = -50

cdef double POWERS[110]
for _power in range(110):
    POWERS[<int>_power] = float(f"1e{_power + LOWEST_POWER}")


cdef inline double ten_to(int power) noexcept nogil:
    return POWERS[power - LOWEST_POWER]


cdef char* write_number(char* out, float value) noexcept nogil:
    cdef double size = fabs(value)
    cdef int i, n = 9, exponent = 0
    cdef char digits[9]
    if signbit(value):
        out[0] = b"-"
        out += 1
    if size == 0 or not isfinite(size):
        memcpy(out, <char*>b"0.0" if size == 0 else <char*>b"nan" if isnan(size) else <char*>b"inf", 3)
        return out + 3
    while size >= ten_to(exponent + 1):
        exponent += 1
    while size < ten_to(exponent):
        exponent -= 1
    cdef uint32_t rest = <uint32_t>(size * ten_to(8 - exponent) + 0.5)
    if rest == 1000000000:
        rest, exponent = 100000000, exponent + 1
    for i in range(8, -1, -1):
        digits[i] = 48 + rest % 10
        rest //= 10
    while n > 2 and digits[n - 1] == b"0":
        n -= 1
    if -5 < exponent < 0:
        memcpy(out, b"0.000", 5)
        memcpy(out + 1 - exponent, digits, 9)
        return out + 1 - exponent + n
    out[0], out[1] = digits[0], b"."
    memcpy(out + 2, digits + 1, 8)
    out += n + 1
    if exponent == 0:
        return out
    out[0], out[1] = b"e", b"-" if exponent < 0 else b"+"
    out[2], out[3] = 48 + abs(exponent) // 10, 48 + abs(exponent) % 10
    return out + 4


def format_rows(const unsigned char[::1] keys, const float[:, :] rows, bint binary):
    """`keys` has a line feed after each row's key."""
    cdef Py_ssize_t i, j, at = 0, dim = rows.shape[1]
    lines = np.empty(len(keys) + len(rows) * (dim * (4 if binary else WIDEST) + 1) + 16, np.uint8)
    cdef unsigned char[::1] room = lines
    cdef char* out = <char*>&room[0]
    with nogil:
        for i in range(rows.shape[0]):
            while at < keys.shape[0] and keys[at] != b"\n":
                out[0] = keys[at]
                out, at = out + 1, at + 1
            at += 1
            if binary:
                out[0] = b" "
                for j in range(dim):
                    memcpy(out + 1 + 4 * j, &rows[i, j], 4)
                out += 1 + 4 * dim
            else:
                for j in range(dim):
                    out[0] = b" "
                    out = write_number(out + 1, rows[i, j])
            out[0] = b"\n"
            out += 1
    return lines[:out - <char*>&room[0]].data
