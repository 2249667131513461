"""Every distinct token with its count, shared by all reading threads.

A token's id depends on which thread met it first, so ids never outlive the reading: the
vocabulary is ordered by counts and spelling alone.
"""

cimport cython
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcmp, memcpy, memset
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from cpython.exc cimport PyErr_CheckSignals

from lbl._base._prefetch cimport prefetch
from lbl._tokens._sentinels cimport DROPPED

import numpy as np

cdef enum:
    SHARDS = 64  # each has its own lock, and grows by itself; an id is entry * SHARDS + shard
    ASKED_AT_ONCE = 64  # tokens, whether they are in normal form
    LATER_BYTES = 12  # what a token will cost besides, once its id is mapped to a word's


cdef void release(Region* region) noexcept nogil:
    if region.data:
        munmap(region.data, region.size)
    region.data, region.size = NULL, 0


cdef bint resize(Region* region, size_t size, size_t keep) noexcept nogil:
    """Mapped memory costs nothing until it is touched, and returns to the system when freed."""
    cdef void* data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    if data == MAP_FAILED:
        return False
    if keep:
        memcpy(data, region.data, keep)
    release(region)
    region.data, region.size = <char*>data, size
    return True


cdef uint32_t* find(Shard* shard, const char* token, size_t length, uint32_t hash) noexcept nogil:
    """The token's slot, or the empty one where it belongs."""
    cdef uint32_t* slots = <uint32_t*>shard.slots.data
    cdef uint32_t mask = shard.slots.size // 4 - 1, at = hash & mask
    cdef Entry* entry
    while slots[at]:
        entry = <Entry*>shard.entries.data + (slots[at] - 1)
        if (entry.hash == hash and entry.offset + length < shard.text_used
                and shard.text.data[entry.offset + length] == b"\n"
                and memcmp(shard.text.data + entry.offset, token, length) == 0):
            break
        at = (at + 1) & mask
    return slots + at


cdef void send_for(Shard* shard, const Request* requests, const uint16_t* chosen, int n) noexcept nogil:
    """Prefetch what `find` will read: for all these tokens the slot, the entry, then the text."""
    cdef const uint32_t* slots = <uint32_t*>shard.slots.data
    cdef const Entry* entries = <Entry*>shard.entries.data
    cdef uint32_t at, hash, mask = shard.slots.size // 4 - 1
    cdef int i
    if not shard.n_entries:
        return
    for i in range(n):
        prefetch(slots + (requests[chosen[i]].hash & mask))
    for i in range(n):
        at = requests[chosen[i]].hash & mask
        prefetch(entries + slots[at] - 1)
        prefetch(entries + slots[(at + 1) & mask] - 1)
    for i in range(n):
        hash = requests[chosen[i]].hash
        at = slots[hash & mask]
        prefetch(shard.text.data + entries[at - (at > 0)].offset)


cdef size_t size_of(Shard* shard, size_t i) noexcept nogil:
    """Of entry i's text, with its line feed."""
    cdef Entry* entries = <Entry*>shard.entries.data
    return (entries[i + 1].offset if i + 1 < shard.n_entries else shard.text_used) - entries[i].offset


