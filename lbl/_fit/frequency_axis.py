"""The second step of refining: frequent words are raised along a direction that none of them needs.

They are then nearer to each other than to rare words, which would otherwise crowd their lists of
neighbours. A rare word is hardly raised, so its own list is ordered by meaning alone.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._fit.moments import second_moments
from lbl._fit.refine_tuning import TUNING, rarity, shortness, trust_in_fit
from lbl._serving.neighbours import normalized


class FrequencyAxis(NamedTuple):
    direction: Floats  # of unit length; or zeros, in somebody else's space
    centre: Floats  # what all unit vectors lose first
    strength: float  # the share of the step that is taken
    heights: Floats  # of each word

    @property
    def has_effect(self) -> bool:
        return bool(self.direction.any()) and self.strength >= TUNING.least_trust

    def raised(self, rows: Floats, words: slice) -> Floats:
        """Returns these words' rows as unit vectors, each at its word's height."""
        along = self.strength * (rows @ self.direction)
        level = normalized(rows - np.outer(along, self.direction))
        return normalized(level + np.outer(self.strength * self.heights[words], self.direction))


def strength_for(n_words: int, dim: int) -> float:
    """A short vector, or a small vocabulary, has no direction to spare."""
    return min(1, dim / TUNING.spare_dim) ** 2 * trust_in_fit(n_words, dim)


def heights_for(counts: Counts, dim: int) -> Floats:
    """Any shared component blurs likenesses a little, so it is smaller where less is needed."""
    n_tokens = float(counts.sum())
    highest = TUNING.height * shortness(dim) ** TUNING.height_dim_power
    highest *= n_tokens / (n_tokens + TUNING.half_height_words)
    drop = (1 - TUNING.lowest_share) * rarity(counts, TUNING.halfway_counts)
    heights: Floats = highest * (1 - drop)
    return heights


def least_used_direction(units: Floats, centre: Floats, threads: int) -> Floats:
    """Returns the direction in which these rows vary least about the `centre`."""
    scatter = second_moments(lambda some: units[some] - centre, len(units), len(centre), threads)
    _, axes = np.linalg.eigh(scatter)
    direction: Floats = axes[:, 0].astype(np.float32)
    largest = direction[np.abs(direction).argmax()]
    return direction if largest > 0 else -direction  # so that no library chooses the sign
