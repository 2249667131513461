"""What refining made of the vectors, and what a later run keeps of that."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Floats


class Refined(NamedTuple):
    vectors: Floats  # of the model's default kind
    axis: Floats  # the direction that stands for frequency; zeros if there is none
    raises_rare_words: bool = False  # along it, as format version 3 did, and not frequent ones


class EarlierRefining(NamedTuple):
    """Stands in for the text behind the model or the vectors that a run starts from, which its own
    refining cannot see."""

    shares: Floats  # how much of each word's refinement this run's text decides
    rows: Floats  # what refining had added to the word; or where its share is 0, the whole vector
    axis: Floats
    raises_rare_words: bool = False

    def applied(self, trained: Floats, words: slice = slice(None)) -> Floats:
        """Returns what these words' `trained` vectors come to, before this run's own refining."""
        rows = self.rows[words]
        return np.where(self.shares[words, None] > 0, trained + rows, rows)
