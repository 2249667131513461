"""The noise distribution and subsampling: what follows from the counts alone."""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Counts, Doubles, Ids
from lbl._engine.recipe_tuning import TUNING

_SAMPLES_TRIED = 41  # ten for each power of ten, from the usual threshold to 1


def noise_distribution(counts: Counts, power: float) -> Doubles:
    """Returns Pn(w): each word's count to this power, as a share of all."""
    weights: Doubles = counts.astype(np.float64) ** power
    weights /= weights.sum()
    return weights


def _thresholds(probabilities: Doubles) -> Ids:
    """Returns the probabilities on the scale of a 32-bit coin."""
    return np.clip(probabilities * 2.0**32, 0, 2**32 - 1).astype(np.uint32)


def alias_table(probabilities: Doubles) -> Ids:
    """Returns Walker's table for drawing words with these probabilities. Bucket i gives word i if a
    32-bit coin is under [i, 0], and otherwise word [i, 1].

    This is the usual sweep, as two running sums. Heavy words fill the light words' buckets in turn,
    and one that has given more than its surplus has its own bucket filled by the next.
    """
    own = probabilities * len(probabilities)
    alias = np.arange(len(own), dtype=np.uint32)
    is_heavy = own >= min(own.max(), 1)
    heavy = np.flatnonzero(is_heavy)
    light = np.flatnonzero(~is_heavy)
    surplus = np.cumsum(own[heavy] - 1)
    filled = np.concatenate([[0], np.cumsum(1 - own[light])])
    alias[light] = heavy[np.minimum(np.searchsorted(surplus, filled[:-1]), len(heavy) - 1)]
    given = filled[np.minimum(np.searchsorted(filled, surplus, "right"), len(light))]
    own[heavy] = 1 - np.maximum(given - surplus, 0)
    alias[heavy[:-1]] = heavy[1:]
    return np.stack([_thresholds(own), alias], axis=1)


def keep_probabilities(counts: Counts, sample: float) -> Doubles:
    """Returns the chance that subsampling keeps an occurrence of each word, by word2vec's rule."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum(dtype=np.float64) / counts
    keep: Doubles = np.minimum(np.sqrt(ratio) + ratio, 1)
    return keep


def observed_distribution(counts: Counts, sample: float) -> Doubles:
    """Returns the words' frequencies after subsampling."""
    kept: Doubles = counts * keep_probabilities(counts, sample)
    kept /= kept.sum()
    return kept


def keep_table(keep: Doubles) -> Ids:
    """Returns the table for subsampling with the chances `keep`. A word stays if a 32-bit coin is
    at most its entry. The last entry serves all later words, which keeps the table short enough to
    stay in the cache."""
    first_of_the_rest = np.flatnonzero(keep < 1).max(initial=-1) + 1
    return _thresholds(keep[: first_of_the_rest + 1])


def kept_share(counts: Counts, sample: float) -> float:
    """Returns the share of all tokens that subsampling keeps."""
    return float((keep_probabilities(counts, sample) * counts).sum() / counts.sum())


def default_sample(counts: Counts) -> float:
    """Returns the threshold of subsampling for words with these counts: the usual one, or for a
    small vocabulary a higher one that keeps enough tokens and leaves some of the text alone.

    Thinning all words alike would only throw data away. Among a few dozen words none is too
    frequent to count, so a high threshold soon rises to 1."""
    rising = np.sort(counts) / counts.sum()
    spares_enough = np.interp(TUNING.spared_share, rising.cumsum(), rising) / TUNING.sparing_ratio

    shares, n_words_with_share = np.unique(rising, return_counts=True)
    tried = np.geomspace(TUNING.usual_sample, 1, _SAMPLES_TRIED)[:, None]
    kept_shares = np.minimum(np.sqrt(tried * shares) + tried, shares) @ n_words_with_share
    keeps_enough = np.interp(TUNING.least_kept_share, kept_shares, tried[:, 0])

    sample = float(max(keeps_enough, spares_enough))
    excess = (sample - TUNING.usual_sample) / TUNING.doubled_sample
    return min(sample * (1 + excess**2), 1)
