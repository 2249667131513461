"""What each place in a window weighs, and which position weights it has."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._engine.settings import TunedSettings

_FAR, _CENTRE = 0, 2  # rows of shared position weights, which are: far, before, centre, after


class Window:
    """A tap is a place in the window: `left` of them before the centre, the centre, and `right`
    after it. `rows` has each tap's row of the position weights, and then the document's. The
    centre's row is zeros."""

    def __init__(self, settings: TunedSettings) -> None:
        self.left, self.right = left, right = settings.sides
        kind, offsets = settings.kind, np.arange(-left, right + 1)
        is_linear = settings.window_weights == "linear"
        fall = is_linear * (abs(offsets) - 1) / max(left, right)
        self.weights: Floats = np.where(offsets, 1 - fall, 0).astype(np.float32)

        rows, self.n_rows = np.arange(len(offsets)), len(offsets) + kind.has_documents
        if settings.share_positions:
            rows = np.where(abs(offsets) > 1, _FAR, _CENTRE + offsets)
            self.n_rows = 4 + kind.has_documents
        self.rows: Counts = np.append(rows, [self.n_rows - 1] * kind.has_documents).astype(np.int64)
        self.before = int(rows[left - 1]) if left else None
        self.after = int(rows[left + 1]) if right else None
        self.far = int(rows[abs(offsets).argmax()]) if max(left, right) > 1 else None
        # Whether all far taps weigh the same, so that their sum can slide along the text.
        self.slides = settings.share_positions or not (settings.position_weights or is_linear)

        # For the models that predict the context: a centre's taps with the same number here share
        # one prediction. Where none do, a random radius stands in for linear weights: it makes half
        # as many predictions, and costs about two points of accuracy.
        self.prediction_numbers = np.arange(len(offsets))
        if settings.share_noise:
            self.prediction_numbers = rows if settings.position_weights else 0 * rows
        has_own_weights = settings.position_weights and not settings.share_positions
        self.random_radius = is_linear and (has_own_weights or not settings.share_noise)
        observed = self.prediction_numbers[offsets != 0]
        self.predictions = 1 if kind.predicts_word else len(np.unique(observed))  # for a centre

    def taps_in_rows(self) -> Counts:
        """How many taps have each row. The centre is none."""
        return np.bincount(np.delete(self.rows, self.left), minlength=self.n_rows)

    def row_means(self, of_taps: ArrayLike) -> Doubles:
        sums = np.bincount(self.rows[: len(self.weights)], of_taps, self.n_rows)
        return sums / np.maximum(self.taps_in_rows(), 1)
