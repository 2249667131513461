"""Splits UTF-8 into tokens, counts them, and writes their ids with the document boundaries."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove, memset

from lbl._base._arena cimport Arena
from lbl._tokens._table cimport Request, TokenTable, hash_of_key, stir
from lbl._tokens._sentinels cimport END_DOCUMENT, END_RECORD

import numpy as np

cdef extern from * nogil:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "lbl needs a little-endian CPU"
    #endif
    #include <stdint.h>
    #include <string.h>
    #ifdef __SSE2__
    #include <emmintrin.h>
    #endif

    /* A bit for each of 64 bytes: whether it lies from `low` to `high`. */
    static inline uint64_t lbl_bytes_within(const uint8_t *at, uint8_t low, uint8_t high) {
        typedef uint8_t bytes __attribute__((vector_size(16)));
        uint64_t bits = 0;
        for (int i = 0; i < 64; i += 16) {
            bytes some;
            memcpy(&some, at + i, 16);
            some = (bytes)(some - low <= (uint8_t)(high - low));
    #ifdef __SSE2__
            bits |= (uint64_t)_mm_movemask_epi8((__m128i)some) << i;
    #else
            uint64_t halves[2];
            memcpy(halves, &some, 16);
            for (int h = 0; h < 2; h++) {
                bits |= ((halves[h] & 0x8040201008040201) * 0x0101010101010101 >> 56) << (i + 8 * h);
            }
    #endif
        }
        return bits;
    }
    """
    uint64_t bytes_within "lbl_bytes_within"(const uint8_t* at, uint8_t low, uint8_t high)
    void __builtin_prefetch(const void*)
    int __builtin_ctzll(uint64_t)
    int __builtin_clzll(uint64_t)


cpdef enum Kind:
    # What a character is to the scanner. A token is a run of letters and marks, with apostrophes
    # that a letter follows; or else one other character with its marks, pictures with joiners
    # between, or the two halves of a flag. An inner space begins no token and ends none.
    UNKNOWN, LETTER, MARK, APOSTROPHE, OTHER, PICTURE, FLAG, SPACE, INNER_SPACE, LINE_END, BOUNDARY


cpdef enum Lines:
    # What ends a document, besides the byte 0xFF. The byte 0xFE ends a record within one.
    EACH, BLANK, NEVER


cdef enum:
    PIECE = 1 << 16  # bytes scanned at a time
    LOOKAHEAD = 8  # an apostrophe and a letter: all that can decide where a token ends
    LONGEST = 4000  # normalising cannot shrink a longer token to the 1,000 bytes that are allowed
    KEY = 24
    BATCH = 64  # tokens that wait for their lines of the private cache
    MISSES = 2048  # that wait for the shared table


cdef struct Recent:
    uint64_t key[3]  # a token of up to KEY bytes, padded with zeros
    uint32_t id, count


cdef struct Pending:
    uint64_t key[3]
    Recent* pair
    uint32_t* out


cdef struct Miss:
    Recent* pair
    uint32_t* out  # or NULL, where a count is only handed over


cdef uint64_t KEY_MASKS[KEY + 1][3]
for _length in range(KEY + 1):
    memset(KEY_MASKS[<int>_length], 0xFF, _length)


