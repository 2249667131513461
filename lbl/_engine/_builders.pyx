"""Three ways to turn a span of words into predictions, and to carry their gradients back.

A tap is a place in the window: `left` of them before the centre, the centre, `right` after it.
Row t of the position weights belongs to tap t, and the row after the last tap to the document.
"""

cimport cython

from lbl._engine._kernels cimport LBL_RUN
from lbl._engine._random cimport below
from lbl._engine._span cimport Slots


cdef class Builder:
    def __init__(self, Span span, plan, int predictions_per_centre=1):
        cdef int most = plan.block * predictions_per_centre
        self.span = span
        self.space = span.space
        self.nce = NceStep(span.space, span.target, plan, most)
        self.context_rule.adagrad = plan.adagrad
        self.document_rule.adagrad = True  # one rate could not suit both a sentence and a novel
        self.d_positions = self.space.rows(span.positions.count) if plan.position_weights else NULL
        self.position_sampling = plan.position_sampling
        self.window = <const float*>self.space.borrow(plan.window_weights, "float32")
        self.taps = <int*>self.space.zeros(most + LBL_RUN, sizeof(int))

    cdef void forward(self) noexcept nogil:
        """Make the block's predictions, and take the NCE step with them."""

    cdef void backward(self) noexcept nogil:
        """Step the rows that the predictions were made from, and gather `d_positions`."""

    cdef void step_positions(self) noexcept nogil:
        self.space.kernels.step_weights(
            &self.space.layout, self.span.positions.local, self.d_positions, self.space.ones_row,
            self.position_rate * self.position_sampling, self.span.positions.count)

    cdef list pairs(self):
        """The last block's (segment, centre's slot, observed slot, prediction), for tests."""


@cython.final
cdef class ContextToWord(Builder):
    """h = sum of c_i * r_{w_i}, plus c_d * r_D with documents (Luo & Xu, equations 1 and 5).

    Without position weights the c_i are constants, and h is the mean of the words that are there.
    """

    cdef float* document_term
    cdef int n_taps

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        self.n_taps = span.left + span.right + 1
        self.document_term = self.space.rows(1) if span.has_documents else NULL
        for i in range(LBL_RUN):
            self.taps[i] = self.n_taps

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef float* h
        cdef int s, slot
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            h = self.nce.predictions + self.nce.n_predictions * self.space.layout.stride
            if self.document_term:
                self.space.kernels.multiply(
                    &self.space.layout, self.document_term, slots.document,
                    self.span.positions.local, self.taps, 1)
            self.space.kernels.convolve(
                &self.space.layout, h, self.span.context_rows + slots.first,
                self.span.positions.local, self.n_taps, slots.centres, self.document_term)
            self._scale_cut_means(slots, h)
            for slot in range(slots.centre, slots.centre + slots.centres):
                self.nce.add(self.span.target_rows[slot], 1)
        self.nce.total_weight += self.nce.n_predictions
        self.nce.against_noise(True)

    cdef void backward(self) noexcept nogil:
        cdef Slots* slots
        cdef float* d_h = self.nce.d_predictions
        cdef int s
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            self._scale_cut_means(slots, d_h)
            if self.samples_positions():
                self._positions_back(slots, d_h)
            if self.context_rule.rate:
                self.space.kernels.convolve_back(
                    &self.space.layout, &self.context_rule, d_h,
                    self.span.context_rows + slots.first, self.span.positions.local, self.n_taps,
                    slots.centres, slots.start - slots.first, slots.stop - slots.first)
            if self.document_term:
                self.space.kernels.multiply_back(
                    &self.space.layout, &self.document_rule, d_h, slots.document,
                    self.span.positions.local, self.taps, slots.centres)
            d_h += slots.centres * self.space.layout.stride

    cdef void _positions_back(self, Slots* slots, const float* d_h) noexcept nogil:
        cdef float* document[LBL_RUN]
        cdef int tap, i, stride = self.space.layout.stride
        for tap in range(self.n_taps):
            if tap != self.span.left:  # the centre is no part of its own context
                self.space.kernels.correlate(
                    &self.space.layout, self.d_positions + tap * stride, d_h,
                    self.span.context_rows + slots.first + tap, slots.centres)
        if self.document_term:
            for i in range(LBL_RUN):
                document[i] = slots.document
            self.space.kernels.correlate(
                &self.space.layout, self.d_positions + self.n_taps * stride, d_h, document,
                slots.centres)

    cdef void _scale_cut_means(self, Slots* slots, float* rows) noexcept nogil:
        """Where a record's edge cuts the window, the mean is over fewer words."""
        cdef int i, tap
        cdef float whole, present
        if self.d_positions or slots.stop - slots.start == slots.centres + self.n_taps - 1:
            return
        for i in range(slots.centres):
            whole = present = 0
            for tap in range(self.n_taps):
                whole += self.window[tap]
                if slots.start <= slots.first + i + tap < slots.stop:
                    present += self.window[tap]
            if 0 < present < whole:
                self.space.kernels.scale(
                    &self.space.layout, rows + i * self.space.layout.stride, whole / present)

    cdef list pairs(self):
        found = []
        for s in range(self.span.n_segments):
            for i in range(self.span.slots[s].centres):
                slot = self.span.slots[s].centre + i
                found.append((s, slot, slot, len(found)))
        return found


