"""One Hogwild thread: it claims chunks and trains on them block by block, without the GIL."""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from lbl._engine._builder cimport Builder
from lbl._engine._chunk cimport Chunk
from lbl._engine._kernels cimport Workspace
from lbl._engine._nce cimport NceStep
from lbl._engine._random cimport derive, shuffled
from lbl._engine._span cimport Span

import os

from lbl._engine._context_to_word import ContextToWord
from lbl._engine._word_to_context import WordToContext

cdef extern from * nogil:
    """
    #define lbl_claim(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    #define lbl_peek(flag) __atomic_load_n(flag, __ATOMIC_RELAXED)

    /* Arithmetic on subnormal numbers is many times slower, so training takes them for zero. */
    #if defined(__x86_64__)
    #include <xmmintrin.h>
    #define lbl_get_mode() _mm_getcsr()
    #define lbl_set_mode(mode) _mm_setcsr(mode)
    #define LBL_FLUSH 0x8040
    #elif defined(__aarch64__)
    static inline unsigned long lbl_get_mode(void) {
        unsigned long mode;
        __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    #define lbl_set_mode(mode) __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long)(mode)))
    #define LBL_FLUSH (1 << 24)
    #else
    #define lbl_get_mode() 0
    #define lbl_set_mode(mode) (void)(mode)
    #define LBL_FLUSH 0
    #endif
    """
    unsigned long get_mode "lbl_get_mode"()
    void set_mode "lbl_set_mode"(unsigned long)
    const unsigned long FLUSH "LBL_FLUSH"
    int64_t claim "lbl_claim"(int64_t*)
    int64_t peek "lbl_peek"(int64_t*)


cpdef enum Queue:  # the slots of a queue of work
    NEXT, STOP


cpdef enum Total:  # the slots of a worker's totals
    LOSS, WEIGHT, READ, TRAINED


cpdef inline double rate_share(int64_t epoch, double fraction, int64_t epochs) noexcept nogil:
    """What is left of the starting rate at this fraction of an epoch. It falls linearly to zero."""
    return 1 - (epoch + fraction) / epochs


