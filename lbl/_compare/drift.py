"""Takes off the style of a time or an author, which all words share.

Style shifts all contexts, and wordiness also thins them out. The estimate is how the typical word
differs in each fold. A fold's mean context would not do, since that also moves with its subjects.
Nor would one estimate for a whole group, which would tie its folds to each other.
"""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats
from lbl._base.threads import map_on_threads
from lbl._compare.tuning import TUNING
from lbl._compare.uses import Uses

_TINY = 1e-20  # keeps a divisor above zero


def _slope(own: Floats, elsewhere: Floats) -> float:
    """Returns how strongly one fold's words show the contexts that they have in the other folds."""
    elsewhere = elsewhere - elsewhere.mean(axis=0)
    slope = np.vdot(own, elsewhere) / max(np.vdot(elsewhere, elsewhere), _TINY)
    return float(np.clip(slope, 1 / TUNING.most_scale, TUNING.most_scale))


def _witnesses(uses: Uses, is_compared: Flags) -> Counts:
    """Returns the frequent words that the estimate rests on. A word of only a few groups has their
    style in its centre, so the words of all groups come first, and others only make up a lack."""
    n_groups = np.bincount(uses.words[is_compared])
    totals = np.bincount(uses.words[is_compared], uses.counts[is_compared])
    best_first = np.lexsort((-totals, -n_groups))[: np.count_nonzero(n_groups)]
    least_groups = n_groups[best_first[: TUNING.wanted_drift_words][-1]]
    widespread: Counts = best_first[n_groups[best_first] >= least_groups]
    return widespread[: TUNING.most_drift_words]


def remove_drift(uses: Uses, is_compared: Flags, n_groups: int, threads: int) -> None:
    """Changes the contexts of `uses` in place. The estimate rests on entries that `is_compared`."""
    words = np.sort(_witnesses(uses, is_compared))
    if len(words) < TUNING.least_drift_words:
        return
    entries = np.flatnonzero(is_compared & np.isin(uses.words, words))
    owners = np.searchsorted(words, uses.words[entries])  # each entry's place in `words`
    weights = uses.weights[entries]
    groups_of_word = np.bincount(owners).astype(np.float32)[:, None]
    shares = weights / weights.sum(axis=1, keepdims=True) / groups_of_word[owners]  # in the centre
    first_entries = np.searchsorted(owners, np.arange(len(words)))
    centres = np.add.reduceat(uses.means(entries), first_entries) / groups_of_word

    witnesses_in = [np.flatnonzero(uses.groups[entries] == group) for group in range(n_groups)]
    entries_in = [np.flatnonzero(uses.groups == group) for group in range(n_groups)]
    n_folds = weights.shape[1]

    def remove(cell: int) -> None:
        group, fold = divmod(cell, n_folds)
        there = witnesses_in[group][weights[witnesses_in[group], fold] > 0]
        if len(there) < TUNING.least_shift_words:
            return
        own = uses.contexts[entries[there], fold]
        centre = centres[owners[there]]
        scale = 1.0
        if len(there) >= TUNING.least_drift_words:
            own_shares = shares[there, fold, None]
            scale = _slope(own, (centre - own_shares * own) / (1 - own_shares))
        contexts = uses.contexts[entries_in[group], fold]
        contexts /= scale
        contexts -= np.median(own / scale - centre, axis=0)
        uses.contexts[entries_in[group], fold] = contexts

    map_on_threads(remove, range(n_groups * n_folds), threads)
