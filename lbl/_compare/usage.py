"""How often each group uses each word, and so which contexts are worth working out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.threads import map_on_threads
from lbl._compare.folded_texts import Folds
from lbl._compare.tuning import TUNING

_SPARE_MEMORY = 1 << 29  # bytes for the entries that have fewer than `min_count` uses


class Usage(NamedTuple):
    """The words that anything can be said about. A word's *number* is its place in `words`.

    An *entry* is one word in one group. Most groups lack most words, so only the entries that have
    enough uses are listed, in order of words and then of groups."""

    words: Counts  # their ids in the folds, in rising order
    counts: Counts  # by word and group
    entry_words: Counts
    entry_groups: Counts


def slots_for(words: Counts, n_ids: int) -> Counts:
    """Returns a map from ids to places in `words`. All other ids share one more place."""
    slots = np.full(n_ids, len(words))
    slots[words] = np.arange(len(words))
    return slots


def _counts_by_group(folds: Folds, words: Counts, threads: int) -> Counts:
    # The marks for the ends of records are clipped to one id beyond the words'.
    slots = slots_for(words, len(folds.counts) + 1)

    def count(group: int) -> Counts:
        counts = np.zeros(len(words) + 1, np.int64)
        for fold in folds.of_group(group):
            for extent in fold:
                own = np.bincount(slots.take(extent.read(), mode="clip"))
                counts[: len(own)] += own
        return counts[:-1]

    return np.stack(map_on_threads(count, range(len(folds.names)), threads), axis=1)


def usage_of(folds: Folds, min_count: int, dim: int, threads: int) -> Usage:
    """Counts the words. Every entry with `min_count` uses is listed. `similarity` and `neighbours`
    can do with fewer, so the frequent words keep such entries too, as far as memory allows."""
    words = np.flatnonzero(folds.counts >= min_count)
    counts = _counts_by_group(folds, words, threads)
    is_kept = (counts.max(axis=1) >= min_count) | (counts.sum(axis=1) >= 2 * min_count)
    words = words[is_kept]
    counts = counts[is_kept]

    is_listed = counts >= min_count
    is_thin = ~is_listed & (counts >= TUNING.least_uses)
    room = _SPARE_MEMORY // (4 * folds.n_folds * dim)  # in entries
    by_frequency = np.argsort(-counts.sum(axis=1), kind="stable")
    with_room = by_frequency[is_thin.sum(axis=1)[by_frequency].cumsum() <= room]
    is_listed[with_room] |= is_thin[with_room]
    entry_words, entry_groups = np.nonzero(is_listed)
    return Usage(words, counts, entry_words, entry_groups)
