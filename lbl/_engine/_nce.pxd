cimport cython
from libc.stdint cimport uint32_t, uint64_t

from lbl._engine._kernels cimport Group, Rule, Workspace
from lbl._engine._replica cimport FirstRows
from lbl._engine._sampler cimport NoiseSampler


@cython.final
cdef class NceStep:
    cdef Workspace space
    cdef FirstRows targets
    cdef NoiseSampler sampler
    cdef Rule rule
    cdef Group group
    cdef int group_size, group_noise, stock
    cdef float noise_share
    cdef double loss, total_weight

    cdef int n_predictions, n_noise_words
    cdef float* predictions
    cdef float* d_predictions
    cdef float* noise_weights
    cdef float** observed
    cdef uint32_t* noise_words

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef void begin_block(self) noexcept nogil
    cdef void against_noise(self, bint each_has_observed) noexcept nogil
    cdef void open_shared(self, int first, int n, float** rows, int n_rows) noexcept nogil
    cdef void step(self) noexcept nogil

    cdef inline void add(self, float* observed, float weight) noexcept nogil:
        """One more prediction, with its own observed word if any, and all that it observes weighs."""
        self.observed[self.n_predictions] = observed
        self.noise_weights[self.n_predictions] = weight * self.noise_share
        self.n_predictions += 1

    cdef inline void weigh(self, int prediction, int word, float weight) noexcept nogil:
        """Between `open_shared` and `step`."""
        self.group.weights[(word & ~3) * ((self.group.n + 3) & ~3) + 4 * prediction + (word & 3)] = weight
