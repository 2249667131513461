"""Cosines and neighbours against people's ratings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Array, Floats
from lbl._evaluation.folding import Forms, built_from_spelling, fold, forms_of, has_subwords
from lbl._evaluation.ratings import Ratings
from lbl._evaluation.scores import Scores, percentage
from lbl._evaluation.steadiness import NEAREST
from lbl._serving.neighbours import normalized, widened
from lbl._vectors.vectors import Vectors


class _RatedPair(NamedTuple):
    """The rows that spell each of two words, and the pair's rating."""

    first: list[int]
    second: list[int]
    rating: float


def _ranks(values: Array) -> Array:
    """Returns each value's rank from 1. Equal values share the mean of their ranks."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks: Array = np.cumsum(sizes) - (sizes - 1) / 2
    return mean_ranks[groups]


def _spearman(pairs: list[tuple[Floats, Floats, float]]) -> float | None:
    """Returns the rank correlation of the pairs' cosines with their ratings, if both vary."""
    if not pairs:
        return None
    firsts, seconds, ratings = map(np.array, zip(*pairs, strict=True))
    cosines = (normalized(firsts) * normalized(seconds)).sum(axis=1)
    if np.ptp(cosines) == 0 or np.ptp(ratings) == 0:
        return None
    return float(np.corrcoef(_ranks(cosines), _ranks(ratings))[0, 1])


def _best_rated_quarter(vectors: Vectors, forms: Forms, ratings: Ratings) -> list[_RatedPair]:
    """Only pairs of two different words of the vocabulary count, as no word is its own neighbour.
    Among equal ratings, frequent words win."""
    known = []
    for first_word, second_word, rating in ratings:
        first = forms.get(fold(vectors, first_word))
        second = forms.get(fold(vectors, second_word))
        if first and second and first != second:
            known.append(_RatedPair(first, second, rating))
    known.sort(key=lambda pair: (-pair.rating, pair.first, pair.second))
    return known[: len(known) // 4]


def _hits(vectors: Vectors, pairs: list[_RatedPair]) -> float | None:
    """Returns how often one word of a pair is among the other's ten nearest, asked both ways."""
    if not pairs:
        return None
    queries = []
    partners = []
    for first, second, _ in pairs:
        queries += [vectors.words[first[0]], vectors.words[second[0]]]
        partners += [set(second), set(first)]
    nearest_rows, _ = vectors.nearest(queries, topn=NEAREST)
    misses = [rows.isdisjoint(near) for rows, near in zip(partners, nearest_rows, strict=True)]
    return percentage(misses.count(False), len(queries))


def score(vectors: Vectors, ratings: Ratings) -> Scores:
    """Returns Spearman's correlation between cosines and ratings, the percentage of hits among the
    best-rated pairs, and how many pairs have vectors for both words."""
    forms = forms_of(vectors)
    words = (word for first, second, _ in ratings for word in (first, second))
    unknown = (word for word in words if fold(vectors, word) not in forms)
    built = built_from_spelling(vectors, unknown)

    def vector_of(word: str) -> Floats | None:
        folded = fold(vectors, word)
        if folded in forms:
            return widened(vectors.vectors()[forms[folded][0]])
        return built.get(folded)

    known = []
    for first_word, second_word, rating in ratings:
        first = vector_of(first_word)
        second = vector_of(second_word)
        if first is not None and second is not None:
            known.append((first, second, rating))

    scores: Scores = {
        "spearman": _spearman(known),
        "hits": _hits(vectors, _best_rated_quarter(vectors, forms, ratings)),
        "asked": len(known),
        "total": len(ratings),
        "coverage": percentage(len(known), len(ratings)),
    }
    if has_subwords(vectors):
        scores["built"] = len(built)
    return scores
