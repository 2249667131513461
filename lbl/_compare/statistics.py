"""Tests and intervals from folds. Only products between different folds are used: a fold's product
with itself holds its noise, which would make every rare word look changed."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._compare.tuning import TUNING

_TINY = 1e-20  # keeps a divisor above zero
_LEAST_SKEW = 1e-3
_LARGEST_DISTANCE = 2  # 1 - cosine, for opposite vectors
_LEAST_FOLDS_FOR_INTERVAL = 3


class Evidence(NamedTuple):
    """How surely, and by how much, the groups differ in each word."""

    scores: Doubles  # normal deviates
    distances: Doubles
    sure_distances: Doubles  # lower bounds on those


def _pair_weights(weights: Floats) -> Floats:
    """Returns, by word and group, a weight for each pair of different folds. They add up to 1."""
    n_folds = weights.shape[2]
    shares = weights**TUNING.fold_power
    shares /= shares.sum(axis=2, keepdims=True)
    are_different = 1 - np.eye(n_folds, dtype=np.float32)
    within: Floats = shares[..., None] * shares[..., None, :] * are_different
    within /= within.sum(axis=(2, 3), keepdims=True)
    return within


def _distance_terms(contexts: Floats, within: Floats) -> Floats:
    """Returns, by word, a term for each pair of all groups' folds. The terms add up to the sum of
    the squared distances between each two groups. `within` has the `_pair_weights`."""
    n_words, n_groups, n_folds, _ = contexts.shape
    shares = within.sum(axis=3).reshape(n_words, -1)

    # Products across groups count against the distance, and those within a group for it. Each row
    # of these factors adds up to 0, so the sum does not depend on the centre.
    factors = -shares[:, :, None] * shares[:, None, :]
    by_group = factors.reshape(n_words, n_groups, n_folds, n_groups, n_folds)
    groups = np.arange(n_groups)
    by_group[:, groups, :, groups, :] = (n_groups - 1) * within.swapaxes(0, 1)

    folds = contexts.reshape(n_words, n_groups * n_folds, -1)
    centred = folds - shares[:, None, :] @ folds / n_groups
    terms: Floats = factors * (centred @ centred.swapaxes(1, 2))
    return terms


def _standard_errors(parts: Doubles, within: Floats, weights: Floats) -> Doubles:
    """Takes each fold's part in a sum over pairs of folds. Returns the sum's standard error, as
    leaving out each fold in turn would give it."""
    dues = within.sum(axis=3) * parts.sum(axis=2, keepdims=True)
    deviations = 2 * (parts - dues)  # a fold stands on either side of its pairs
    n_folds = np.count_nonzero(weights, axis=2)
    variances = np.square(deviations).sum(axis=2) * n_folds / (n_folds - 1)
    errors: Doubles = np.sqrt(variances.sum(axis=1))
    return errors


def _normal_deviates(terms: Floats, totals: Doubles) -> Doubles:
    """Returns how unlikely each word's total of `terms` is if the groups are alike, in standard
    deviations. It overwrites `terms`."""
    # If the groups are alike, each fold might as well lie on the other side of the centre. The sum
    # then has this variance and skew, however noisy each fold is, and is near a chi-square.
    spread = np.sqrt(2 * np.square(terms, dtype=np.float64).sum(axis=(1, 2))) + _TINY
    terms /= spread[:, None, None].astype(np.float32)
    trace_of_cube = ((terms @ terms) * terms).sum(axis=(1, 2), dtype=np.float64)
    skew = (8 * trace_of_cube).clip(_LEAST_SKEW)
    # The cube root of a chi-square is nearly normal (Wilson and Hilferty).
    cube_root = np.cbrt(1 + skew * totals / spread / 2)
    deviates: Doubles = 6 / skew * (cube_root - 1) + skew / 6
    return deviates


def evidence(contexts: Floats, weights: Floats) -> Evidence:
    """Takes mean contexts and weights by word, group and fold, and returns each word's score and
    distances. Each word must occur in two or more folds of every group."""
    n_groups = contexts.shape[1]
    within = _pair_weights(weights)
    terms = _distance_terms(contexts, within)

    # A distance is the ratio of two sums. These are each fold's parts in them.
    above = terms.sum(axis=2, dtype=np.float64).reshape(weights.shape)
    below = (n_groups - 1) * ((within @ contexts) * contexts).sum(axis=3, dtype=np.float64)
    totals = above.sum(axis=(1, 2))
    squared_lengths = np.maximum(below.sum(axis=(1, 2)), _TINY)
    distances = (totals / squared_lengths).clip(0, _LARGEST_DISTANCE)

    # To first order, the ratio errs as `above - distance * below` does, over the denominator.
    errors = _standard_errors(above - distances[:, None, None] * below, within, weights)
    sure_distances = (distances - TUNING.margin * errors / squared_lengths).clip(0)
    return Evidence(_normal_deviates(terms, totals), distances, sure_distances)


def p_values_of(scores: Doubles) -> Doubles:
    """Returns the one-sided p-value of each normal deviate."""
    return np.array([math.erfc(score / math.sqrt(2)) / 2 for score in scores.tolist()])


def q_values_of(p_values: Doubles) -> Doubles:
    """Returns Benjamini and Hochberg's q-value for each p-value."""
    highest_first = np.argsort(-p_values, kind="stable")
    ranks = np.arange(len(p_values), 0, -1)
    q_values = np.empty_like(p_values)
    q_values[highest_first] = np.minimum.accumulate(p_values[highest_first] * len(ranks) / ranks)
    return q_values.clip(0, 1)


def _product_across_folds(a: Doubles, b: Doubles) -> float:
    """Returns the sum of the products between each row of `a` and every other row of `b`."""
    return float(a.sum(axis=0) @ b.sum(axis=0) - (a * b).sum())


def _cosine(a: Doubles, b: Doubles) -> float:
    """Takes two words' sums in each fold. Returns NaN if noise hides the length of either."""
    aa = _product_across_folds(a, a)
    bb = _product_across_folds(b, b)
    if min(aa, bb) > 0:
        return _product_across_folds(a, b) / math.sqrt(aa * bb)
    return math.nan


def _students_t(degrees: int) -> float:
    """Returns the 97.5% point of Student's t, by a series in the degrees of freedom."""
    return 1.96 + 2.372 / degrees + 2.823 / degrees**2 + 3.4 / degrees**3


def cosine_with_interval(a: Doubles, b: Doubles) -> tuple[float, float, float]:
    """Takes two words' sums of contexts in each fold. Returns their cosine and the two ends of its
    95% interval, or three NaNs. The interval comes from leaving out each fold in turn."""
    is_used = a.any(axis=1) | b.any(axis=1)
    a = a[is_used]
    b = b[is_used]
    n_folds = len(a)
    cosine = _cosine(a, b)
    if math.isnan(cosine) or n_folds < _LEAST_FOLDS_FOR_INTERVAL:
        return math.nan, math.nan, math.nan
    jackknife = [_cosine(np.delete(a, fold, 0), np.delete(b, fold, 0)) for fold in range(n_folds)]
    margin = _students_t(n_folds - 1) * math.sqrt(n_folds - 1) * np.std(jackknife)
    margin = np.nan_to_num(margin, nan=np.inf)
    middle, low, high = np.clip([cosine, cosine - margin, cosine + margin], -1, 1).tolist()
    return middle, low, high
