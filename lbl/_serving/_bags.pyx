"""Weighted sums of rows over documents. The order of every sum follows from its document alone."""

cimport cython
from libc.math cimport powf, sqrtf
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from lbl._base._arena cimport Arena
from lbl._base._prefetch cimport prefetch
from lbl._tokens._sentinels cimport END_DOCUMENT, END_RECORD

import numpy as np

cdef extern from * nogil:
    """
    static inline void lbl_add_row(float *restrict to, const float *restrict row, float by, int n) {
        for (int d = 0; d < n; d++) to[d] += by * row[d];
    }
    """
    void add_row "lbl_add_row"(float* to, const float* row, float by, int n)

cdef enum:
    AHEAD = 6  # rows


cdef inline float length(const float* row, int n) noexcept nogil:
    cdef double squares = 0
    cdef int d
    for d in range(n):
        squares += <double>row[d] * row[d]
    return sqrtf(squares)


cdef inline void send_for(const float* row, int n) noexcept nogil:
    cdef int line
    for line in range(min((n + 15) // 16, 8)):
        prefetch(row + 16 * line)


cdef void multiply(float* out, const float* row, const float* matrix, int n) noexcept nogil:
    """out = the row at unit length times the matrix, which is the identity if it is NULL."""
    cdef float size = length(row, n)
    cdef int d
    memset(out, 0, n * sizeof(float))
    if size and not matrix:
        add_row(out, row, 1 / size, n)
    for d in range(n if size and matrix else 0):
        add_row(out, matrix + d * n, row[d] / size, n)


def project(const float[:, ::1] rows, const float[:, ::1] matrix):
    """The rows at unit length times `matrix`, if there is one, and the lengths of the results."""
    cdef int dim = rows.shape[1]
    cdef float[:, ::1] out = np.empty((rows.shape[0], dim), np.float32)
    cdef float[::1] lengths = np.empty(rows.shape[0], np.float32)
    cdef const float* by = NULL if matrix is None else &matrix[0, 0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            multiply(&out[i, 0], &rows[i, 0], by, dim)
            lengths[i] = length(&out[i, 0], dim)
    return out.base, lengths.base


cdef double HALF_WEIGHT = 5e-3  # the share of the text at which a word's weight is halved
cdef double RARE_POWER = 1.1, FREQUENT_POWER = 0.3, HALF_POWER = 5e-5  # of a count; where it is midway
cdef float EVENING = 0.6  # a topic row is divided by its length to this power


cdef inline void set_terms(float* terms, double share, float size, float evening) noexcept nogil:
    """A rare word that comes again is the document's subject. A frequent one is only habit."""
    terms[0] = HALF_WEIGHT / (HALF_WEIGHT + share) / (powf(size, evening) if size else 1)
    terms[1] = FREQUENT_POWER + (RARE_POWER - FREQUENT_POWER) * HALF_POWER / (HALF_POWER + share)


def terms(const float[:] shares, const float[:] sizes):
    """For words with these shares of the text, whose rows have these lengths and are to have 1."""
    cdef float[:, ::1] out = np.empty((shares.shape[0], 2), np.float32)
    cdef Py_ssize_t i
    for i in range(shares.shape[0]):
        set_terms(&out[i, 0], shares[i], sizes[i], 1)
    return out.base


cdef struct Matrix:
    const char* numbers
    Py_ssize_t count, stride
    bint is_half


cdef Matrix matrix_of(array, int dim) except *:
    if array.shape[1:] != (dim,) or array.dtype.str not in ("<f2", "<f4") or (
            array.size and dim > 1 and array.strides[1] != array.itemsize):
        raise ValueError("expected rows of floats")
    return Matrix(<const char*><size_t>array.ctypes.data, len(array), array.strides[0], array.itemsize == 2)


cdef inline void load_row(float* out, const Matrix* matrix, Py_ssize_t row, int n) noexcept nogil:
    cdef const uint16_t* halves = <const uint16_t*>(matrix.numbers + row * matrix.stride)
    cdef uint32_t bits
    cdef int d
    if not matrix.is_half:
        memcpy(out, halves, n * sizeof(float))
        return
    for d in range(n):  # the same bits are a float that is 2 ** 112 times too small
        bits = <uint32_t>(halves[d] & 0x8000) << 16 | <uint32_t>(halves[d] & 0x7FFF) << 13
        memcpy(out + d, &bits, sizeof(float))
        out[d] *= <float>5192296858534827628530496329220096.0


@cython.final
cdef class WordRows:
    """What each word adds to a document. The first words have a row in `head`, and the others get
    one from their vector. It keeps nothing, so threads may share it."""

    cdef object kept
    cdef Matrix vectors, head
    cdef const float[::1] shares
    cdef const float* from_vectors
    cdef const float* whitening
    cdef int dim

    def __init__(self, vectors, shares, head, const float[:, ::1] from_vectors, const float[:, ::1] whitening):
        self.kept, self.dim = (vectors, head, from_vectors, whitening), vectors.shape[1]
        self.vectors, self.head = matrix_of(vectors, self.dim), matrix_of(head, self.dim)
        squares = [square for square in self.kept[2:] if square is not None]
        if len(shares) != len(vectors) or any([s.shape != (self.dim, self.dim) for s in squares]):
            raise ValueError("the arrays do not fit together")
        self.shares = shares
        self.from_vectors = NULL if from_vectors is None else &from_vectors[0, 0]
        self.whitening = NULL if whitening is None else &whitening[0, 0]

    cdef int _row(self, int64_t word, float* row, float* terms, float* spare) except -1 nogil:
        if not 0 <= word < self.vectors.count:
            with gil:
                raise IndexError(word)
        if word < self.head.count:
            load_row(row, &self.head, word, self.dim)
        else:
            load_row(spare, &self.vectors, word, self.dim)
            multiply(row, spare, self.from_vectors, self.dim)
        set_terms(terms, self.shares[word], length(row, self.dim), EVENING)
        return 0

    def fill(self, const int64_t[::1] words, float[:, ::1] rows, float[:, ::1] terms):
        """A table for `Bags`, with a row for each of these words."""
        cdef float[::1] spare = np.empty(self.dim, np.float32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(words.shape[0]):
                self._row(words[i], &rows[i, 0], &terms[i, 0], &spare[0])

    def features(self, list words, WordRows others, float[:, ::1] out, Py_ssize_t document):
        """As `Bags` would give them, for a document's words. `others` has those from -1 down, and None
        is no word. Returns whether there was any."""
        cdef bytearray memory = bytearray(3 * self.dim * sizeof(float))
        cdef float* total = <float*><char*>memory
        cdef float* row = total + self.dim
        cdef float terms[2]
        cdef int64_t word
        cdef uint32_t count
        cdef float amount
        cdef dict counts = {}
        for key in words:
            if key is not None:
                counts[key] = counts.get(key, 0) + 1
        for word, count in counts.items():
            if word >= 0:
                self._row(word, row, terms, row + self.dim)
            elif others is not None:
                others._row(~word, row, terms, row + self.dim)
            amount = 1 if count == 1 else powf(count, terms[1])
            add_row(total, row, amount * terms[0], self.dim)
        multiply(row, total, self.whitening, self.dim)
        multiply(&out[document, 0], row, NULL, self.dim)
        return len(counts) > 0


cdef struct Table:
    const float* rows
    const float* terms  # for each row: its weight, and the power of its count
    Py_ssize_t count, stride


cdef Table table_of(const float[:, :] rows, const float[:, ::1] terms) except *:
    if not rows.shape[0]:
        return Table(NULL, NULL, 0, 0)
    return Table(&rows[0, 0], &terms[0, 0], rows.shape[0], rows.strides[0] // sizeof(float))


@cython.final
cdef class Bags(Arena):
    """One thread's. A document's vector is the sum over its distinct words of weight * count ** power
    * row, times `whitening`, at unit length. Words are numbered through `head` and then `tail`,
    each a matrix of rows and one of terms."""

    cdef Table head, tail
    cdef const float* whitening
    cdef int dim
    cdef uint32_t* counts
    cdef uint32_t* words  # the distinct ones of the open document, as they first came
    cdef float* amounts
    cdef float* total
    cdef int64_t n_words, n_tokens, longest
    cdef float[:, ::1] sums, own_sums
    cdef float[::1] weights, own_weights
    cdef Py_ssize_t n_summed

    def __init__(self, head, tail, const float[:, ::1] whitening):
        self._kept += [head, tail, whitening]
        self.head, self.tail = table_of(head[0], head[1]), table_of(tail[0], tail[1])
        self.dim = head[0].shape[1]
        self.whitening = NULL if whitening is None else &whitening[0, 0]
        size = self.head.count + self.tail.count + 1
        self.counts = <uint32_t*>self.zeros(size, sizeof(uint32_t))
        self.words = <uint32_t*>self.zeros(size + AHEAD, sizeof(uint32_t))
        self.amounts = <float*>self.zeros(size, sizeof(float))
        self.total = <float*>self.zeros(2 * self.dim, sizeof(float))
        self.longest = -1

    def cut_after(self, int64_t longest):
        """From now on, so many words make a document of their own, and an empty one has no row."""
        self.longest = longest

    def add_to(self, sums, weights, int n_own):
        """From now on, each document's vector is added to its first words' rows of `sums`, and
        the count ** power that this is multiplied by to their `weights`. Other threads may add to
        them too, so the sums of the `n_own` most frequent words wait for `hand_over`."""
        self.sums, self.weights, self.n_summed = sums, weights, len(weights)
        self.own_sums, self.own_weights = np.zeros_like(sums[:n_own]), np.zeros_like(weights[:n_own])

    def hand_over(self):
        self.sums.base[:len(self.own_sums)] += self.own_sums.base
        self.weights.base[:len(self.own_sums)] += self.own_weights.base

    cdef inline const Table* _table(self, uint32_t* word) noexcept nogil:
        """The word's, and its number in that."""
        if word[0] < self.head.count:
            return &self.head
        word[0] -= self.head.count
        return &self.tail

    cdef void _close(self, float* out) noexcept nogil:
        cdef const Table* table
        cdef uint32_t word, count
        cdef int64_t i
        memset(self.total, 0, self.dim * sizeof(float))
        for i in range(self.n_words):
            word = self.words[i + AHEAD]
            table = self._table(&word)
            send_for(table.rows + word * table.stride, self.dim)
            word = self.words[i]
            count, self.counts[word] = self.counts[word], 0
            table = self._table(&word)
            self.amounts[i] = 1 if count == 1 else powf(count, table.terms[2 * word + 1])
            add_row(
                self.total, table.rows + word * table.stride,
                self.amounts[i] * table.terms[2 * word], self.dim)
        multiply(self.total + self.dim, self.total, self.whitening, self.dim)
        multiply(out, self.total + self.dim, NULL, self.dim)
        for i in range(self.n_words if self.n_summed else 0):
            if self.words[i + AHEAD] < self.n_summed:
                send_for(&self.sums[self.words[i + AHEAD], 0], self.dim)
            word = self.words[i]
            if word < self.own_sums.shape[0]:
                add_row(&self.own_sums[word, 0], out, self.amounts[i], self.dim)
                self.own_weights[word] += self.amounts[i]
            elif word < self.n_summed:
                add_row(&self.sums[word, 0], out, self.amounts[i], self.dim)
                self.weights[word] += self.amounts[i]
        self.n_words = self.n_tokens = 0

    def feed(self, const uint32_t[::1] ids, float[:, ::1] out):
        """Writes a row for each document that ends in these ids, as far as `out` has room. Returns
        how many ids it took, and how many rows it wrote."""
        cdef Py_ssize_t at = 0, rows = 0
        cdef uint32_t id
        with nogil:
            while at < ids.shape[0] and rows < out.shape[0]:
                id = ids[at]
                at += 1
                if id < END_RECORD:
                    self.words[self.n_words] = id
                    self.n_words += not self.counts[id]
                    self.counts[id] += self.counts[id] < 0xFFFFFFFFU
                    self.n_tokens += 1
                if self.n_tokens == self.longest or (
                        id == END_DOCUMENT and (self.n_tokens or self.longest < 0)):
                    self._close(&out[rows, 0])
                    rows += 1
        return at, rows
