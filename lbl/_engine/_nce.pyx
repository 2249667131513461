"""The noise-contrastive step that all models share.

With x(w) = h . q_w + offset_w, a prediction h and its observed word w have the objective

    log sigmoid(x(w)) + (k / m) * sum over m noise words n of log(1 - sigmoid(x(n)))

Up to `group_size` predictions share their m = `group_noise` noise words. A group is every n-th
prediction of the block, so that its members lie as far apart in the text as can be. Each group is
one minibatch step for its target rows, and leaves the gradients of its predictions.
"""

cimport cython
from libc.string cimport memmove, memset

from lbl._engine._kernels cimport LBL_RUN, LBL_SLACK


@cython.final
cdef class NceStep:
    def __init__(self, Workspace space, FirstRows targets, plan, int most_predictions):
        self.space = space
        self.targets = targets
        self.sampler = NoiseSampler(plan.alias_table)
        self.rule.adagrad = plan.adagrad
        self.group_size = plan.group
        self.group_noise = plan.group_noise
        self.noise_share = plan.noise / plan.group_noise

        cdef int groups = (most_predictions + self.group_size - 1) // self.group_size
        cdef int shared = max(self.group_noise, LBL_RUN + plan.left + plan.right)
        cdef int scratch = (max(self.group_size, LBL_RUN) + 3) * (shared + 4) + 16
        self.stock = (groups + 1) * self.group_noise
        self.predictions = space.rows(groups * ((self.group_size + 3) & ~3))
        self.d_predictions = space.rows(groups * ((self.group_size + 3) & ~3))
        self.noise_weights = <float*>space.zeros(most_predictions + LBL_SLACK, sizeof(float))
        self.observed = space.row_pointers(most_predictions)
        self.noise_words = <uint32_t*>space.zeros(self.stock, sizeof(uint32_t))
        self.group.shared = space.row_pointers(shared)
        self.group.weights = <float*>space.zeros(scratch, sizeof(float))
        self.group.factors = <float*>space.zeros(scratch, sizeof(float))
        self.group.rates = <float*>space.zeros(scratch, sizeof(float))

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.loss = self.total_weight = 0
        self.sampler.state = key
        self.n_noise_words = self.stock

    cdef void begin_block(self) noexcept nogil:
        """Replace the noise words that the last block used, and prefetch their rows."""
        cdef int left = self.stock - self.n_noise_words
        cdef uint32_t* words = self.noise_words
        memmove(words, words + self.n_noise_words, left * sizeof(uint32_t))
        self.sampler.draw(words + left, self.n_noise_words)
        self.targets.prefetch(words + left, self.n_noise_words)
        self.n_predictions = self.n_noise_words = 0

    cdef void against_noise(self, bint each_has_observed) noexcept nogil:
        """Step all groups of the block, and set `d_predictions`."""
        cdef int groups = (self.n_predictions + self.group_size - 1) // self.group_size
        cdef int g, i, m = self.group_noise, stride = self.space.layout.stride
        cdef uint32_t* words = self.noise_words
        self.n_noise_words = groups * m
        self.group.step, self.group.n_shared, self.group.adds = groups, m, False
        for i in range(m, m + 3):
            self.group.shared[i] = self.space.zero_row
        for g in range(groups):
            self.targets.rows(words + g * m, m, self.group.shared)
            self.group.n = (self.n_predictions - g + groups - 1) // groups
            self.group.predictions = self.predictions + g * stride
            self.group.d_predictions = self.d_predictions + g * stride
            self.group.own = self.observed + g if each_has_observed else NULL
            self.group.noise_weights = self.noise_weights + g
            self.step()

    cdef void open_shared(self, int first, int n, float** rows, int n_rows) noexcept nogil:
        """Begin a group of neighbouring predictions that observe these target rows. Its step adds
        to `d_predictions`."""
        cdef int i, stride = self.space.layout.stride
        for i in range(n_rows + 3):
            self.group.shared[i] = rows[i] if i < n_rows else self.space.zero_row
        self.group.n, self.group.step, self.group.n_shared, self.group.adds = n, 1, n_rows, True
        self.group.predictions = self.predictions + first * stride
        self.group.d_predictions = self.d_predictions + first * stride
        self.group.own = NULL
        self.group.noise_weights = NULL
        memset(self.group.weights, 0, ((n + 3) & ~3) * ((n_rows + 3) & ~3) * sizeof(float))

    cdef void step(self) noexcept nogil:
        self.loss += self.space.kernels.score(&self.space.layout, &self.group)
        self.space.kernels.score_back(&self.space.layout, &self.group)
        if self.rule.rate:
            self.space.kernels.step_targets(&self.space.layout, &self.rule, &self.group)
