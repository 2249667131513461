"""What the two ways of making predictions share: the position weights and their steps."""

import numpy as np

# Of a position weight. Language stays well below this, and a limit that it met would bias the steps.
# On a graph, whose walks keep coming back, longer ones feed on each other.
cdef float LONGEST_STEP = 0.1


cdef class Builder:
    def __init__(self, Span span, plan):
        window = plan.window
        self.span, self.space = span, span.space
        self.kernels, self.layout = span.space.kernels, &span.space.layout
        self.nce = NceStep(span.space, span.target, plan)
        self.context_rule.adagrad = plan.adagrad
        self.document_rule.adagrad = True  # one rate could not suit both a sentence and a novel
        self.left, self.right, self.n_taps = window.left, window.right, len(window.weights)
        self.gradients = self.space.listed_rows(2 * plan.run + self.n_taps)
        self.group_noise = plan.group_noise
        self.position_sampling = plan.position_sampling
        # A row that several taps share takes the mean of their gradients.
        shares = (1 / np.maximum(window.taps_in_rows(), 1)).astype(np.float32)
        self.position_shares = <const float*>self.space.borrow(shares, "float32")
        self.position_gradients = self.space.rows(window.n_rows)
        self.positions = self.space.row_pointers(len(window.rows))
        self.d_positions = self.space.row_pointers(len(window.rows))
        cdef int tap, row
        for tap, row in enumerate(window.rows):
            self.positions[tap] = span.positions.local + row * self.layout.stride
            self.d_positions[tap] = self.position_gradients + row * self.layout.stride

    cdef void forward(self) noexcept nogil:
        """Make the block's predictions, and take the NCE step with them."""

    cdef void backward(self) noexcept nogil:
        """Step the rows that the predictions were made from, and gather `d_positions`."""

    cdef void step_positions(self) noexcept nogil:
        cdef int row, at
        for row in range(self.span.positions.count if self.has_sampled else 0):
            at = row * self.layout.stride
            self.kernels.step_weights(
                self.layout, self.span.positions.local + at, self.position_gradients + at,
                self.space.ones_row,
                self.position_rate * self.position_sampling * self.position_shares[row], LONGEST_STEP)
        self.has_sampled = False

    cdef list pairs(self):
        """The last block's (segment, centre's slot, observed slot, prediction), for tests."""
