"""The vectors that a refined model gives out, and what a later run keeps of them."""

from __future__ import annotations

from typing import NamedTuple

from lbl._base.arrays import Floats


class Refined(NamedTuple):
    vectors: Floats  # of the model's default kind
    axis: Floats  # the direction that stands for rarity; zeros if there is none


class Inherited(NamedTuple):
    """For a run that starts from a model or from vectors, whose text it does not see."""

    shares: Floats  # how much of each word's refinement this run's text decides
    rows: Floats  # what refining had added to the word; or where its share is 0, the whole vector
    axis: Floats
