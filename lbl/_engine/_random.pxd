"""Counter-based random numbers: the n-th of a stream is `mix(key + n * GOLDEN)` (SplitMix64)."""

from libc.stdint cimport uint32_t, uint64_t

cdef extern from *:
    """
    #define LBL_GOLDEN 0x9E3779B97F4A7C15ull
    """
    const uint64_t GOLDEN "LBL_GOLDEN"  # 2^64 over the golden ratio


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint64_t derive(uint64_t key, uint64_t n) noexcept nogil:
    """The key of an independent stream."""
    return mix(mix(key) + n * GOLDEN + 1)


cdef inline uint32_t below(uint64_t* state, uint32_t limit) noexcept nogil:
    state[0] += GOLDEN
    return ((mix(state[0]) >> 32) * limit) >> 32


cdef inline uint64_t shuffled(uint64_t place, uint64_t n, uint64_t key) noexcept nogil:
    """What stands at this place in a random order of 0 to n - 1, with no table: a bijection on
    the next power of two, repeated until it lands below n."""
    cdef int round, bits = 1
    while (n - 1) >> bits:
        bits += 1
    while True:
        for round in range(4):
            place = (place * (derive(key, round) | 1) + derive(key, 4 + round)) & ((1ULL << bits) - 1)
            place ^= place >> ((bits + 1) // 2)
        if place < n:
            return place
