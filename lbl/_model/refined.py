"""The vectors that a refined model gives out, and what a later run keeps of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Floats


class Refined(NamedTuple):
    vectors: Floats  # of the model's default kind
    axis: Floats  # the direction that stands for frequency; zeros if there is none


class Inherited(NamedTuple):
    """For a run that starts from a model or from vectors, whose text it does not see."""

    shares: Floats  # how much of each word's refinement this run's text decides
    rows: Floats  # what refining had added to the word; or where its share is 0, the whole vector
    axis: Floats

    def applied(self, trained: Floats, some: slice = slice(None)) -> Floats:
        """What these words' trained vectors come to, before this run's own refining."""
        rows = self.rows[some]
        return np.where(self.shares[some, None] > 0, trained + rows, rows)
