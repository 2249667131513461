"""Scores items by a soft maximum of their cosines with the items of a history.

With w_k as the weight of the k-th last item, and t as the temperature, an item's score is

    t * log(sum of w_k * exp(cosine_k / t)) + popularity * log(count + 1)

The exponentials do not depend on the history, so a batch of histories shares them.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import warn
from lbl._base.threads import slices
from lbl._serving._best import keep_best, weighted_sums
from lbl._serving.histories import History, batches_of
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import normalized, widened
from lbl._serving.recommend_tuning import TUNING

_SCORES_AT_ONCE = 1 << 20
_LONGEST_BLOCK = 1 << 12  # of candidates, whose vectors are copied
_NO_ROW = -1  # where there are no more answers
# An empty history is given this one item, whose cosine with all others is set to 0. Its count does
# not matter, as a history's weights add up to 1.
_STAND_IN = -1


def _joined(lists: list[list[int]]) -> tuple[Counts, Counts]:
    """Returns the lists as one array, and the length of each."""
    numbers = np.fromiter(itertools.chain.from_iterable(lists), np.int64)
    return numbers, np.fromiter(map(len, lists), np.int64)


class _Recent:
    """The items that count in some histories, as `weighted_sums` takes them: history i has the
    `members` from `starts[i]` to `starts[i + 1]`, and each member is a place in `items`."""

    def __init__(self, histories: list[History], counts: Counts) -> None:
        rows, sizes = _joined([history.recent or [_STAND_IN] for history in histories])
        self.starts = np.append(0, sizes.cumsum())
        self.items, self.members = np.unique(rows, return_inverse=True)
        ages = np.arange(len(rows)) - self.starts[:-1].repeat(sizes)
        weights = (TUNING.decay**ages + TUNING.floor) / (counts[rows] + 1) ** TUNING.rarity_power
        weights /= np.add.reduceat(weights, self.starts[:-1]).repeat(sizes)
        self.weights = weights.astype(np.float32)


class _Owned:
    """All the items of some histories, in order of their rows."""

    def __init__(self, histories: list[History]) -> None:
        rows, sizes = _joined([history.owned for history in histories])
        order = rows.argsort()
        self._rows = rows[order]
        self._owners = np.arange(len(histories)).repeat(sizes)[order]

    def strike_out(self, scores: Floats, candidates: Counts) -> None:
        """Writes NaN where a history has the candidate already. The `candidates` are sorted."""
        first, last = np.searchsorted(self._rows, [candidates[0], candidates[-1] + 1])
        rows = self._rows[first:last]
        columns = np.searchsorted(candidates, rows)
        is_candidate = candidates[columns] == rows
        scores[self._owners[first:last][is_candidate], columns[is_candidate]] = np.nan


class Recommender:
    """Recommends the items of one set of vectors. Threads may share it."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._vectors = lookup.contents.vectors

    @functools.cached_property
    def _counts(self) -> Counts:
        """Vectors without counts are taken to be in order of frequency, under Zipf's law."""
        counts = self._lookup.contents.counts
        if counts is None:
            return len(self._vectors) // np.arange(1, len(self._vectors) + 1)
        return counts

    @functools.cached_property
    def _popularity(self) -> Floats:
        """The factor of each item's sum of exponentials."""
        power = TUNING.popularity / TUNING.temperature
        factors: Floats = ((self._counts + 1.0) ** power).astype(np.float32)
        return factors

    @functools.cached_property
    def _has_vector(self) -> bytes:
        """An item that was only ever alone has zeros."""
        return np.asarray(self._vectors.any(axis=1)).tobytes()

    def _units(self, rows: Counts) -> Floats:
        return normalized(widened(self._vectors[rows]))

    def _best(
        self, histories: list[History], count: int, candidates: Counts
    ) -> tuple[Counts, Floats]:
        best = np.full((len(histories), count), -np.inf, np.float32)
        places = np.full(best.shape, _NO_ROW, np.int64)  # among the candidates
        if not (count and len(candidates)):
            return places, np.full_like(best, np.nan)
        recent = _Recent(histories, self._counts)
        owned = _Owned(histories)
        units = self._units(recent.items) / np.float32(TUNING.temperature)
        units[recent.items == _STAND_IN] = 0
        step = min(_SCORES_AT_ONCE // max(len(histories), len(units)), _LONGEST_BLOCK)
        for some in slices(len(candidates), step):
            block = candidates[some]
            powers = units @ self._units(block).T
            np.exp(powers, out=powers)
            sums = weighted_sums(powers, recent.starts, recent.members, recent.weights)
            owned.strike_out(sums, block)
            keep_best(sums, self._popularity[block], some.start, best, places)
        rows = np.where(places == _NO_ROW, _NO_ROW, candidates[places])
        scores = np.float32(TUNING.temperature) * np.log(np.where(rows == _NO_ROW, np.nan, best))
        order = np.lexsort((rows, -scores))
        return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)

    def in_batches(
        self, histories: object, count: int, among: Counts | slice
    ) -> Iterator[tuple[Counts, Floats]]:
        """Yields, for some histories at a time, the rows and scores of each one's `count` best
        items, with -1 and NaN where there are no more. `among` has the rows to choose from, sorted.
        """
        candidates = np.arange(len(self._vectors))[among]
        n_histories = 0
        n_unknown = 0
        for batch in batches_of(histories, self._lookup, self._has_vector):
            yield self._best(batch, count, candidates)
            n_histories += len(batch)
            n_unknown += sum(history.is_unknown for history in batch)
        if n_unknown > max(n_histories / 2, 1):
            warn(
                f"{n_unknown:,} of the {n_histories:,} histories have no item of the vocabulary, "
                "and get the most frequent items; are they written and split as in training?"
            )

    def recommend(
        self, histories: object, count: int, among: Counts | slice
    ) -> tuple[Counts, Floats]:
        """Returns all that `in_batches` yields, as two arrays."""
        none = (np.empty((0, count), np.int64), np.empty((0, count), np.float32))
        rows, scores = zip(none, *self.in_batches(histories, count, among), strict=True)
        return np.concatenate(rows), np.concatenate(scores)
