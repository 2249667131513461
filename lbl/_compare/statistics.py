"""Tests and intervals from folds. Only products between different folds are used: a fold's product
with itself holds its noise, which would make every rare word look changed."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Doubles, Floats

_POWER = 0.35  # of a fold's count, for its weight: uses in one document are much alike


class Evidence(NamedTuple):
    scores: Doubles  # normal deviates
    distances: Doubles


def evidence(contexts: Floats, counts: Floats) -> Evidence:
    """For some words, each with two or more folds in every group."""
    n_words, n_groups, n_folds, _ = contexts.shape
    weights = counts**_POWER
    weights /= weights.sum(axis=2, keepdims=True)
    within = weights[..., None] * weights[..., None, :] * (1 - np.eye(n_folds, dtype=np.float32))
    within /= within.sum(axis=(2, 3), keepdims=True)
    shares = within.sum(axis=3).reshape(n_words, -1)
    # These factors make the mean squared distance between groups. Each row of them adds up to 0,
    # so the sum does not depend on the centre.
    factors = -shares[:, :, None] * shares[:, None, :]
    blocks, each = (
        factors.reshape(n_words, n_groups, n_folds, n_groups, n_folds),
        np.arange(n_groups),
    )
    blocks[:, each, :, each, :] = (n_groups - 1) * within.swapaxes(0, 1)
    folds = contexts.reshape(n_words, n_groups * n_folds, -1)
    apart = folds - shares[:, None, :] @ folds / n_groups
    terms = factors * (apart @ apart.swapaxes(1, 2))
    total = terms.sum(axis=(1, 2), dtype=np.float64)

    # If the groups are alike, each fold might as well lie on the other side of the centre. The sum
    # then has this variance and skew, however noisy each fold is, and is near a chi-square.
    spread = np.sqrt(2 * np.square(terms, dtype=np.float64).sum(axis=(1, 2))) + 1e-20
    terms /= spread[:, None, None].astype(np.float32)
    skew = (8 * ((terms @ terms) * terms).sum(axis=(1, 2), dtype=np.float64)).clip(1e-3)
    scores = (
        6 / skew * (np.cbrt(1 + skew * total / spread / 2) - 1) + skew / 6
    )  # Wilson and Hilferty
    squares = ((within @ contexts) * contexts).sum(axis=(1, 2, 3), dtype=np.float64)
    return Evidence(scores, (total / (n_groups - 1) / np.maximum(squares, 1e-20)).clip(0, 2))


def p_values_of(scores: Doubles) -> Doubles:
    return np.array([math.erfc(score / math.sqrt(2)) / 2 for score in scores.tolist()])


def q_values_of(p_values: Doubles) -> Doubles:
    """Benjamini and Hochberg's, of p-values in rising order."""
    bounds = p_values * len(p_values) / np.arange(1, len(p_values) + 1)
    return np.minimum.accumulate(bounds[::-1])[::-1].clip(0, 1)


def _cosine(a: Any, b: Any) -> float:
    """Of two words' sums in each fold."""
    ab, aa, bb = (
        x.sum(axis=0) @ y.sum(axis=0) - (x * y).sum() for x, y in ((a, b), (a, a), (b, b))
    )
    return float(ab / math.sqrt(aa * bb)) if min(aa, bb) > 0 else math.nan


def cosine_with_interval(a: Doubles, b: Doubles) -> tuple[float, float, float]:
    """The 95% interval comes from leaving out each fold in turn."""
    is_used = a.any(axis=1) | b.any(axis=1)
    a, b, n = a[is_used], b[is_used], int(is_used.sum())
    if math.isnan(cosine := _cosine(a, b)) or n < 3:
        return math.nan, math.nan, math.nan
    others = [_cosine(np.delete(a, fold, 0), np.delete(b, fold, 0)) for fold in range(n)]
    students = 1.96 + 2.372 / (n - 1) + 2.823 / (n - 1) ** 2 + 3.4 / (n - 1) ** 3  # t's 97.5% point
    margin = np.nan_to_num(students * math.sqrt(n - 1) * np.std(others), nan=np.inf)
    middle, low, high = np.clip([cosine, cosine - margin, cosine + margin], -1, 1).tolist()
    return middle, low, high
