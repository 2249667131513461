cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)


cdef struct Entry:
    int64_t count  # or, once folded into another token or DROPPED, -1 - that id
    uint32_t offset  # of the token's text, which ends with a line feed
    uint32_t hash


cdef struct Region:
    char* data
    size_t size


cdef struct Shard:
    pthread_mutex_t lock
    Region slots  # open addressing; a slot holds 1 + the number of an entry
    Region entries
    Region text
    uint32_t n_entries, text_used
    char padding[64]


cdef struct Request:
    # A short token to count. Its id is filled in.
    uint64_t key[3]  # its bytes, padded with zeros
    uint64_t hash
    uint32_t length, count, id


@cython.final
cdef class TokenTable:
    cdef Shard* shards
    cdef readonly int64_t budget
    cdef readonly bint full

    cdef uint32_t add(self, const char* token, size_t length, int64_t count) noexcept nogil
    cdef void add_all(self, Request* requests, int n, uint16_t* order) noexcept nogil
    cdef uint32_t _add(
        self, const char* token, size_t length, uint64_t hash, int64_t count) noexcept nogil
    cdef bint _make_room(self, Shard* shard, size_t length) noexcept nogil
    cdef Entry* _entry(self, uint32_t id) noexcept nogil
    cdef bytes _text(self, uint32_t id)
    cdef bint _is_plain(self, uint32_t id, bint lowercase, size_t longest) noexcept nogil
    cdef uint32_t _id_limit(self) noexcept


cdef inline uint64_t stir(uint64_t state, uint64_t bytes8) noexcept nogil:
    state = (state ^ bytes8) * 0x9FB21C651E98DF25ULL
    return state ^ (state >> 32)


cdef inline uint64_t hash_of(const char* token, size_t length) noexcept nogil:
    """Checkpoints keep a digest made of these, so it must not change."""
    cdef uint64_t part, state = length
    cdef size_t at
    for at in range(0, length, 8):
        part = 0
        memcpy(&part, token + at, min(length - at, <size_t>8))
        state = stir(state, part)
    return stir(state, 0)


cdef inline uint64_t hash_of_key(const uint64_t* key, size_t length) noexcept nogil:
    """The same, for a `Request`'s key, which needs no copying."""
    cdef uint64_t state = stir(length, key[0])
    state = stir(state, key[1]) if length > 8 else state
    state = stir(state, key[2]) if length > 16 else state
    return stir(state, 0)
