"""Predictions of a word from its context, and their gradients."""

cimport cython
from libc.string cimport memcpy

from lbl._engine._builder cimport Builder
from lbl._engine._chunk cimport Segment
from lbl._engine._kernels cimport Window
from lbl._engine._span cimport Slots, Span

import numpy as np


@cython.final
cdef class ContextToWord(Builder):
    """h = sum of c_i * r_{w_i}, plus c_d * r_D with documents (Luo & Xu, equations 1 and 5).

    Without position weights the c_i are constants, and h is the mean of the words that are there.
    """

    cdef bint slides, defers_steps
    cdef int far_tap
    cdef Window window
    cdef float** mirrored  # the taps' position weights, from right to left
    cdef float** d_h  # of one segment, with rows of zeros on both sides
    cdef float** last_d_h  # for each lane, those of the centres just before its segment
    cdef float** nothing  # rows of zeros
    cdef float** document  # a list of one
    cdef float* document_term
    cdef const double* weight_before  # of all the taps before each

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        self.slides = plan.window.slides
        self.far_tap = 0 if self.left > 1 else self.n_taps - 1 if self.right > 1 else self.left
        self.window = Window(
            self.left, self.right, self.positions[self.far_tap],
            self.positions[self.left - min(self.left, 1)], self.positions[self.left + min(self.right, 1)])
        if not span.learns_positions and self.far_tap != self.left:
            self.window.before = self.window.after = self.window.far
        self.mirrored = self.space.row_pointers(self.n_taps)
        for tap in range(self.n_taps):
            self.mirrored[tap] = self.positions[self.n_taps - 1 - tap]
        self.d_h = self.space.row_pointers(plan.run + 2 * self.n_taps) + self.n_taps
        self.defers_steps = plan.defers_steps
        self.last_d_h = self.space.row_pointers(plan.lanes * self.n_taps)
        self.nothing = self.space.row_pointers(self.n_taps)
        self.document = self.space.row_pointers(1)
        self.document_term = self.space.rows(1) if span.has_documents else NULL
        before = np.append(0, plan.window.weights.cumsum(dtype=np.float64))
        self.weight_before = <const double*>self.space.borrow(before, "float64")
        for i in range(plan.block):
            self.nce.weights[i] = 1

    cdef inline Window _within(self, Slots* slots) noexcept nogil:
        """The window, less the taps that reach no word from any centre of a short record."""
        cdef Window window = self.window
        window.left = min(self.left, slots.stop - slots.start)
        window.right = min(self.right, slots.stop - slots.start)
        return window

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef float** h
        cdef Window window
        cdef int s, i
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            h = self.nce.predictions + self.nce.n_predictions
            if self.document_term:
                self.kernels.multiply(
                    self.layout, self.document_term, &slots.document, 1, self.positions + self.n_taps, 1)
            if self.slides:
                window = self._within(slots)
                self.kernels.slide(
                    self.layout, &window, h[0], self.span.context_rows + slots.centre, slots.centres,
                    self.document_term)
            else:
                for i in range(slots.centres):
                    self.kernels.add_products(
                        self.layout, h[i], self.document_term, self.positions,
                        self.span.context_rows + slots.first + i, self.n_taps)
            self._scale_cut_means(slots, h)
            memcpy(
                self.nce.observed + self.nce.n_predictions, self.span.target_rows + slots.centre,
                slots.centres * sizeof(float*))
            self.nce.n_predictions += slots.centres
        self.nce.total_weight += self.nce.n_predictions
        self.nce.step(NULL, self.nce.n_predictions, self.group_noise)

    cdef void backward(self) noexcept nogil:
        cdef Slots* slots
        cdef float** d_h = self.nce.d_predictions
        cdef int s
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            self._scale_cut_means(slots, d_h)
            if self.samples_positions():
                self._positions_back(slots, d_h)
            if self.context_rule.rate:
                self._context_back(self.span.segments + s, slots, d_h)
            if self.document_term:
                self._times_one_row(self.gradients[0], NULL, d_h, self.positions[self.n_taps], slots)
                self.document[0] = slots.document
                self.kernels.step_rows(
                    self.layout, &self.document_rule, self.document, self.gradients, NULL, 1)
            d_h += slots.centres

    cdef void _context_back(self, const Segment* segment, Slots* slots, float** d_h) noexcept nogil:
        """A row's gradient is a prediction from the d_h around it, through the mirrored window."""
        cdef int j, low, high, first = slots.start - slots.centre, n = slots.stop - slots.start
        cdef Window window = self._within(slots)
        if self.slides:
            memcpy(self.d_h, d_h, slots.centres * sizeof(float*))
            memcpy(self.d_h + slots.centres, self.nothing, self.n_taps * sizeof(float*))
            if self.defers_steps:
                n = self._defer(segment, slots)
                if segment.goes_on:
                    window = self.window
            window = Window(window.right, window.left, window.far, window.after, window.before)
            self.kernels.slide(self.layout, &window, self.gradients[0], self.d_h + first, n, NULL)
        else:
            for j in range(first, first + n):
                low, high = max(j - self.right, 0), min(j + self.left + 1, slots.centres)
                self.kernels.add_products(
                    self.layout, self.gradients[j - first], NULL,
                    self.mirrored + (low - j + self.right), d_h + low, high - low)
        self.kernels.step_rows(
            self.layout, &self.context_rule, self.span.context_rows + slots.start, self.gradients,
            NULL, n)

    cdef int _defer(self, const Segment* segment, Slots* slots) noexcept nogil:
        """Puts the d_h of the lane's last run before the segment's own, and keeps these for its next.
        Returns how many of the segment's rows are in no window of that next run."""
        cdef float** last = self.last_d_h + segment.lane * self.n_taps
        cdef int reach = self.left + self.right
        memcpy(self.d_h - reach, last if segment.goes_on else self.nothing, reach * sizeof(float*))
        if not segment.will_go_on:
            return slots.stop - slots.start
        memcpy(last, self.d_h + slots.centres - reach, reach * sizeof(float*))
        return max(slots.centre + slots.centres - self.left - slots.start, 0)

    cdef void _positions_back(self, Slots* slots, float** d_h) noexcept nogil:
        cdef float** rows = self.span.context_rows + slots.centre
        cdef float* out
        cdef Window far = self._within(slots)
        cdef int offset, reach = 1 if self.slides else self.n_taps
        for offset in range(-min(self.left, reach), min(self.right, reach) + 1):
            if offset:  # the centre is no part of its own context
                out = self.d_positions[self.left + offset]
                self.kernels.add_products(self.layout, out, out, d_h, rows + offset, slots.centres)
        if self.slides and self.far_tap != self.left:
            far.far, far.before, far.after = self.space.ones_row, self.nothing[0], self.nothing[0]
            self.kernels.slide(self.layout, &far, self.gradients[0], rows, slots.centres, NULL)
            out = self.d_positions[self.far_tap]
            self.kernels.add_products(self.layout, out, out, d_h, self.gradients, slots.centres)
        if self.document_term:
            out = self.d_positions[self.n_taps]
            self._times_one_row(out, out, d_h, slots.document, slots)

    cdef void _times_one_row(
        self, float* out, const float* base, float** d_h, float* row, Slots* slots
    ) noexcept nogil:
        """out = base + row * the sum of the segment's d_h"""
        self.kernels.add_rows(self.layout, self.gradients[1], NULL, d_h, self.nce.weights, slots.centres)
        self.kernels.add_products(self.layout, out, base, self.gradients + 1, &row, 1)

    cdef void _scale_cut_means(self, Slots* slots, float** rows) noexcept nogil:
        """Where a record's edge cuts the window, the mean is over fewer words."""
        cdef int i, first
        cdef double present, whole = self.weight_before[self.n_taps]
        if self.span.learns_positions or slots.stop - slots.start == slots.centres + self.n_taps - 1:
            return
        for i in range(slots.centres):
            first = slots.first + i
            present = (
                self.weight_before[min(slots.stop - first, self.n_taps)]
                - self.weight_before[max(slots.start - first, 0)])
            if 0 < present < whole:
                self.kernels.scale(self.layout, rows[i], whole / present)

    cdef list pairs(self):
        found = []
        for s in range(self.span.n_segments):
            for i in range(self.span.slots[s].centres):
                slot = self.span.slots[s].centre + i
                found.append((s, slot, slot, len(found)))
        return found
