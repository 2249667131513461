"""The noise distribution and subsampling: what follows from the counts alone."""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Counts, Doubles, Ids

_USUAL_SAMPLE, _HIGH_SAMPLE = 1e-4, 2e-3


def noise_distribution(counts: Counts, power: float) -> Doubles:
    weights: Doubles = counts.astype(np.float64) ** power
    weights /= weights.sum()
    return weights


def _thresholds(probabilities: Doubles) -> Ids:
    return np.clip(probabilities * 2.0**32, 0, 2**32 - 1).astype(np.uint32)


def alias_table(probabilities: Doubles) -> Ids:
    """Walker's table: bucket i gives word i if a 32-bit coin is under [i, 0], else word [i, 1].

    The usual sweep, as two running sums. Heavy words fill the light words' buckets in turn, and
    one that has given more than its surplus has its own bucket filled by the next.
    """
    own = probabilities * len(probabilities)
    alias = np.arange(len(own), dtype=np.uint32)
    is_heavy = own >= min(own.max(), 1)
    heavy, light = np.flatnonzero(is_heavy), np.flatnonzero(~is_heavy)
    surplus = np.cumsum(own[heavy] - 1)
    filled = np.concatenate([[0], np.cumsum(1 - own[light])])
    alias[light] = heavy[np.minimum(np.searchsorted(surplus, filled[:-1]), len(heavy) - 1)]
    given = filled[np.minimum(np.searchsorted(filled, surplus, "right"), len(light))]
    own[heavy] = 1 - np.maximum(given - surplus, 0)
    alias[heavy[:-1]] = heavy[1:]
    return np.stack([_thresholds(own), alias], axis=1)


def keep_probabilities(counts: Counts, sample: float) -> Doubles:
    """word2vec's rule."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum(dtype=np.float64) / counts
    keep: Doubles = np.minimum(np.sqrt(ratio) + ratio, 1)
    return keep


def observed_distribution(counts: Counts, sample: float) -> Doubles:
    """The words' frequencies after subsampling."""
    kept: Doubles = counts * keep_probabilities(counts, sample)
    kept /= kept.sum()
    return kept


def keep_table(keep: Doubles) -> Ids:
    """A word stays if a 32-bit coin is at most its entry. The last entry serves all later words,
    which keeps the table short enough to stay in the cache."""
    return _thresholds(keep[: np.flatnonzero(keep < 1).max(initial=-1) + 2])


def kept_share(counts: Counts, sample: float) -> float:
    return float((keep_probabilities(counts, sample) * counts).sum() / counts.sum())


def default_sample(counts: Counts) -> float:
    """1e-4, or for a small vocabulary a threshold that keeps two tokens in five and leaves a tenth
    of the text alone. Thinning all words alike would only throw data away, and among a
    few dozen words none is too frequent to count, so a high threshold soon rises to 1."""
    rising = np.sort(counts) / counts.sum()
    # A word is left alone up to 2.6 times the threshold, so a half leaves some room.
    spares_a_tenth = np.interp(0.1, rising.cumsum(), rising) / 2
    shares, words = np.unique(rising, return_counts=True)
    tried = np.geomspace(_USUAL_SAMPLE, 1, 41)[:, None]
    kept = np.minimum(np.sqrt(tried * shares) + tried, shares) @ words
    sample = float(max(np.interp(0.4, kept, tried[:, 0]), spares_a_tenth))
    return min(sample * (1 + ((sample - _USUAL_SAMPLE) / _HIGH_SAMPLE) ** 2), 1)
