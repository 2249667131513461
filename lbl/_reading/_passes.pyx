"""Quick passes over blocks of bytes and ids, which leave the GIL to other threads."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from lbl._reading._table cimport stir
from lbl._tokens cimport DROPPED, END_DOCUMENT, END_RECORD

import numpy as np


def is_utf8(const uint8_t[::1] data):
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
    return at == n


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


def renumber(uint32_t[::1] ids, const uint32_t[::1] id_map, Py_ssize_t step):
    """Replace token ids by word ids in place, closing the gaps that dropped tokens leave.
    Returns the number of ids left, of words among them, and of document ends in each `step`."""
    documents = np.zeros(ids.shape[0] // step + 1, np.int64)
    cdef int64_t[::1] ends = documents
    cdef Py_ssize_t i, kept = 0, boundaries = 0
    cdef uint32_t id
    with nogil:
        for i in range(ids.shape[0]):
            id = ids[i]
            if id < END_RECORD:
                id = id_map[id]
            else:
                boundaries += 1
                ends[kept // step] += id == END_DOCUMENT
            ids[kept] = id
            kept += id != DROPPED
    return kept, kept - boundaries, documents[:(kept + step - 1) // step]


def digest(const uint32_t[::1] ids, uint64_t place):
    """A hash of ids that begin at this place in a stream. The pieces' hashes add up to the whole's.
    Checkpoints keep it, so it must not change."""
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            total += stir(stir(stir(place + i + 1, 0), ids[i]), 0)
    return total