@cython.final
cdef class TokenTable:
    """Takes at most `budget` bytes. Past that, new tokens are refused and `full` is set."""

    def __cinit__(self, int64_t budget):
        self.shards = <Shard*>calloc(SHARDS, sizeof(Shard))
        if not self.shards:
            raise MemoryError
        self.budget = budget
        for s in range(SHARDS):
            pthread_mutex_init(&self.shards[s].lock, NULL)

    def __dealloc__(self):
        for s in range(SHARDS if self.shards else 0):
            release(&self.shards[s].slots)
            release(&self.shards[s].entries)
            release(&self.shards[s].text)
        free(self.shards)

    def __len__(self):
        return sum([self.shards[s].n_entries for s in range(SHARDS)])

    cdef bint _make_room(self, Shard* shard, size_t length) noexcept nogil:
        cdef size_t n = shard.n_entries + 1, text = shard.text_used + length + 1
        cdef size_t slots = shard.slots.size
        if 4 * n > slots * 3 // 4:
            slots = max(2 * slots, <size_t>4096)
        if (<int64_t>(n * (sizeof(Entry) + LATER_BYTES) + text + slots) > self.budget // SHARDS
                or n >= DROPPED // SHARDS or text >> 32):
            return False
        if n * sizeof(Entry) > shard.entries.size and not resize(
                &shard.entries, 4096 + n * sizeof(Entry) * 3 // 2, (n - 1) * sizeof(Entry)):
            return False
        if text > shard.text.size and not resize(&shard.text, 4096 + text * 3 // 2, shard.text_used):
            return False
        if slots == shard.slots.size:
            return True
        if not resize(&shard.slots, slots, 0):
            return False
        cdef uint32_t i, at, mask = slots // 4 - 1
        for i in range(shard.n_entries):
            at = (<Entry*>shard.entries.data)[i].hash & mask
            while (<uint32_t*>shard.slots.data)[at]:
                at = (at + 1) & mask
            (<uint32_t*>shard.slots.data)[at] = i + 1
        return True

    cdef uint32_t add(self, const char* token, size_t length, int64_t count) noexcept nogil:
        """Count a token and return its id, or DROPPED when there is no room for it."""
        cdef uint64_t hash = hash_of(token, length)
        pthread_mutex_lock(&self.shards[hash >> 58].lock)
        cdef uint32_t id = self._add(token, length, hash, count)
        pthread_mutex_unlock(&self.shards[hash >> 58].lock)
        return id

    cdef void add_all(self, Request* requests, int n, uint16_t* order) noexcept nogil:
        """As `add`, but each shard is locked once, and the cache misses of its tokens overlap.
        `order` has room for n numbers."""
        cdef int starts[SHARDS + 2]
        cdef int i, s, turn
        cdef Request* request
        memset(starts, 0, sizeof(starts))
        for i in range(n):
            starts[(requests[i].hash >> 58) + 2] += 1
        for s in range(SHARDS):
            starts[s + 2] += starts[s + 1]
        for i in range(n):
            s = (requests[i].hash >> 58) + 1
            order[starts[s]] = i
            starts[s] += 1
        for turn in range(SHARDS if n else 0):
            s = (turn + requests[0].hash) % SHARDS  # so that threads do not queue for one lock
            if starts[s] == starts[s + 1]:
                continue
            pthread_mutex_lock(&self.shards[s].lock)
            send_for(self.shards + s, requests, order + starts[s], starts[s + 1] - starts[s])
            for i in range(starts[s], starts[s + 1]):
                request = requests + order[i]
                request.id = self._add(
                    <const char*>request.key, request.length, request.hash, request.count)
            pthread_mutex_unlock(&self.shards[s].lock)

    cdef uint32_t _add(
        self, const char* token, size_t length, uint64_t hash, int64_t count
    ) noexcept nogil:
        cdef uint32_t id = DROPPED, number = 0
        cdef Shard* shard = self.shards + (hash >> 58)
        if shard.n_entries:
            number = find(shard, token, length, hash)[0]
        if not number and self._make_room(shard, length):
            number = shard.n_entries + 1
            find(shard, token, length, hash)[0] = number
            (<Entry*>shard.entries.data)[number - 1] = Entry(0, shard.text_used, <uint32_t>hash)
            memcpy(shard.text.data + shard.text_used, token, length)
            shard.text.data[shard.text_used + length] = b"\n"
            shard.text_used += length + 1
            shard.n_entries = number
        if number:
            (<Entry*>shard.entries.data)[number - 1].count += count
            id = (number - 1) * SHARDS + (hash >> 58)
        else:
            self.full = True
        return id

    # The rest is for one thread, once reading has ended.

    cdef Entry* _entry(self, uint32_t id) noexcept nogil:
        cdef Shard* shard = self.shards + id % SHARDS
        return <Entry*>shard.entries.data + id // SHARDS if id // SHARDS < shard.n_entries else NULL

    cdef bytes _text(self, uint32_t id):
        cdef Shard* shard = self.shards + id % SHARDS
        cdef uint32_t offset = self._entry(id).offset
        cdef char* start = shard.text.data + offset
        return start[:<char*>memchr(start, b"\n", shard.text_used - offset) - start]

    cdef bint _is_plain(self, uint32_t id, bint lowercase, size_t longest) noexcept nogil:
        """Whether it is surely in normal form, as most are."""
        cdef Shard* shard = self.shards + id % SHARDS
        cdef const unsigned char* text = <unsigned char*>shard.text.data + self._entry(id).offset
        cdef size_t at, size = size_of(shard, id // SHARDS) - 1
        cdef bint is_odd = not 0 < size <= longest or text[size - 1] <= 0x20
        for at in range(size):
            is_odd |= (text[at] > 127) | (lowercase & (<unsigned char>(text[at] - 65) < 26))
        return not is_odd

    cdef uint32_t _id_limit(self) noexcept:
        cdef uint32_t most = 0
        for s in range(SHARDS):
            most = max(most, self.shards[s].n_entries)
        return most * SHARDS

    def _doubtful_ids(self, bint lowercase, size_t longest):
        cdef uint32_t[::1] ids = np.empty(len(self) + 1, np.uint32)
        cdef uint32_t number, entry
        cdef Py_ssize_t n = 0
        with nogil:
            for number in range(<uint32_t>SHARDS):
                for entry in range(self.shards[number].n_entries):
                    ids[n] = entry * SHARDS + number
                    n += not self._is_plain(ids[n], lowercase, longest)
        return ids.base[:n]

    def fold(self, rules, Py_ssize_t longest):
        """Move each token's count to its normal form under these rules. Forms of over `longest` bytes
        are dropped, and the number of their occurrences is returned."""
        cdef bint lowercase = rules.lowercase
        cdef int64_t count, dropped = 0
        cdef uint32_t id, other
        cdef bytes token, normal
        doubtful = self._doubtful_ids(lowercase, longest)
        for first in range(0, len(doubtful), ASKED_AT_ONCE):
            PyErr_CheckSignals()
            ids = doubtful[first : first + ASKED_AT_ONCE].tolist()
            tokens = [self._text(id) for id in ids]
            if max(map(len, tokens)) <= longest and rules.are_normal(b"\n".join(tokens).decode()):
                continue
            for id, token in zip(ids, tokens):
                normal = token
                if not token.isascii() or token[len(token) - 1] <= 0x20:
                    normal = rules.normalize(token.decode()).encode()
                elif lowercase:
                    normal = token.lower()
                count = self._entry(id).count
                if len(normal) > longest:
                    dropped += count
                    self._entry(id).count = -1 - <int64_t>DROPPED
                elif normal != token:
                    other = self.add(normal, len(normal), count)
                    self._entry(id).count = -1 - <int64_t>other
        return dropped

    def add_lines(self, const unsigned char[::1] lines, const int64_t[::1] counts):
        """Count tokens in normal form, each ended by a line feed. Returns their ids."""
        ids = np.full(len(counts), DROPPED, np.uint32)
        cdef uint32_t[::1] out = ids
        cdef Py_ssize_t at, start = 0, n = 0
        with nogil:
            for at in range(lines.shape[0]):
                if lines[at] == b"\n" and n < counts.shape[0]:
                    out[n] = self.add(<const char*>&lines[start], at - start, counts[n])
                    start, n = at + 1, n + 1
        return ids

    def find_lines(self, const unsigned char[::1] lines, Py_ssize_t count):
        """The ids of so many tokens, and DROPPED for those that the table lacks."""
        ids = np.full(count, DROPPED, np.uint32)
        cdef uint32_t[::1] out = ids
        cdef Py_ssize_t at, start = 0, n = 0
        cdef uint64_t hash
        cdef uint32_t number
        with nogil:
            for at in range(lines.shape[0]):
                if lines[at] == b"\n" and n < count:
                    hash = hash_of(<const char*>&lines[start], at - start)
                    if self.shards[hash >> 58].n_entries:
                        number = find(
                            self.shards + (hash >> 58), <const char*>&lines[start], at - start,
                            hash)[0]
                        if number:
                            out[n] = (number - 1) * SHARDS + (hash >> 58)
                    start, n = at + 1, n + 1
        return ids

    def drain(self):
        """Empty the table, a shard at a time. Returns the tokens in normal form as lines, their
        counts, and for each id the number of its normal form's line, or DROPPED."""
        cdef unsigned char[::1] text = np.empty(
            sum([self.shards[s].text_used for s in range(SHARDS)]) + 1, np.uint8)
        cdef int64_t[::1] counts = np.empty(len(self) + 1, np.int64)
        cdef Py_ssize_t n = 0, used = 0, limit = self._id_limit()
        cdef uint32_t i, id, number, other
        cdef Shard* shard
        cdef Entry* entries
        for number in range(<uint32_t>SHARDS):
            release(&self.shards[number].slots)
        cdef uint32_t[::1] numbers = np.full(limit + 1, DROPPED, np.uint32)
        cdef unsigned char[::1] is_folded = np.zeros(limit + 1, np.uint8)
        with nogil:
            for number in range(<uint32_t>SHARDS):
                shard = self.shards + number
                entries = <Entry*>shard.entries.data
                for i in range(shard.n_entries):
                    id = i * SHARDS + number
                    if entries[i].count >= 0:
                        memcpy(&text[used], shard.text.data + entries[i].offset, size_of(shard, i))
                        numbers[id], counts[n] = n, entries[i].count
                        used, n = used + size_of(shard, i), n + 1
                    else:
                        other = -1 - entries[i].count
                        numbers[id], is_folded[id] = other, other != DROPPED
                release(&shard.entries)
                release(&shard.text)
                shard.n_entries = shard.text_used = 0
            for id in range(limit):
                if is_folded[id]:
                    other = numbers[id]
                    while other != DROPPED and is_folded[other]:
                        other = numbers[other]
                    numbers[id], is_folded[id] = numbers[other] if other != DROPPED else other, False
        return text.base[:used], counts.base[:n], numbers.base[:limit]
