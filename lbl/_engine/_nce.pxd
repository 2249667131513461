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
    cdef int group_size, stock
    cdef float noise
    cdef double loss, total_weight

    cdef int n_predictions, n_noise_words
    cdef float** predictions
    cdef float** d_predictions
    cdef float** spare
    cdef float** last_predictions  # the room that the last block had, if its gradients are kept
    cdef float** last_spare
    cdef float** observed  # each prediction's own word, in a model that predicts words
    cdef float* weights  # of all that each prediction observes
    cdef uint32_t* noise_words

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef void begin_block(self) noexcept nogil
    cdef void step(self, const int* members, int count, int m) noexcept nogil