@cython.final
cdef class Alphabet(Arena):
    """The kind of every character, asked of `classify` when it is first met."""

    cdef uint8_t* kinds
    cdef uint8_t byte_kinds[256]  # UNKNOWN for the first byte of a wide character
    cdef object classify
    cdef uint8_t gap  # the byte that most often ends a token
    cdef uint8_t low, high  # the range of letters around `a`

    def __init__(self, classify):
        self.classify = classify
        self.kinds = <uint8_t*>self.zeros(1 << 21, 1)
        for byte in range(128):
            self.byte_kinds[byte] = classify(chr(byte))
        self.byte_kinds[0xFE] = self.byte_kinds[0xFF] = BOUNDARY
        self.gap = 0x20 if self.byte_kinds[0x20] == SPACE else 0x1F
        low = high = ord("a")
        while self.byte_kinds[low - 1] == LETTER:
            low -= 1
        while self.byte_kinds[high + 1] == LETTER:
            high += 1
        self.low, self.high = low, high

    def split(self, bytes text):
        """The tokens of one short text in valid UTF-8, as a `Scanner` finds them."""
        cdef bytes padded = text + b"\0\0"
        cdef const uint8_t* at = padded
        cdef const uint8_t* stop = at + len(text)
        cdef const uint8_t* end
        cdef int size, kind
        tokens = []
        while at < stop:
            kind = self.kind(at, &size)
            end = self.token_end(at + size, kind) if kind < SPACE else at + size
            if kind < SPACE and end - at <= LONGEST:
                tokens.append((<const char*>at)[:end - at].decode())
            at = end
        return tokens

    cdef int _learn(self, uint32_t code) except -1 with gil:
        self.kinds[code] = self.classify(chr(code)) if code <= 0x10FFFF else SPACE
        return self.kinds[code]

    cdef inline int kind(self, const uint8_t* at, int* size) except -1 nogil:
        cdef uint32_t code
        cdef int i
        size[0] = 1
        if self.byte_kinds[at[0]]:
            return self.byte_kinds[at[0]]
        size[0] = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0)
        code = at[0] & (0x7F >> size[0])
        for i in range(1, size[0]):
            code = code << 6 | at[i] & 0x3F
        return self.kinds[code] or self._learn(code)

    cdef inline const uint8_t* token_end(self, const uint8_t* at, int kind) except NULL nogil:
        """Where a token ends, given the place after its first character, and that one's kind."""
        cdef int size, unused, first = kind
        if first > MARK:
            if first == FLAG and self.kind(at, &size) == FLAG:
                at += size
            while True:
                kind = self.kind(at, &size)
                if kind != MARK and kind != INNER_SPACE and not (
                        first == PICTURE == kind and memcmp(at - 3, b"\xe2\x80\x8d", 3) == 0):
                    return at
                at += size
        while True:
            while self.byte_kinds[at[0]] == LETTER:
                at += 1
            kind = self.kind(at, &size)
            if kind > MARK and kind != INNER_SPACE and (
                    kind != APOSTROPHE or self.kind(at + size, &unused) != LETTER):
                # Hebrew abbreviates with a quote or gershayim inside, or an apostrophe behind.
                if kind >= SPACE or at[-1] < 0x80 or not is_hebrew(at - 2) or not (at[0] == b"'" or (
                        (at[0] == b'"' or (at[0] == 0xD7 and at[1] == 0xB4)) and is_hebrew(at + size))):
                    return at
            at += size


cdef inline bint is_hebrew(const uint8_t* at) noexcept nogil:
    return 0xD691 <= at[0] << 8 | at[1] <= 0xD7B2  # its points and letters


