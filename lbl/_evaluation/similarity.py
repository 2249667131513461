"""Spearman's correlation between cosines and people's ratings."""

from __future__ import annotations

from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._evaluation.ratings import Ratings
from lbl._evaluation.subject import Subject
from lbl._model.neighbours import normalized


def _ranks(values: Any) -> Any:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def score(subject: Subject, ratings: Ratings) -> dict[str, Any]:
    rows = subject.forms()
    words = [word for pair in ratings for word in pair[:2]]
    built = subject.spelled(word for word in words if subject.fold(word) not in rows)

    def vector(word: str) -> Floats | None:
        folded = subject.fold(word)
        return subject.vectors[rows[folded][0]] if folded in rows else built.get(folded)

    pairs = [(vector(a), vector(b), rating) for a, b, rating in ratings]
    known = [pair for pair in pairs if pair[0] is not None and pair[1] is not None]
    spearman = None
    if known:
        left, right, human = map(np.array, zip(*known, strict=True))
        cosines = (normalized(left) * normalized(right)).sum(1)
        if np.ptp(cosines) and np.ptp(human):
            spearman = float(np.corrcoef(_ranks(cosines), _ranks(human))[0, 1])
    coverage = 100 * len(known) / len(ratings)
    result = {
        "spearman": spearman,
        "asked": len(known),
        "total": len(ratings),
        "coverage": coverage,
    }
    return result | ({"built": len(built)} if subject.has_subwords else {})
