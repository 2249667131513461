cimport cython
from libc.stdint cimport uint32_t, uint64_t

from lbl._training._kernels cimport Rule, Workspace
from lbl._training._replica cimport FirstRows
from lbl._training._sampler cimport NoiseSampler


@cython.final
cdef class NceStep:
    cdef Workspace space
    cdef FirstRows targets
    cdef NoiseSampler sampler
    cdef int group, group_noise, padded_noise, lookahead
    cdef float noise_share

    cdef int n_predictions, n_observed, n_groups
    cdef float* predictions
    cdef float* d_predictions
    cdef float* noise_weights
    cdef int* observed_predictions
    cdef int* observed_slots
    cdef float* weights
    cdef double total_weight

    cdef float* factors
    cdef float* noise_factors
    cdef uint32_t* noise_words
    cdef int n_noise_words
    cdef float** noise_rows
    cdef float* scratch

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef void _take_noise(self) noexcept nogil
    cdef float forward(self, float** targets) noexcept nogil
    cdef void backward(self, float** targets, float* d_targets, float* d_biases) noexcept nogil
    cdef void update_noise(self, const Rule* rule) noexcept nogil

    cdef inline void clear(self) noexcept nogil:
        self.n_predictions = self.n_observed = 0
        self.total_weight = 0

    cdef inline void add_prediction(self) noexcept nogil:
        self.noise_weights[self.n_predictions] = 0
        self.n_predictions += 1

    cdef inline void observe(self, int slot, float weight) noexcept nogil:
        """The last prediction should have given the word in this slot."""
        self.observed_predictions[self.n_observed] = self.n_predictions - 1
        self.observed_slots[self.n_observed] = slot
        self.weights[self.n_observed] = weight
        self.n_observed += 1
        self.noise_weights[self.n_predictions - 1] += weight * self.noise_share
        self.total_weight += weight

    cdef inline int _group_size(self, int g) noexcept nogil:
        return (self.n_predictions - g + self.n_groups - 1) // self.n_groups

    cdef inline int _factors_in_group(self, int size) noexcept nogil:
        return ((size + 3) & ~3) * self.padded_noise