cdef class FromWord(Builder):
    """Predictions that are each one row of `weights` times a centre's context vector."""

    cdef float* weights
    cdef int* counts  # of predictions, for each centre of the block

    def __init__(self, Span span, plan, int predictions_per_centre=1):
        super().__init__(span, plan, predictions_per_centre)
        self.counts = <int*>self.space.zeros(plan.block, sizeof(int))

    cdef void _add_centre(self, int centre, int start, int stop) noexcept nogil:
        """Add one centre's predictions of the words in these slots, with their taps."""

    cdef void _predict(self) noexcept nogil:
        cdef Slots* slots
        cdef int* count = self.counts
        cdef int s, centre, first
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            for centre in range(slots.centre, slots.centre + slots.centres):
                first = self.nce.n_predictions
                self._add_centre(
                    centre, max(centre - self.span.left, slots.start),
                    min(centre + self.span.right + 1, slots.stop))
                count[0] = self.nce.n_predictions - first
                self.space.kernels.multiply(
                    &self.space.layout, self.nce.predictions + first * self.space.layout.stride,
                    self.span.context_rows[centre], self.weights, self.taps + first, count[0])
                count += 1

    cdef void backward(self) noexcept nogil:
        cdef Slots* slots
        cdef const int* count = self.counts
        cdef int s, centre, i, first = 0, stride = self.space.layout.stride
        cdef bint sampled
        for s in range(self.span.n_segments if self.context_rule.rate else 0):
            slots, sampled = self.span.slots + s, self.samples_positions()
            for centre in range(slots.centre, slots.centre + slots.centres):
                for i in range(first, first + count[0] if sampled else 0):
                    self.space.kernels.correlate(
                        &self.space.layout, self.d_positions + self.taps[i] * stride,
                        self.nce.d_predictions + i * stride, self.span.context_rows + centre, 1)
                self.space.kernels.multiply_back(
                    &self.space.layout, &self.context_rule, self.nce.d_predictions + first * stride,
                    self.span.context_rows[centre], self.weights, self.taps + first, count[0])
                first += count[0]
                count += 1


@cython.final
cdef class WordToPositions(FromWord):
    """h_i = c_i * r_w, one prediction for each context word (Luo & Xu, equation 3).

    Linear window weights come from a random radius, which also spares the far words' work.
    """

    cdef int longest_radius

    def __init__(self, Span span, plan):
        super().__init__(span, plan, span.left + span.right)
        self.weights = span.positions.local
        self.longest_radius = max(span.left, span.right) if plan.linear_window else 0

    cdef void _add_centre(self, int centre, int start, int stop) noexcept nogil:
        cdef int slot, radius
        if self.longest_radius:
            radius = 1 + below(&self.random, self.longest_radius)
            start, stop = max(start, centre - radius), min(stop, centre + radius + 1)
        for slot in range(start, stop - 1):
            slot += slot >= centre
            self.taps[self.nce.n_predictions] = slot - centre + self.span.left
            self.nce.add(self.span.target_rows[slot], 1)

    cdef void forward(self) noexcept nogil:
        self._predict()
        self.nce.total_weight += self.nce.n_predictions
        self.nce.against_noise(True)

    cdef list pairs(self):
        found, number = [], 0
        for s in range(self.span.n_segments):
            for i in range(self.span.slots[s].centres):
                centre = self.span.slots[s].centre + i
                for _ in range(self.counts[number]):
                    observed = centre + self.taps[len(found)] - self.span.left
                    found.append((s, centre, observed, len(found)))
                number += 1
        return found


@cython.final
cdef class WordToContext(FromWord):
    """h = r_w, one prediction for all the words around a centre (ivLBL).

    Neighbouring centres observe nearly the same words, so after the groups that share noise, each
    segment is a group that shares its observed words.
    """

    cdef float whole_window

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        self.weights = self.space.ones_row
        self.whole_window = plan.window_weights.sum()

    cdef void _add_centre(self, int centre, int start, int stop) noexcept nogil:
        cdef int slot
        cdef float weight = self.whole_window
        if stop - start <= self.span.left + self.span.right:
            weight = 0
            for slot in range(start, stop):
                weight += self.window[slot - centre + self.span.left]
        self.nce.add(NULL, weight)
        self.nce.total_weight += weight

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef int s, i, slot, first = 0, n_taps = self.span.left + self.span.right + 1
        self._predict()
        self.nce.against_noise(False)
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            self.nce.open_shared(
                first, slots.centres, self.span.target_rows + slots.start, slots.stop - slots.start)
            for i in range(slots.centres):
                for slot in range(
                        max(slots.first + i, slots.start), min(slots.first + i + n_taps, slots.stop)):
                    self.nce.weigh(i, slot - slots.start, self.window[slot - slots.first - i])
            self.nce.step()
            first += slots.centres

    cdef list pairs(self):
        found, number = [], 0
        for s in range(self.span.n_segments):
            slots = self.span.slots[s]
            for centre in range(slots.centre, slots.centre + slots.centres):
                for slot in range(slots.start, slots.stop):
                    if slot != centre and -self.span.left <= slot - centre <= self.span.right:
                        found.append((s, centre, slot, number))
                number += 1
        return found


def builder_for(Span span, plan):
    if plan.model.predicts_word:
        return ContextToWord(span, plan)
    return WordToPositions(span, plan) if plan.predicts_positions else WordToContext(span, plan)
