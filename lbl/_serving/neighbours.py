"""Cosines between the rows of a matrix."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import slices
from lbl._serving._best import keep_best

_COSINES_AT_ONCE = 1 << 21
_NUMBERS_AT_ONCE = 1 << 19  # of the matrix, where they must be copied
_NO_ROW = -1


def lengths(rows: Floats) -> Floats:
    """Returns the length of each row."""
    squares: Floats = np.einsum("ij,ij->i", rows, rows)  # makes no copy of the matrix
    return np.sqrt(squares)


def normalized(rows: Floats) -> Floats:
    """Returns the rows at unit length. Rows of zeros stay zeros."""
    length = lengths(rows)
    length[length == 0] = 1
    return rows / length[:, None]


def widened(rows: Floats) -> Floats:
    """Returns the rows in single precision, with no copy if they already are."""
    return rows.astype(np.float32, copy=False)


def _pairs_left_out(but: Sequence[Iterable[int]], among: Counts | slice) -> Counts:
    """Returns a (query, candidate) pair for each answer that is not allowed. Candidates are
    numbered by their places in `among`."""
    listed = [(query, row) for query, rows in enumerate(but) for row in rows]
    pairs = np.array(listed, np.int64).reshape(-1, 2)
    if not isinstance(among, slice):
        pairs = pairs[np.isin(pairs[:, 1], among)]
        pairs[:, 1] = np.searchsorted(among, pairs[:, 1])
    return pairs


class Neighbours:
    """Finds the rows of a matrix that have the highest cosines with a query. The matrix is never
    copied whole. Rows of zeros have no direction, and are nobody's neighbours."""

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self._rows_at_once = max(_NUMBERS_AT_ONCE // rows.shape[1], 1)

    @functools.cached_property
    def _scales(self) -> Floats:
        """The factor that brings each row to unit length, or NaN for a row of zeros."""
        blocks = slices(len(self.rows), self._rows_at_once)
        parts = [lengths(widened(self.rows[some])) for some in blocks]
        length = np.concatenate([np.empty(0, np.float32), *parts])
        length[length == 0] = np.nan
        return widened(1 / length)

    def nearest(
        self,
        queries: Floats,
        count: int,
        but: Sequence[Iterable[int]],
        among: Counts | slice = slice(None),
    ) -> tuple[Counts, Floats]:
        """Returns the `count` nearest rows to each of up to some hundreds of queries, and their
        cosines, best first. Where there are no more answers, the two have -1 and NaN.

        `but` has the rows to leave out for each query. `among` has the rows that may be answers:
        a slice of the first rows, or sorted row numbers."""
        if not count:
            return np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32)
        units = normalized(queries)
        units[~units.any(axis=1)] = np.nan
        rows = self._search(units, count, _pairs_left_out(but, among), among)
        cosines = self._exact_cosines(units, rows)
        order = np.lexsort((rows, -cosines))
        return np.take_along_axis(rows, order, 1), np.take_along_axis(cosines.clip(-1, 1), order, 1)

    def _search(self, units: Floats, count: int, left_out: Counts, among: Counts | slice) -> Counts:
        """Returns the best rows for each query, in no order."""
        scales = self._scales[among]
        best_scores = np.full((len(units), count), -np.inf, np.float32)
        best = np.full(best_scores.shape, _NO_ROW, np.int64)
        step = _COSINES_AT_ONCE // max(len(units), 1)
        is_view = isinstance(among, slice) and self.rows.dtype == np.float32
        if not is_view:
            step = min(step, self._rows_at_once)
        for some in slices(len(scales), step):
            candidates = some if isinstance(among, slice) else among[some]
            with np.errstate(all="ignore"):
                scores = units @ widened(self.rows[candidates]).T
            inside = left_out[(some.start <= left_out[:, 1]) & (left_out[:, 1] < some.stop)]
            scores[inside[:, 0], inside[:, 1] - some.start] = np.nan
            keep_best(scores, scales[some], some.start, best_scores, best)
        if isinstance(among, slice):
            return best
        return np.append(among, _NO_ROW)[best]  # -1 picks the last entry, and so stays -1

    def _exact_cosines(self, units: Floats, rows: Counts) -> Floats:
        """Returns each query's cosines with its `rows`. They are worked out in double precision,
        so that no cosine depends on how the search added it up."""
        cosines = np.empty(rows.shape, np.float32)
        queries_at_once = max(self._rows_at_once // rows.shape[1], 1)
        for some in slices(len(rows), queries_at_once):
            found = self.rows[rows[some]].astype(np.float64)
            with np.errstate(all="ignore"):
                products = np.einsum("qd,qnd->qn", units[some], found)
                cosines[some] = products / np.linalg.norm(found, axis=2)
        cosines[rows < 0] = np.nan
        return cosines

    def of_one(
        self, vector: Floats, count: int, but: Iterable[int], first: int | None = None
    ) -> tuple[list[int], list[float]]:
        """Returns up to `count` rows that are nearest to one vector, and their cosines, best first.
        The answers come from the `first` rows, and leave out those in `but`."""
        count = min(count, len(self.rows))
        (rows,), (cosines,) = self.nearest(vector[None], count, [but], slice(first))
        is_answer = rows >= 0
        return rows[is_answer].tolist(), cosines[is_answer].tolist()
