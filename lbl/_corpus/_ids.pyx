"""Quick passes over blocks of ids, which leave the GIL to other threads."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from lbl._tokens._sentinels cimport DROPPED, END_DOCUMENT, END_RECORD
from lbl._tokens._table cimport stir

import numpy as np


def renumber(uint32_t[::1] ids, const uint32_t[::1] id_map):
    """Map the ids in place, closing the gaps that dropped tokens leave.
    Returns the ids that are left, and how many of them are words and how many end a document."""
    cdef Py_ssize_t i, size, start = 0, kept = 0, boundaries = 0, documents = 0, n = ids.shape[0]
    cdef uint32_t* data = &ids[0] if n else NULL
    cdef const uint32_t* mapping = &id_map[0] if id_map.shape[0] else NULL
    cdef uint32_t id
    cdef uint32_t mapped[1024]
    with nogil:
        while start < n:
            size = min(n - start, <Py_ssize_t>1024)
            # In two loops, so that no look-up has to wait for the one before it.
            for i in range(size):
                id = data[start + i]
                mapped[i] = mapping[id] if id < END_RECORD else id
            for i in range(size):
                data[kept] = id = mapped[i]
                boundaries += id >= END_RECORD
                documents += id == END_DOCUMENT
                kept += id != DROPPED
            start += size
    return ids.base[:kept], kept - boundaries, documents


def widen(const uint16_t[::1] small, const uint32_t[::1] large, uint16_t escape, uint32_t shift):
    """The values of `small`, with the next of `large` for each `escape`, all less `shift`."""
    cdef uint32_t[::1] out = np.empty(small.shape[0], np.uint32)
    cdef Py_ssize_t i, used = 0, most = large.shape[0], n = small.shape[0]
    cdef const uint16_t* values = &small[0] if n else NULL
    cdef uint32_t* wide = &out[0] if n else NULL
    with nogil:
        for i in range(n):
            wide[i] = values[i] - shift
        for i in range(n):
            if values[i] == escape:
                if used < most:
                    wide[i] = large[used] - shift
                used += 1
    if used != most:
        raise ValueError("the escapes do not match the large values")
    return out.base


def digest(const uint32_t[::1] ids, uint64_t place):
    """A hash of ids that begin at this place in a stream. The pieces' hashes add up to the whole's.
    Checkpoints keep it, so it must not change."""
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            total += stir(stir(stir(place + i + 1, 0), ids[i]), 0)
    return total


def mark_pairs(const uint32_t[::1] ids, uint8_t[::1] is_paired, bint across_records):
    """Sets the flag of each word that stands beside a different one. Returns the first and the last
    id that a word in the text before or after would stand beside, or nothing."""
    cdef Py_ssize_t i, start = 0, n = ids.shape[0]
    cdef uint32_t id, last, skipped = END_RECORD if across_records else DROPPED
    while start < n and ids[start] == skipped:
        start += 1
    if start == n:
        return ()
    last = ids[start]
    with nogil:
        for i in range(start + 1, n):
            id = ids[i]
            if id == skipped:
                continue
            # A flag that is set is not written again, so that threads can share its cache line.
            if max(id, last) < END_RECORD and not is_paired[id] & is_paired[last] and id != last:
                is_paired[id] = is_paired[last] = 1
            last = id
    return ids[start], last
