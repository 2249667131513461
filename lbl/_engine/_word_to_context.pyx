"""Predictions of a context from its word, and their gradients."""

cimport cython
from libc.stdlib cimport abs
from libc.string cimport memset

from lbl._engine._builder cimport Builder
from lbl._engine._random cimport below
from lbl._engine._span cimport Slots, Span

import numpy as np


cdef struct Reach:
    # A tap beside the centre. Taps that share a prediction follow each other.
    int offset, prediction
    float weight


@cython.final
cdef class WordToContext(Builder):
    """h_i = c_i * r_w predicts the word at tap i (Luo & Xu, equation 3); in ivLBL, h = r_w.

    Taps with the same c_i share one prediction, and its noise words weigh for them all. Neighbouring
    centres observe nearly the same words, so after the groups that share noise, a segment's pairs of
    a prediction and an observed word are one minibatch step.
    """

    cdef Reach* reaches  # nearest first
    cdef const int* reached  # how many of them lie within each radius
    cdef int longest_radius, far_noise
    cdef int* near  # the numbers of predictions
    cdef int* far
    cdef bint random_radius
    cdef int* centre_starts  # among the predictions, for each centre of the block
    cdef int* pair_starts  # for each prediction
    cdef int* taps  # one of each prediction's
    cdef float** weights  # each prediction's position weights
    # For each pair:
    cdef float** pair_predictions
    cdef float** pair_targets
    cdef int* pair_slots
    cdef float* pair_weights
    cdef float* factors
    # For each slot of one segment, with room for every tap:
    cdef int* n_scorers
    cdef float** scorers
    cdef float* scorer_factors
    cdef float** stepped
    cdef float* d_biases

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        window, space = plan.window, self.space
        cdef int i, pairs = plan.block * self.n_taps, slots = plan.run + self.n_taps
        cdef int predictions = plan.block * window.predictions
        self.random_radius, self.longest_radius = window.random_radius, max(self.left, self.right)
        offsets = sorted(range(-self.left, self.right + 1), key=abs)[1:]
        self.reaches = <Reach*>self.space.zeros(self.n_taps, sizeof(Reach))
        for i, offset in enumerate(offsets):
            weight = 1 if self.random_radius else window.weights[self.left + offset]
            self.reaches[i] = Reach(offset, window.prediction_numbers[self.left + offset], weight)
        reached = np.searchsorted(np.abs(offsets), range(self.longest_radius + 1), "right")
        self.reached = <const int*>self.space.borrow(reached.astype(np.int32), "int32")
        self.centre_starts = <int*>self.space.zeros(plan.block + 1, sizeof(int))
        self.pair_starts = <int*>self.space.zeros(predictions + 1, sizeof(int))
        self.taps = <int*>self.space.zeros(predictions, sizeof(int))
        self.near = <int*>self.space.zeros(predictions + 1, sizeof(int))
        self.far, self.far_noise = <int*>self.space.zeros(predictions + 1, sizeof(int)), plan.far_noise
        self.weights = self.space.row_pointers(predictions)
        self.pair_predictions = self.space.row_pointers(pairs)
        self.pair_targets = self.space.row_pointers(pairs)
        self.pair_slots = <int*>self.space.zeros(pairs, sizeof(int))
        self.pair_weights, self.factors = self.space.numbers(pairs), self.space.numbers(pairs)
        self.n_scorers = <int*>self.space.zeros(slots, sizeof(int))
        self.scorers = self.space.row_pointers(slots * self.n_taps)
        self.scorer_factors = self.space.numbers(slots * self.n_taps)
        self.stepped, self.d_biases = self.space.row_pointers(slots), self.space.numbers(slots)

    cdef int _add_centre(self, Slots* slots, int centre, int pair) noexcept nogil:
        """Lists its predictions, and its pairs from this one on. Returns the next pair."""
        cdef int radius = self.longest_radius, last = -1, i, slot, at = self.nce.n_predictions - 1
        cdef Reach reach
        cdef float* totals = self.nce.weights
        cdef float** targets = self.span.target_rows
        if self.random_radius:
            radius = 1 + below(&self.random, radius)
        for i in range(self.reached[radius]):
            reach = self.reaches[i]
            slot = centre + reach.offset
            if not slots.start <= slot < slots.stop:
                continue
            if reach.prediction != last:
                last, at = reach.prediction, at + 1
                self.pair_starts[at], totals[at] = pair, 0
                self.taps[at] = self.left + reach.offset
                self.weights[at] = self.positions[self.left + reach.offset]
            totals[at] += reach.weight
            self.pair_predictions[pair], self.pair_targets[pair] = self.nce.predictions[at], targets[slot]
            self.pair_slots[pair], self.pair_weights[pair] = slot - slots.start, reach.weight
            pair += 1
        self.nce.n_predictions = at + 1
        return pair

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef int* start = self.centre_starts
        cdef int s, centre, pair = 0
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            for centre in range(slots.centre, slots.centre + slots.centres):
                pair = self._add_centre(slots, centre, pair)
                start[1] = self.nce.n_predictions
                self.kernels.multiply(
                    self.layout, self.nce.predictions[start[0]], self.span.context_rows[centre],
                    self.weights + start[0], start[1] - start[0])
                start += 1
        self.pair_starts[self.nce.n_predictions] = pair
        self._against_noise()

    cdef void _against_noise(self) noexcept nogil:
        """A prediction that stands for all far taps needs more noise words than the others."""
        cdef int at, n_near = 0, n_far = 0
        cdef bint is_far
        cdef float weight = 0
        for at in range(self.nce.n_predictions):
            is_far = (self.far_noise != self.group_noise) & (abs(self.taps[at] - self.left) > 1)
            self.near[n_near] = self.far[n_far] = at
            n_near, n_far = n_near + (not is_far), n_far + is_far
            weight += self.nce.weights[at]
        self.nce.total_weight += weight
        self.nce.step(self.near, n_near, self.group_noise)
        self.nce.step(self.far, n_far, self.far_noise)

    cdef void backward(self) noexcept nogil:
        cdef const int* starts = self.centre_starts
        cdef Slots* slots
        cdef int s
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            self._observe(starts[0], starts[slots.centres])
            if self.context_rule.rate:
                if self.samples_positions():
                    self._positions_back(slots, starts)
                self._step_targets(slots, starts)
                self._step_centres(slots, starts)
            starts += slots.centres

    cdef void _observe(self, int start, int stop) noexcept nogil:
        """Score these predictions' pairs, and add to their gradients."""
        cdef int i, first = self.pair_starts[start]
        self.nce.loss += self.kernels.score_pairs(
            self.layout, self.factors + first, self.pair_predictions + first,
            self.pair_targets + first, self.pair_weights + first, self.pair_starts[stop] - first)
        for i in range(start, stop):
            first = self.pair_starts[i]
            self.kernels.add_rows(
                self.layout, self.nce.d_predictions[i], self.nce.d_predictions[i],
                self.pair_targets + first, self.factors + first, self.pair_starts[i + 1] - first)

    cdef void _step_targets(self, Slots* slots, const int* starts) noexcept nogil:
        cdef int pair, slot, at, i, n = 0
        cdef float d_bias
        memset(self.n_scorers, 0, (slots.stop - slots.start) * sizeof(int))
        for pair in range(self.pair_starts[starts[0]], self.pair_starts[starts[slots.centres]]):
            slot = self.pair_slots[pair]
            at = slot * self.n_taps + self.n_scorers[slot]
            self.scorers[at], self.scorer_factors[at] = self.pair_predictions[pair], self.factors[pair]
            self.n_scorers[slot] += 1
        for slot in range(slots.stop - slots.start):
            if not self.n_scorers[slot]:
                continue
            at, d_bias = slot * self.n_taps, 0
            self.kernels.add_rows(
                self.layout, self.gradients[n], NULL, self.scorers + at, self.scorer_factors + at,
                self.n_scorers[slot])
            for i in range(self.n_scorers[slot] if self.nce.rule.bias_rate else 0):
                d_bias += self.scorer_factors[at + i]
            self.stepped[n], self.d_biases[n] = self.span.target_rows[slots.start + slot], d_bias
            n += 1
        self.kernels.step_rows(
            self.layout, &self.nce.rule, self.stepped, self.gradients, self.d_biases, n)

    cdef void _step_centres(self, Slots* slots, const int* starts) noexcept nogil:
        cdef int i
        for i in range(slots.centres):
            self.kernels.add_products(
                self.layout, self.gradients[i], NULL, self.weights + starts[i],
                self.nce.d_predictions + starts[i], starts[i + 1] - starts[i])
        self.kernels.step_rows(
            self.layout, &self.context_rule, self.span.context_rows + slots.centre, self.gradients,
            NULL, slots.centres)

    cdef void _positions_back(self, Slots* slots, const int* starts) noexcept nogil:
        cdef int i, at
        cdef float* out
        for i in range(slots.centres):
            for at in range(starts[i], starts[i + 1]):
                out = self.d_positions[self.taps[at]]
                self.kernels.add_products(
                    self.layout, out, out, self.nce.d_predictions + at,
                    self.span.context_rows + slots.centre + i, 1)

    cdef list pairs(self):
        found, number = [], 0
        for s in range(self.span.n_segments):
            slots = self.span.slots[s]
            for centre in range(slots.centre, slots.centre + slots.centres):
                for at in range(self.centre_starts[number], self.centre_starts[number + 1]):
                    for pair in range(self.pair_starts[at], self.pair_starts[at + 1]):
                        found.append((s, centre, slots.start + self.pair_slots[pair], at))
                number += 1
        return found
