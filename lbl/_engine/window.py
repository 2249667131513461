"""What each place in a window weighs, and which position weights it has.

A linear weight is a weight in the mean for vlbl, a weight in the loss for ivlbl and skip-lbl, and
the starting size of the position weights where a model learns them to predict a word. Where ivlbl
or skip-lbl has position weights for each place, or shares no noise, it is the chance that a random
radius reaches the word. Neighbouring centres share that radius.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._engine.settings import TunedSettings

# The rows of shared position weights are: far, before, centre, after.
_FAR = 0
_CENTRE = 2
_N_SHARED_ROWS = 4


def _tap_weights(offsets: Counts, is_linear: bool) -> Floats:
    """Returns each tap's weight: 0 at the centre, 1 beside it, and if linear less further out."""
    distances = abs(offsets)
    weights = np.ones(len(offsets))
    if is_linear:
        weights -= (distances - 1) / distances.max()
    weights[offsets == 0] = 0
    return weights.astype(np.float32)


def _prediction_numbers(settings: TunedSettings, tap_rows: Counts) -> Counts:
    """Returns a number for each tap. In the models that predict the context, a centre's taps with
    the same number share one prediction."""
    if not settings.share_noise:
        return np.arange(len(tap_rows))
    if settings.position_weights:
        return tap_rows
    return np.zeros_like(tap_rows)


class Window:
    """A tap is a place in the window: `left` of them before the centre, the centre, and `right`
    after it. `rows` has each tap's row of the position weights, and then the document's. The
    centre's row is zeros."""

    def __init__(self, settings: TunedSettings) -> None:
        left, right = settings.sides
        self.left = left
        self.right = right
        offsets = np.arange(-left, right + 1)
        is_linear = settings.window_weights == "linear"
        self.weights = _tap_weights(offsets, is_linear)

        if settings.share_positions:
            tap_rows = np.where(abs(offsets) > 1, _FAR, _CENTRE + offsets)
            self.n_rows = _N_SHARED_ROWS
        else:
            tap_rows = np.arange(len(offsets))
            self.n_rows = len(offsets)
        self.rows: Counts = tap_rows.astype(np.int64)
        if settings.architecture.has_documents:
            self.rows = np.append(self.rows, self.n_rows)
            self.n_rows += 1
        # These are the rows of the taps beside the centre, and of the furthest tap.
        self.before = int(tap_rows[left - 1]) if left else None
        self.after = int(tap_rows[left + 1]) if right else None
        self.far = int(tap_rows[abs(offsets).argmax()]) if max(left, right) > 1 else None
        # Whether all far taps weigh the same, so that their sum can slide along the text.
        self.slides = settings.share_positions or not (settings.position_weights or is_linear)

        self.prediction_numbers = _prediction_numbers(settings, tap_rows)
        # Where no taps share a prediction, a random radius stands in for linear weights: it makes
        # half as many predictions, and costs about two points of accuracy.
        has_own_weights = settings.position_weights and not settings.share_positions
        self.random_radius = is_linear and (has_own_weights or not settings.share_noise)
        self.predictions = 1  # for a centre
        if not settings.architecture.predicts_word:
            self.predictions = len(np.unique(self.prediction_numbers[offsets != 0]))

    def taps_in_rows(self) -> Counts:
        """Returns how many taps, other than the centre, have each row of the position weights."""
        return np.bincount(np.delete(self.rows, self.left), minlength=self.n_rows)

    def row_means(self, of_taps: ArrayLike) -> Doubles:
        """Takes a value for each tap, and returns their mean for each row of position weights."""
        sums = np.bincount(self.rows[: len(self.weights)], of_taps, self.n_rows)
        return sums / np.maximum(self.taps_in_rows(), 1)
