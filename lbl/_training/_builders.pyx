"""Three ways to turn a span of words into predictions, and to carry their gradients back.

A tap is a place in the window: `left` of them before the centre, the centre, `right` after it.
Row t of the position weights belongs to tap t, and the row after the last tap to the document.
"""

cimport cython
from libc.string cimport memset

from lbl._training._random cimport below
from lbl._training._span cimport Slots


cdef class Builder:
    def __init__(self, Span span, plan, int predictions_per_centre=1):
        cdef int most = plan.block * predictions_per_centre
        self.span = span
        self.space = span.space
        self.nce = NceStep(span.space, span.target, plan, most)
        self.d_positions = span.d_positions if plan.position_weights else NULL
        self.window = <const float*>self.space.borrow(plan.window_weights, "float32")
        self.slots = <int*>self.space.zeros(most, sizeof(int))
        self.taps = <int*>self.space.zeros(most, sizeof(int))

    cdef void forward(self) noexcept nogil:
        """Fill the NCE step's predictions and observed words."""

    cdef void backward(self) noexcept nogil:
        """Add the gradients of the predictions to the span's."""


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

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef float* h
        cdef int s, slot
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            h = self.nce.predictions + self.nce.n_predictions * self.space.layout.stride
            if self.document_term:
                self.space.kernels.multiply(
                    &self.space.layout, self.document_term, self.span.context_rows,
                    &slots.document, self.span.positions.local, &self.n_taps, 1)
            self.space.kernels.convolve(
                &self.space.layout, h, self.span.context_rows + slots.first,
                self.span.positions.local, self.n_taps, slots.centres, self.document_term)
            self._scale_cut_means(slots, h)
            for slot in range(slots.centre, slots.centre + slots.centres):
                self.nce.add_prediction()
                self.nce.observe(slot, 1)

    cdef void backward(self) noexcept nogil:
        cdef Slots* slots
        cdef float* d_h = self.nce.d_predictions
        cdef int s, stride = self.space.layout.stride
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            self._scale_cut_means(slots, d_h)
            if self.document_term:
                memset(self.document_term, 0, stride * sizeof(float))
            self.space.kernels.convolve_back(
                &self.space.layout, d_h, self.span.context_rows + slots.first,
                self.span.positions.local, self.n_taps, slots.centres,
                self.span.d_context + slots.first * stride, self.d_positions, self.document_term)
            if self.document_term:
                self.space.kernels.multiply_back(
                    &self.space.layout, self.document_term, self.span.context_rows,
                    &slots.document, self.span.positions.local, &self.n_taps, 1,
                    self.span.d_context, self.d_positions)
            d_h += slots.centres * stride

    cdef void _scale_cut_means(self, Slots* slots, float* rows) noexcept nogil:
        """Where a record's edge cuts the window, the mean is over fewer words."""
        cdef int i, tap
        cdef float whole, present
        if self.d_positions or slots.stop - slots.start == slots.document - slots.first:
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


cdef class FromWord(Builder):
    """Predictions that are each one row of `weights` times a centre's context vector."""

    cdef float* weights

    cdef inline void _predict(self, int centre, int tap) noexcept nogil:
        self.slots[self.nce.n_predictions] = centre
        self.taps[self.nce.n_predictions] = tap
        self.nce.add_prediction()

    cdef void _add_centre(self, int centre, int start, int stop) noexcept nogil:
        """Add one centre's predictions of the words in these slots."""

    cdef void forward(self) noexcept nogil:
        cdef Slots* slots
        cdef int s, centre
        for s in range(self.span.n_segments):
            slots = self.span.slots + s
            for centre in range(slots.centre, slots.centre + slots.centres):
                self._add_centre(
                    centre, max(centre - self.span.left, slots.start),
                    min(centre + self.span.right + 1, slots.stop))
        self.space.kernels.multiply(
            &self.space.layout, self.nce.predictions, self.span.context_rows, self.slots,
            self.weights, self.taps, self.nce.n_predictions)

    cdef void backward(self) noexcept nogil:
        self.space.kernels.multiply_back(
            &self.space.layout, self.nce.d_predictions, self.span.context_rows, self.slots,
            self.weights, self.taps, self.nce.n_predictions, self.span.d_context, self.d_positions)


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
        for slot in range(start, stop):
            if slot != centre:
                self._predict(centre, slot - centre + self.span.left)
                self.nce.observe(slot, 1)


@cython.final
cdef class WordToContext(FromWord):
    """h = r_w, one prediction for all the words around a centre (ivLBL)."""

    def __init__(self, Span span, plan):
        super().__init__(span, plan)
        self.weights = self.space.ones_row

    cdef void _add_centre(self, int centre, int start, int stop) noexcept nogil:
        cdef int slot
        self._predict(centre, 0)
        for slot in range(start, stop):
            if slot != centre:
                self.nce.observe(slot, self.window[slot - centre + self.span.left])


def builder_for(Span span, plan):
    if plan.model.predicts_word:
        return ContextToWord(span, plan)
    return WordToPositions(span, plan) if plan.predicts_positions else WordToContext(span, plan)