@cython.final
cdef class Worker:
    """Writes `parameters` and `totals`."""

    cdef Workspace space
    cdef Chunk chunk
    cdef Span span
    cdef Builder builder
    cdef NceStep nce
    cdef float context_lr, target_lr, bias_lr, document_lr, position_lr
    cdef int strips, strip_size
    cdef int64_t n_tokens, n_strips, n_chunks, epochs
    cdef uint64_t seed
    cdef double* totals
    cdef int trained, merge_every, next_merge
    cdef bint frozen

    def __init__(self, plan, parameters, tokens, totals):
        self.space = Workspace(
            plan.instruction_set, parameters.dim, parameters.stride, plan.is_contended)
        self.chunk = Chunk(tokens, plan)
        self.span = Span(self.space, parameters, plan)
        self.builder = (ContextToWord if plan.model.predicts_word else WordToContext)(self.span, plan)
        self.nce = self.builder.nce
        self.context_lr, self.target_lr, self.bias_lr, self.position_lr, self.document_lr = (
            plan.rates)
        self.strips, self.strip_size = plan.strips, plan.strip_size
        self.n_tokens, self.n_strips, self.n_chunks = len(tokens), plan.n_strips, plan.n_chunks
        self.seed, self.epochs, self.frozen = plan.seed, plan.epochs, plan.frozen
        self.merge_every = plan.merge_every
        self.totals = <double*>self.space.borrow(totals, "float64")

    cdef int _open(self, int64_t epoch, int64_t number) noexcept nogil:
        """Read a chunk. Its strips, random numbers and rate follow from its place in the run."""
        cdef uint64_t key = derive(self.seed, epoch)
        cdef int64_t strip, start
        cdef int error
        self.chunk.clear()
        for strip in range(number * self.strips, min((number + 1) * self.strips, self.n_strips)):
            start = shuffled(strip, self.n_strips, derive(key, 0)) * self.strip_size
            error = self.chunk.add_strip(
                start, min(start + self.strip_size, self.n_tokens), derive(key, 1))
            if error:
                return error
        cdef double share = rate_share(epoch, (number + 0.5) / self.n_chunks, self.epochs)
        self._begin(derive(key, 2 + number), 1 if self.frozen else share)
        return 0

    cdef void _begin(self, uint64_t key, float rate) noexcept nogil:
        self.nce.restart(derive(key, 0))
        self.builder.random = derive(key, 1)
        self.builder.context_rule.rate = rate * self.context_lr
        self.nce.rule.rate = rate * self.target_lr
        self.nce.rule.bias_rate = rate * self.bias_lr
        self.builder.document_rule.rate = rate * self.document_lr
        self.builder.position_rate = rate * self.position_lr if self.span.learns_positions else 0
        self.builder.turn = self.trained = 0
        self.next_merge = self.merge_every
        self.span.load(self.chunk)

    cdef bint _step(self) noexcept nogil:
        """Train on the next block, if any."""
        if not self.span.n_upcoming:
            return False
        if self.trained >= self.next_merge and not self.frozen:
            self.next_merge = self.trained + self.merge_every
            self.span.merge_busiest()
            self.span.load_busiest()
        self.space.start_prefetching()
        self.nce.begin_block()
        self.trained += self.span.next_block(self.chunk)
        self.builder.forward()
        self.builder.backward()
        self.builder.step_positions()
        return True

    cdef void _close(self) noexcept nogil:
        if self.frozen:
            self.span.documents.count = 0  # what they learned must not reach another chunk
        else:
            self.span.documents.merge()
            self.span.merge_busiest()
        self.totals[<int>LOSS] += self.nce.loss
        self.totals[<int>WEIGHT] += self.nce.total_weight
        self.totals[<int>READ] += self.chunk.n_read
        self.totals[<int>TRAINED] += self.trained

    def run(self, queue, int64_t epoch, int64_t until):
        """Train on the chunks that this thread claims from the queue, until the queue reaches
        chunk `until` or is told to stop."""
        cdef int64_t[::1] shared = queue
        cdef int64_t number
        cdef int error = 0
        cdef unsigned long mode = get_mode()
        with nogil:
            set_mode(mode | FLUSH)
            while not peek(&shared[<int>STOP]):
                number = claim(&shared[<int>NEXT])
                if number >= until:
                    break
                error = self._open(epoch, number)
                if error:
                    break
                while self._step():
                    pass
                self._close()
            set_mode(mode)
        _check(error)

    cdef int _fit_document(self, int64_t epochs, int64_t* trained, int64_t* queue) noexcept nogil:
        """Train the document that the chunk is confined to. Nothing depends on where it lies."""
        cdef int64_t epoch, start, stop, low = self.chunk.low, length = self.chunk.high - low
        cdef uint64_t key
        cdef int error
        for epoch in range(epochs):
            key, start = derive(self.seed, epoch), 0
            while start < length:
                if peek(queue + <int>STOP):
                    return 0
                stop = min(start + self.strip_size, length)
                self.chunk.clear()
                error = self.chunk.add_strip(low + start, low + stop, derive(key, 1))
                if error:
                    return error
                self._begin(
                    derive(key, 2 + start), rate_share(epoch, 0.5 * (start + stop) / length, epochs))
                while self._step():
                    pass
                self.span.documents.merge()
                self._close()
                trained[0] += self.trained
                start = stop
        return 0

    def infer(self, queue, const int64_t[::1] starts, int64_t epochs):
        """Fit the documents that this thread claims from the queue. The plan must be frozen."""
        cdef int64_t[::1] shared = queue
        cdef int64_t number, trained
        cdef int error = 0
        cdef unsigned long mode = get_mode()
        with nogil:
            set_mode(mode | FLUSH)
            while not error and not peek(&shared[<int>STOP]):
                number = claim(&shared[<int>NEXT])
                if number + 1 >= starts.shape[0]:
                    break
                self.chunk.confine(starts[number], starts[number + 1] - 1, number)
                trained = 0
                error = self._fit_document(epochs, &trained, &shared[0])
                if not error and not trained:  # a short text of frequent words
                    self.chunk.subsamples = False
                    error = self._fit_document(epochs, &trained, &shared[0])
                    self.chunk.subsamples = True
            set_mode(mode)
        _check(error)

    # `run` in pieces, for tests and benchmarks that must see or interleave single blocks.

    def open(self, int64_t epoch, int64_t number):
        _check(self._open(epoch, number))

    def step(self):
        return self._step()

    def close(self):
        self._close()

    def last_block(self):
        """The last step's (segment, centre, observed word, prediction), with words given by their
        places among the chunk's; its noise words; and each segment's (lane, stop, will go on)."""
        pairs = []
        for s, centre, observed, prediction in self.builder.pairs():
            shift = self.span.segments[<int>s].start - self.span.slots[<int>s].centre
            pairs.append((s, centre + shift, observed + shift, prediction))
        noise = [self.nce.noise_words[i] for i in range(self.nce.n_noise_words)]
        segments = []
        for segment in self.span.segments[:self.span.n_segments]:
            segments.append((segment.lane, segment.stop, segment.will_go_on))
        return pairs, noise, segments

    def words(self):
        """The open chunk's words after subsampling, margins included."""
        return [self.chunk.words[i] for i in range(self.chunk.n_words)]


cdef _check(int error):
    if error:
        raise OSError(error, os.strerror(error))
