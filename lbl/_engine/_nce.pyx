"""The noise-contrastive step that all models share.

With x(w) = h . q_w + offset_w, a prediction h and its observed word w have the objective

    log sigmoid(x(w)) + (k / m) * sum over m noise words n of log(1 - sigmoid(x(n)))

Up to `group_size` predictions share their m noise words. A group is every n-th
prediction of the block, so that its members lie as far apart in the text as can be. Each group is
one minibatch step for its target rows, and leaves the gradients of its predictions.
"""

cimport cython
from libc.string cimport memmove

from lbl._engine._kernels cimport LBL_BATCH


@cython.final
cdef class NceStep:
    def __init__(self, Workspace space, FirstRows targets, plan):
        cdef int most = plan.block * plan.window.predictions, size = plan.group, m = plan.far_noise
        self.space = space
        self.targets = targets
        self.sampler = NoiseSampler(plan.alias_table)
        self.rule.adagrad = plan.adagrad
        self.group_size, self.noise = size, plan.noise
        # Enough for a block: near and far predictions may each end in a group that is not full.
        self.stock = (most // size + 2) * plan.group_noise + (plan.block // size + 1) * (
            m - plan.group_noise)
        self.noise_words = <uint32_t*>space.zeros(self.stock, sizeof(uint32_t))
        self.predictions = space.listed_rows(most)
        self.weights = space.numbers(most)
        if plan.model.predicts_word:
            self.observed, self.group.own = space.row_pointers(most), space.row_pointers(size)
            self.d_predictions, self.spare = space.row_pointers(most), space.listed_rows(size)
        else:
            self.d_predictions = space.listed_rows(most)
        if plan.defers_steps:
            self.last_predictions, self.last_spare = space.listed_rows(most), space.listed_rows(size)
        self.group.predictions = space.row_pointers(size)
        self.group.d_predictions = space.row_pointers(size)
        self.group.noise = space.row_pointers(m)
        self.group.noise_weights = space.numbers(size)
        self.group.spare = space.listed_rows(LBL_BATCH)
        self.group.weights = space.numbers((size + 3) * (m + 4))
        self.group.factors = space.numbers((size + 3) * (m + 4))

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
        if self.last_predictions:
            self.predictions, self.last_predictions = self.last_predictions, self.predictions
            self.spare, self.last_spare = self.last_spare, self.spare

    cdef void step(self, const int* members, int count, int m) noexcept nogil:
        """Step so many predictions in groups of m noise words, and set their `d_predictions`.
        `members` has their numbers, or is NULL for the first ones, as it must be where each has its
        own observed word."""
        cdef Group* group = &self.group
        cdef int g, i, at, n, groups = (count + self.group_size - 1) // self.group_size
        cdef float share = self.noise / m
        cdef float* h
        cdef float** d_h = self.d_predictions
        cdef Py_ssize_t stride = self.space.layout.stride
        cdef Group lists = self.group
        group.n_noise = m
        for i in range(m, m + 3):
            group.noise[i] = self.space.zero_row
        for g in range(groups):
            group.n = n = (count - g + groups - 1) // groups
            for i in range(n):
                at = members[g + i * groups] if members else g + i * groups
                lists.predictions[i] = h = self.predictions[at]
                if lists.own:
                    lists.own[i] = self.observed[at]
                    # The last group's predictions are done with, and still in the cache.
                    d_h[at] = h - stride if g else self.spare[i]
                lists.d_predictions[i] = d_h[at]
                lists.noise_weights[i] = self.weights[at] * share
            self.targets.rows(self.noise_words + self.n_noise_words, group.n_noise, group.noise)
            self.n_noise_words += group.n_noise
            self.loss += self.space.kernels.step_group(&self.space.layout, &self.rule, group)
