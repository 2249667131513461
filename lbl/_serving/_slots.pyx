"""A hash table of words that is used where it lies. No content can lead a look-up out of bounds."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp

import numpy as np


cdef inline uint32_t fnv1a(const uint8_t* key, Py_ssize_t size) noexcept nogil:
    cdef uint32_t hash = 2166136261U
    cdef Py_ssize_t i
    for i in range(size):
        hash = (hash ^ key[i]) * 16777619U
    return hash


def slots_of(const uint8_t[::1] text, const int64_t[::1] offsets):
    cdef Py_ssize_t row, slot, size = 2 * offsets.shape[0]
    cdef uint32_t[::1] slots = np.full(size, 0xFFFFFFFF, np.uint32)
    for row in range(offsets.shape[0] - 1):
        slot = fnv1a(&text[0] + offsets[row], offsets[row + 1] - offsets[row]) % size
        while slots[slot] != 0xFFFFFFFFU:
            slot = (slot + 1) % size
        slots[slot] = row
    return slots.base


@cython.final
cdef class Slots:
    cdef const uint8_t[::1] text
    cdef const int64_t[::1] offsets
    cdef const uint32_t[::1] slots

    def __init__(self, text, offsets, slots):
        self.text, self.offsets, self.slots = text, offsets, slots

    def find(self, word, /):
        cdef Py_ssize_t size, probe, first, n = self.slots.shape[0]
        cdef int64_t row, start, stop
        cdef const char* key
        try:
            key = PyUnicode_AsUTF8AndSize(word, &size)
        except UnicodeError:
            return None
        first = fnv1a(<const uint8_t*>key, size)
        for probe in range(first, first + n):
            row = self.slots[probe % n]
            if row >= self.offsets.shape[0] - 1:
                break
            start, stop = self.offsets[row], self.offsets[row + 1]
            if 0 <= start <= stop <= self.text.shape[0] and stop - start == size and (
                    memcmp(&self.text[0] + start, key, size) == 0):
                return row
        return None
