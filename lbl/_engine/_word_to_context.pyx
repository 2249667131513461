"""Predictions of a context from its word, and their gradients."""

cimport cython
from libc.string cimport memset

from lbl._engine._builder cimport Builder
from lbl._engine._kernels cimport Band, Tap
from lbl._engine._random cimport below
from lbl._engine._span cimport Slots, Span

import numpy as np


@cython.final
cdef class WordToContext(Builder):
    """h_i = c_i * r_w predicts the word at tap i (Luo & Xu, equation 3); in ivLBL, h = r_w.

    Taps with the same c_i share one prediction, and its noise words weigh for them all. Neighbouring
    centres observe nearly the same words, so after the groups that share noise, a segment's pairs of
    a prediction and an observed word are one minibatch step. Its centres also share their radius.
    """

    cdef Band* bands  # for each segment
    cdef Tap* taps  # nearest first
    cdef const int* reached  # how many of them lie within each radius
    cdef int longest_radius
    cdef int far_prediction, far_noise  # one that stands for all far taps has more noise words
    cdef bint random_radius
    cdef float** weights  # for each of a centre's predictions: its position weights, and their gradients
    cdef float** d_weights
    cdef int* members[2]  # the numbers of the block's near predictions, and of its far ones
    cdef int n_members[2]

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        window = plan.window
        self.random_radius, self.longest_radius = window.random_radius, max(self.left, self.right)
        offsets = sorted(range(-self.left, self.right + 1), key=abs)[1:]
        reached = np.searchsorted(np.abs(offsets), range(self.longest_radius + 1), "right")
        self.reached = <const int*>self.space.borrow(reached.astype(np.int32), "int32")
        self.taps = <Tap*>self.space.zeros(self.n_taps, sizeof(Tap))
        self.weights = self.space.row_pointers(window.predictions)
        self.d_weights = self.space.row_pointers(window.predictions)
        cdef int i, tap, prediction
        numbers = {}
        for i, offset in enumerate(offsets):
            tap = self.left + offset
            prediction = numbers.setdefault(window.prediction_numbers[tap], len(numbers))
            self.taps[i] = Tap(offset, prediction, 1 if self.random_radius else window.weights[tap])
            self.weights[prediction], self.d_weights[prediction] = self.positions[tap], self.d_positions[tap]
        self.far_noise = plan.far_noise
        self.far_prediction = len(numbers) - 1 if plan.far_noise != plan.group_noise else -1
        for i in range(2):
            self.members[i] = <int*>self.space.zeros(plan.block * window.predictions, sizeof(int))

        cdef Band band
        band.taps, band.positions = self.taps, self.weights
        band.d_centres, band.d_targets = self.gradients, self.gradients + <int>plan.run
        band.d_biases = self.space.numbers(plan.run + self.n_taps)
        band.weights = self.space.numbers(self.n_taps * (plan.run + 3))
        band.factors = self.space.numbers(self.n_taps * (plan.run + 3))
        band.dots = self.space.numbers(self.n_taps * 4 * self.kernels.lanes)
        self.bands = <Band*>self.space.zeros(plan.block, sizeof(Band))
        for i in range(plan.block):
            self.bands[i] = band

    cdef void _lay_out(self, Band* band, Slots* slots) noexcept nogil:
        cdef int radius = self.longest_radius
        if self.random_radius:
            radius = 1 + below(&self.random, radius)
        radius = min(radius, slots.stop - slots.start - 1)
        band.n, band.n_taps = slots.centres, self.reached[radius]
        band.n_predictions = self.taps[band.n_taps - 1].prediction + 1 if band.n_taps else 0
        band.start = max(slots.start - slots.centre, -radius)
        band.stop = min(slots.stop - slots.centre, band.n + radius)
        band.targets = self.span.target_rows + slots.centre
        band.predictions = self.nce.predictions[self.nce.n_predictions]
        band.d_predictions = self.nce.d_predictions[self.nce.n_predictions]

    cdef void _enlist(self, const Band* band) noexcept nogil:
        """Each prediction weighs what it observes."""
        cdef int i, t, at, far, first = self.nce.n_predictions, step = band.n_predictions
        cdef float* weights = self.nce.weights + first
        cdef float total = 0
        cdef Tap tap
        memset(weights, 0, band.n * step * sizeof(float))
        for t in range(band.n_taps):
            tap = self.taps[t]
            for i in range(max(band.start - tap.offset, 0), min(band.stop - tap.offset, band.n)):
                weights[i * step + tap.prediction] += tap.weight
        for i in range(band.n):
            for t in range(step):
                at, far = i * step + t, t == self.far_prediction
                if weights[at]:
                    self.members[far][self.n_members[far]] = first + at
                    self.n_members[far] += 1
                    total += weights[at]
                else:
                    self.kernels.scale(self.layout, self.nce.d_predictions[first + at], 0)
        self.nce.n_predictions += band.n * step
        self.nce.total_weight += total

    cdef void forward(self) noexcept nogil:
        cdef Band* band
        cdef int s
        self.n_members[0] = self.n_members[1] = 0
        for s in range(self.span.n_segments):
            band = self.bands + s
            self._lay_out(band, self.span.slots + s)
            self.kernels.multiply(
                self.layout, band.predictions, self.span.context_rows + self.span.slots[s].centre, band.n,
                self.weights, band.n_predictions)
            self._enlist(band)
        self.nce.step(self.members[0], self.n_members[0], self.group_noise)
        self.nce.step(self.members[1], self.n_members[1], self.far_noise)

    cdef void backward(self) noexcept nogil:
        cdef Band* band
        cdef float** centres
        cdef int s
        for s in range(self.span.n_segments):
            band, centres = self.bands + s, self.span.context_rows + self.span.slots[s].centre
            band.keeps_d_predictions = self.samples_positions()
            self.nce.loss += self.kernels.observe(self.layout, band)
            if band.keeps_d_predictions:
                self._positions_back(band, centres)
            if self.context_rule.rate:
                self.kernels.step_rows(
                    self.layout, &self.nce.rule, band.targets + band.start, band.d_targets, band.d_biases,
                    band.stop - band.start)
                self.kernels.step_rows(self.layout, &self.context_rule, centres, band.d_centres, NULL, band.n)

    cdef void _positions_back(self, const Band* band, float** centres) noexcept nogil:
        cdef float* d_h = band.d_predictions
        cdef float* out
        cdef int i, prediction
        for i in range(band.n):
            for prediction in range(band.n_predictions):
                out = self.d_weights[prediction]
                self.kernels.add_products(self.layout, out, out, &d_h, centres + i, 1)
                d_h += self.layout.stride

    cdef list pairs(self):
        cdef Band band
        found, first = [], 0
        for s in range(self.span.n_segments):
            band, centre = self.bands[s], self.span.slots[s].centre
            for t in range(band.n_taps):
                offset, prediction = self.taps[t].offset, first + self.taps[t].prediction
                for i in range(max(band.start - offset, 0), min(band.stop - offset, band.n)):
                    found.append((s, centre + i, centre + i + offset, prediction + i * band.n_predictions))
            first += band.n * band.n_predictions
        return found
