"""How many of a word's ten nearest words two models agree on."""

from __future__ import annotations

import itertools

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.errors import DataError
from lbl._evaluation.scores import Scores
from lbl._vectors.vectors import Vectors

NEAREST = 10
_BAND_STARTS = (0, 1000, 10_000, 50_000)  # ranks by frequency
_MOST_ASKED = 300  # words in each band


def _spread_evenly(rows: Counts) -> Counts:
    places = np.linspace(0, len(rows), min(len(rows), _MOST_ASKED), endpoint=False)
    chosen: Counts = rows[places.astype(int)]
    return chosen


def _mean_shared(
    one: Vectors, other: Vectors, words: list[str], rows_in_other: Counts
) -> float | None:
    """Returns how many of their nearest words these words have in both, on average."""
    our_lists, _ = one.nearest(words, topn=NEAREST)
    their_lists, _ = other.nearest(words, topn=NEAREST)
    n_shared = 0
    for ours, theirs in zip(our_lists, their_lists, strict=True):
        # A list that runs out of words ends in -1.
        ours_in_other = rows_in_other[ours[ours >= 0]]
        n_shared += len(set(ours_in_other) & set(theirs[theirs >= 0]))
    return n_shared / len(words) if words else None


def score(one: Vectors, other: Vectors) -> Scores:
    """Returns for each band of `one`'s ranks how many of a word's ten nearest words are the same
    in `other`, as the mean over a sample of the words that both have."""
    index = {word: row for row, word in enumerate(other.words)}
    rows_in_other = np.array([index.get(word, -1) for word in one.words])
    is_in_both = rows_in_other >= 0
    if not is_in_both.any():
        raise DataError("the two sets of vectors have no word in common")
    n_words = len(rows_in_other)
    starts = [start for start in _BAND_STARTS if start < n_words]
    bands = []
    for start, end in itertools.pairwise([*starts, n_words]):
        rows = _spread_evenly(start + np.flatnonzero(is_in_both[start:end]))
        words = [one.words[row] for row in rows]
        shared = _mean_shared(one, other, words, rows_in_other)
        bands.append({"from": start + 1, "to": end, "asked": len(words), "shared": shared})
    return {"bands": bands}
