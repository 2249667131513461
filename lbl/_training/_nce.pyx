"""The noise-contrastive step that all models share.

With x(w) = h . q_w + offset_w, a prediction h and its observed word w have the objective

    log sigmoid(x(w)) + (k / m) * sum over m noise words n of log(1 - sigmoid(x(n)))

Up to `group` predictions share their m = `group_noise` noise words. A group is every n-th
prediction of the block, so that its members lie as far apart in the text as can be.
"""

cimport cython
from libc.string cimport memmove

from lbl._training._kernels cimport LBL_SLACK


@cython.final
cdef class NceStep:
    def __init__(self, Workspace space, FirstRows targets, plan, int most_predictions):
        self.space = space
        self.targets = targets
        self.sampler = NoiseSampler(plan.alias_table)
        self.group = plan.group
        self.group_noise = plan.group_noise
        self.padded_noise = (self.group_noise + 3) & ~3
        self.noise_share = plan.noise / plan.group_noise

        cdef int groups = (most_predictions + self.group - 1) // self.group
        cdef int pairs = plan.block * (plan.left + plan.right) + LBL_SLACK
        cdef int factors = pairs + groups * self._factors_in_group(self.group)
        self.lookahead = min(groups * self.group_noise, 256)
        self.predictions = space.rows(groups * ((self.group + 3) & ~3))
        self.d_predictions = space.rows(groups * ((self.group + 3) & ~3))
        self.noise_weights = <float*>space.zeros(most_predictions + LBL_SLACK, sizeof(float))
        self.observed_predictions = <int*>space.zeros(pairs, sizeof(int))
        self.observed_slots = <int*>space.zeros(pairs, sizeof(int))
        self.weights = <float*>space.zeros(factors, sizeof(float))
        self.factors = <float*>space.zeros(factors, sizeof(float))
        self.noise_words = <uint32_t*>space.zeros(
            groups * self.group_noise + self.lookahead, sizeof(uint32_t))
        self.noise_rows = space.row_pointers(groups * self.padded_noise)
        self.scratch = space.rows(4)

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.sampler.state = key
        self.n_noise_words = 0
        self.sampler.draw(self.noise_words, self.lookahead)

    cdef void _take_noise(self) noexcept nogil:
        """Words are drawn `lookahead` before their turn, so that their rows arrive in time."""
        self.n_groups = (self.n_predictions + self.group - 1) // self.group
        cdef int g, i, count = self.n_groups * self.group_noise
        cdef uint32_t* words = self.noise_words
        memmove(words, words + self.n_noise_words, self.lookahead * sizeof(uint32_t))
        self.sampler.draw(words + self.lookahead, count)
        self.n_noise_words = count
        for i in range(self.lookahead, self.lookahead + count):
            self.space.prefetch(self.targets.row(words[i]))
        for g in range(self.n_groups):
            for i in range(self.group_noise):
                self.noise_rows[g * self.padded_noise + i] = self.targets.row(words[i])
            words += self.group_noise

    cdef float forward(self, float** targets) noexcept nogil:
        """Score the block, leave the gradient factors in `factors`, and return the loss."""
        self._take_noise()
        self.space.kernels.score_observed(
            &self.space.layout, self.factors, self.predictions, self.observed_predictions, targets,
            self.observed_slots, self.n_observed)
        cdef int size, g, at = self.n_observed
        while at % 16:
            self.factors[at] = self.weights[at] = 0
            at += 1
        self.noise_factors = self.factors + at
        cdef float** noise = self.noise_rows
        for g in range(self.n_groups):
            size = self._group_size(g)
            self.space.kernels.score_noise(
                &self.space.layout, self.factors + at, self.weights + at,
                self.predictions + g * self.space.layout.stride, self.noise_weights + g,
                size, self.n_groups, noise, self.group_noise)
            at += self._factors_in_group(size)
            noise += self.padded_noise
        return self.space.kernels.logistic(self.factors, self.weights, at)

    cdef void backward(self, float** targets, float* d_targets, float* d_biases) noexcept nogil:
        """Set `d_predictions`, and add the observed words' gradients to their slots."""
        cdef const float* factors = self.noise_factors
        cdef float** noise = self.noise_rows
        cdef int size, g
        for g in range(self.n_groups):
            size = self._group_size(g)
            self.space.kernels.noise_back(
                &self.space.layout, self.d_predictions + g * self.space.layout.stride, factors,
                size, self.n_groups, noise, self.group_noise)
            factors += self._factors_in_group(size)
            noise += self.padded_noise
        self.space.kernels.observed_back(
            &self.space.layout, self.factors, self.predictions, self.observed_predictions, targets,
            self.observed_slots, self.n_observed, self.d_predictions, d_targets, d_biases)

    cdef void update_noise(self, const Rule* rule) noexcept nogil:
        cdef const float* factors = self.noise_factors
        cdef float** noise = self.noise_rows
        cdef int size, g
        for g in range(self.n_groups):
            size = self._group_size(g)
            self.space.kernels.update_noise(
                &self.space.layout, rule, factors,
                self.predictions + g * self.space.layout.stride, size, self.n_groups, noise,
                self.group_noise, self.scratch)
            factors += self._factors_in_group(size)
            noise += self.padded_noise
