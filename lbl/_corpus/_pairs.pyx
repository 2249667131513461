"""Counts neighbouring pairs of ids. Any number of threads may share the arrays, and the counts do
not depend on their order."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from lbl._tokens._sentinels cimport END_RECORD
from lbl._tokens._table cimport stir

cdef extern from * nogil:
    """
    #define lbl_load(at) __atomic_load_n(at, __ATOMIC_RELAXED)
    #define lbl_add(at, n) __atomic_add_fetch(at, n, __ATOMIC_RELAXED)
    #define lbl_swap(at, old, new) __sync_val_compare_and_swap(at, old, new)
    """
    uint8_t load8 "lbl_load"(uint8_t*)
    uint8_t swap8 "lbl_swap"(uint8_t*, uint8_t, uint8_t)
    uint64_t load "lbl_load"(uint64_t*)
    uint64_t swap "lbl_swap"(uint64_t*, uint64_t, uint64_t)
    uint64_t add "lbl_add"(uint64_t*, uint64_t)
    void __builtin_prefetch(const void*)

cdef enum:
    BATCH = 128  # pairs whose cache lines are asked for together
    FULL = 255


cdef struct Pair:
    uint64_t key  # the two ids, plus one
    uint64_t hash
    double floor  # its count must be above this


cdef inline uint64_t below(uint64_t bits32, uint64_t size) noexcept nogil:
    return ((bits32 & 0xFFFFFFFFU) * size) >> 32


@cython.final
cdef class Pairs:
    """A pair is wanted if its count is above `discount + scale * count(a) * count(b)`.

    `counts` has two columns: each id's count as the first of a pair and as the second, or 0 where
    it may not stand. Each byte of `sketch` counts all pairs that hash to it, up to 255, and so
    bounds the count of each from above.
    """

    cdef const double[:, ::1] counts
    cdef uint8_t[::1] sketch
    cdef double discount, scale

    def __init__(self, counts, double discount, double scale, sketch):
        self.counts, self.discount, self.scale, self.sketch = counts, discount, scale, sketch

    cdef int _gather(self, const uint32_t* ids, int n, double least, Pair* pairs) noexcept nogil:
        """Those of the n pairs from here whose words are frequent enough."""
        cdef int i, found = 0
        cdef double first, second, floor
        for i in range(n):
            if ids[i] >= END_RECORD or ids[i + 1] >= END_RECORD:
                continue
            first, second = self.counts[ids[i], 0], self.counts[ids[i + 1], 1]
            floor = max(self.discount + self.scale * first * second - 0.5, least - 1)
            pairs[found].key = (<uint64_t>ids[i] << 32 | ids[i + 1]) + 1
            pairs[found].floor = floor
            found += min(first, second) > floor
        for i in range(found):
            pairs[i].hash = stir(stir(pairs[i].key, 0), 0)
            __builtin_prefetch(&self.sketch[below(pairs[i].hash >> 32, self.sketch.shape[0])])
        return found

    def estimate(self, const uint32_t[::1] ids):
        """The first pass, which fills the sketch."""
        cdef Pair pairs[BATCH]
        cdef Py_ssize_t batch, at, n = ids.shape[0] - 1
        cdef uint8_t* cell
        cdef uint8_t seen
        cdef int i
        with nogil:
            for batch in range((n + BATCH - 1) // BATCH):
                at = batch * BATCH
                for i in range(self._gather(&ids[at], min(n - at, <Py_ssize_t>BATCH), 0, pairs)):
                    cell = &self.sketch[below(pairs[i].hash >> 32, self.sketch.shape[0])]
                    seen = load8(cell)
                    while seen < FULL and swap8(cell, seen, seen + 1) != seen:
                        seen = load8(cell)

    def count(self, const uint32_t[::1] ids, int64_t least, uint64_t[:, ::1] table, uint64_t[::1] used):
        """The second pass counts exactly the pairs that may be wanted and occur `least` times.
        A row of `table` is a key and its count. Returns False once three quarters are `used`."""
        cdef Pair pairs[BATCH]
        cdef Py_ssize_t batch, at, n = ids.shape[0] - 1
        cdef uint64_t row, key, rows = table.shape[0], most = rows * 3 // 4, tries
        cdef uint8_t bound
        cdef int i, kept
        with nogil:
            for batch in range((n + BATCH - 1) // BATCH):
                at = batch * BATCH
                kept = 0
                for i in range(self._gather(&ids[at], min(n - at, <Py_ssize_t>BATCH), least, pairs)):
                    bound = self.sketch[below(pairs[i].hash >> 32, self.sketch.shape[0])]
                    pairs[kept] = pairs[i]
                    kept += bound == FULL or bound > pairs[i].floor
                for i in range(kept):
                    __builtin_prefetch(&table[below(pairs[i].hash, rows), 0])
                for i in range(kept):
                    row = below(pairs[i].hash, rows)
                    for tries in range(rows):
                        key = load(&table[row, 0]) or swap(&table[row, 0], 0, pairs[i].key)
                        if key == 0 or key == pairs[i].key:
                            add(&table[row, 1], 1)
                            if key == 0:
                                add(&used[0], 1)
                            break
                        row = row + 1 if row + 1 < rows else 0
                if load(&used[0]) > most:
                    break
        return used[0] <= most
