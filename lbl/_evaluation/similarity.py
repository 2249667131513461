"""Cosines and neighbours against people's ratings."""

from __future__ import annotations

from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._evaluation.folding import built_from_spelling, fold, forms_of, has_subwords
from lbl._evaluation.ratings import Ratings
from lbl._evaluation.steadiness import NEAREST
from lbl._serving.neighbours import normalized, widened
from lbl._vectors.vectors import Vectors


def _ranks(values: Any) -> Any:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def _hits(vectors: Vectors, forms: dict[str, list[int]], ratings: Ratings) -> float | None:
    """The best-rated quarter of the pairs, asked both ways: how often one word is among the
    other's ten nearest."""
    pairs = [
        (forms.get(fold(vectors, a), []), forms.get(fold(vectors, b), []), r) for a, b, r in ratings
    ]
    known = sorted(
        (pair for pair in pairs if pair[0] and pair[1]), key=lambda pair: (-pair[2], *pair[:2])
    )
    asked = [way for a, b, _ in known[: len(known) // 4] for way in ((a, b), (b, a))]
    if not asked:
        return None
    lists = vectors.nearest([vectors.words[word[0]] for word, _ in asked], topn=NEAREST)[0]
    found = (not set(other).isdisjoint(near) for (_, other), near in zip(asked, lists, strict=True))
    return 100 * sum(found) / len(asked)


def score(vectors: Vectors, ratings: Ratings) -> dict[str, Any]:
    rows = forms_of(vectors)
    words = [word for pair in ratings for word in pair[:2]]
    built = built_from_spelling(
        vectors, (word for word in words if fold(vectors, word) not in rows)
    )

    def vector(word: str) -> Floats | None:
        folded = fold(vectors, word)
        return widened(vectors.vectors()[rows[folded][0]]) if folded in rows else built.get(folded)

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
        "hits": _hits(vectors, rows, ratings),
        "asked": len(known),
        "total": len(ratings),
        "coverage": coverage,
    }
    return result | ({"built": len(built)} if has_subwords(vectors) else {})