@cython.final
cdef class Scanner(Arena):
    """One thread's scanner. Text must be valid UTF-8, but may be cut anywhere between calls.

    Recent tokens are counted in a private cache, two to a cache line, so that the shared table
    is only locked for rare ones, and for many of them at once.
    """

    cdef TokenTable table
    cdef Alphabet alphabet
    cdef Lines lines
    cdef bint line_open, line_has_token, paragraph_open
    cdef uint8_t* text
    cdef int carried
    cdef Recent* recent
    cdef int recent_bits
    cdef Pending pending[BATCH + 32]  # 64 bytes may add 32 tokens to a batch
    cdef Request* requests
    cdef Miss* misses  # one for each request
    cdef uint16_t* order
    cdef int n_pending, n_misses
    cdef uint32_t* out
    cdef public int64_t documents
    cdef readonly int64_t tokens, too_long

    def __init__(self, TokenTable table, int cache_bits=16):
        self.table = table
        self.text = <uint8_t*>self.zeros(PIECE + 2 * LONGEST, 1)
        self.recent_bits = cache_bits
        self.recent = <Recent*>self.zeros(2 << cache_bits, sizeof(Recent))
        # A batch may overshoot, but asking the table leaves no more requests than it found.
        self.requests = <Request*>self.zeros(2 * MISSES, sizeof(Request))
        self.misses = <Miss*>self.zeros(2 * MISSES, sizeof(Miss))
        self.order = <uint16_t*>self.zeros(2 * MISSES, sizeof(uint16_t))

    def begin(self, Alphabet alphabet, Lines lines, bint after_token=False):
        """Start on a new text, or in the middle of a line that another scanner began."""
        self.alphabet, self.lines, self.carried = alphabet, lines, 0
        self.line_open = self.line_has_token = self.paragraph_open = after_token

    def scan(self, const uint8_t[::1] data, bint flush=False, bint end=False):
        """The ids of the tokens that are complete. `flush` says that no token goes on past this
        data, and `end` that no line does."""
        ids = np.empty(data.shape[0] + self.carried + 1, np.uint32)
        cdef uint32_t[::1] out = ids
        cdef Py_ssize_t size, at = 0
        with nogil:
            self.out = &out[0]
            while at < data.shape[0]:
                size = min(data.shape[0] - at, <Py_ssize_t>PIECE)
                memcpy(self.text + self.carried, &data[at], size)
                self._scan(self.carried + size, LOOKAHEAD)
                at += size
            if flush or end:
                self._scan(self.carried, 0)
            if end and (self.line_open if self.lines == EACH else self.paragraph_open):
                if self.lines != NEVER:
                    self._end(END_DOCUMENT)
            self._ask_table()
        return ids[:self.out - &out[0]]

    def take(self, lines, Py_ssize_t count):
        """The ids of tokens that need no scanning, as each is ended by a line feed."""
        self.tokens += count
        return self.table.add_lines(lines, np.ones(count, np.int64))

    def finish(self):
        """Hand the private counts to the table."""
        cdef int i
        with nogil:
            for i in range(2 << self.recent_bits):
                self._hand_over(self.recent + i)
                if self.n_misses >= MISSES:
                    self._ask_table()
            self._ask_table()

    cdef int _scan(self, int length, int held_back) except -1 nogil:
        cdef const uint8_t* at = self.text
        cdef const uint8_t* stop = self.text + length - held_back
        cdef const uint8_t* end
        cdef int size, kind
        cdef uint8_t gap = self.alphabet.gap
        memset(self.text + length, 0, 64 + KEY)
        while at < stop:
            at = self._plain_tokens(at, stop)
            if at == stop:
                break
            kind = self.alphabet.kind(at, &size)
            if kind < SPACE:
                end = self.alphabet.token_end(at + size, kind)
                if end > stop:
                    break
                self._token(at, end - at)
                self.line_open = self.line_has_token = self.paragraph_open = True
                at = end + (end[0] == gap)
                continue
            if kind <= INNER_SPACE:
                self.line_open = True
            elif kind == BOUNDARY:
                self._end(END_DOCUMENT if at[0] == 0xFF else END_RECORD)
            else:
                size += at[0] == b"\r" and at[1] == b"\n"
                if self.lines == EACH or (
                        self.lines == BLANK and self.paragraph_open and not self.line_has_token):
                    self._end(END_DOCUMENT)
                self.line_open = self.line_has_token = False
            at += size
        self._resolve()
        self.carried = max(self.text + length - at, 0)  # a cut character runs past the end
        memmove(self.text, at, self.carried)
        if self.carried > LONGEST + 128:
            self._shorten_carry()
        return 0

    cdef int _shorten_carry(self) except -1 nogil:
        """Cut the middle out of a token that is already too long, leaving it too long."""
        cdef int size, head = LONGEST + 16, tail = self.carried - 32
        while self.text[head] & 0xC0 == 0x80 and head < LONGEST + 20:
            head += 1
        # End the head after a letter or mark, as anything in the token can follow one.
        while self.alphabet.kind(self.text + head, &size) == APOSTROPHE and head < LONGEST + 32:
            head += size
        head += size
        while self.text[tail] & 0xC0 == 0x80 and tail < self.carried - 28:
            tail += 1
        memmove(self.text + head, self.text + tail, self.carried - tail)
        self.carried -= tail - head
        return 0

    cdef inline void _end(self, uint32_t boundary) noexcept nogil:
        self.out[0] = boundary
        self.out += 1
        self.documents += boundary == END_DOCUMENT
        self.paragraph_open = False

    cdef inline const uint8_t* _plain_tokens(self, const uint8_t* at, const uint8_t* stop) noexcept nogil:
        """Takes tokens for as long as they are short, of common letters, and end at a gap. Returns
        the place after the last one's gap. No branch depends on a token's length."""
        cdef uint8_t low = self.alphabet.low, high = self.alphabet.high, gap = self.alphabet.gap
        cdef uint64_t letters, others, starts, ends
        cdef int start, end, n, shift = 64 - self.recent_bits
        cdef Recent* recent = self.recent
        cdef uint32_t* out
        cdef Pending* pending
        while low <= at[0] <= high and at + 64 <= stop:
            letters = bytes_within(at, low, high)
            others = ~(letters | bytes_within(at, gap, gap))
            starts, ends = letters & ~(letters << 1), ~letters & (letters << 1) & (others - 1) & ~others
            pending, out, n = self.pending + self.n_pending, self.out, 0
            while ends:
                start = __builtin_ctzll(starts)
                if __builtin_ctzll(ends) - start > KEY:
                    break
                end = __builtin_ctzll(ends)
                make_pending(pending + n, at + start, end - start, recent, shift, out + n)
                starts, ends, n = starts & (starts - 1), ends & (ends - 1), n + 1
            if not n:
                break
            at += end + 1
            self.out, self.tokens = out + n, self.tokens + n
            self.line_open = self.line_has_token = self.paragraph_open = True
            self.n_pending += n
            if self.n_pending >= BATCH:
                self._resolve()
            if others:
                break
        return at

    cdef inline void _token(self, const uint8_t* token, int length) noexcept nogil:
        self.tokens += 1
        if length > LONGEST:
            self.too_long += 1
            return
        if length > KEY:
            self.out[0] = self.table.add(<const char*>token, length, 1)
        else:
            make_pending(
                self.pending + self.n_pending, token, length, self.recent, 64 - self.recent_bits,
                self.out)
            self.n_pending += 1
            if self.n_pending >= BATCH:
                self._resolve()
        self.out += 1

    cdef void _resolve(self) noexcept nogil:
        cdef Pending* pending = self.pending
        cdef Pending* last = pending + self.n_pending
        cdef Recent* recent
        while pending < last:
            recent = pending.pair + same_key(pending.pair[1].key, pending.key)
            if same_key(recent.key, pending.key) and recent.count < 0xFFFFFFFFU:
                recent.count += 1
                pending.out[0] = recent.id
            else:
                self._request(pending.key, 1, Miss(pending.pair, pending.out))
            pending += 1
        self.n_pending = 0
        if self.n_misses >= MISSES:
            self._ask_table()

    cdef inline void _request(self, const uint64_t* key, uint32_t count, Miss miss) noexcept nogil:
        cdef Request* request = self.requests + self.n_misses
        cdef int i, length = 0
        for i in range(3):
            request.key[i] = key[i]
            length += (71 - __builtin_clzll(key[i] | 1)) // 8 * (key[i] != 0)
        request.hash, request.length, request.count = hash_of_key(key, length), length, count
        self.misses[self.n_misses] = miss
        self.n_misses += 1

    cdef void _ask_table(self) noexcept nogil:
        """Each token that missed takes the place of the rarer of a pair, whose count waits for the
        next time."""
        cdef int i, n = self.n_misses
        cdef Request request
        cdef Miss miss
        cdef Recent* recent
        self.table.add_all(self.requests, n, self.order)
        self.n_misses = 0
        for i in range(n):
            __builtin_prefetch(self.misses[i + 16].pair)
            request, miss = self.requests[i], self.misses[i]
            if not miss.out:
                continue
            miss.out[0] = request.id
            recent = miss.pair + (miss.pair[1].count < miss.pair[0].count)
            if same_key(miss.pair[0].key, request.key):
                recent = miss.pair
            elif same_key(miss.pair[1].key, request.key):
                recent = miss.pair + 1
            self._hand_over(recent)
            memcpy(recent.key, request.key, KEY)
            recent.id, recent.count = request.id, 1

    cdef inline void _hand_over(self, Recent* recent) noexcept nogil:
        """The table counted the occurrence that brought the token here."""
        if recent.count > 1:
            self._request(recent.key, recent.count - 1, Miss(NULL, NULL))
            recent.count = 1


cdef inline void make_pending(
    Pending* pending, const uint8_t* token, int length, Recent* recent, int shift, uint32_t* out
) noexcept nogil:
    """The token is looked up a batch later, when its cache line has arrived."""
    cdef uint64_t a, b, c
    memcpy(&a, token, 8)
    memcpy(&b, token + 8, 8)
    memcpy(&c, token + 16, 8)
    pending.key[0] = a = a & KEY_MASKS[length][0]
    pending.key[1] = b = b & KEY_MASKS[length][1]
    pending.key[2] = c = c & KEY_MASKS[length][2]
    recent += 2 * (stir(stir(a, c * 31), b) >> shift)
    pending.pair, pending.out = recent, out
    __builtin_prefetch(recent)


cdef inline bint same_key(const uint64_t* a, const uint64_t* b) noexcept nogil:
    return not ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]))
