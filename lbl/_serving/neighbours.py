"""Cosines between the rows of a matrix."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import slices
from lbl._serving._best import keep_best

_COSINES, _NUMBERS = 1 << 21, 1 << 19  # at once; the last, of the matrix


def lengths(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)  # makes no copy of the matrix
    return np.sqrt(squares)


def normalized(rows: Floats) -> Floats:
    """Rows of zeros stay so."""
    length = lengths(rows)
    length[length == 0] = 1
    return rows / length[:, None]


def widened(rows: Floats) -> Floats:
    """In single precision, and themselves if they are."""
    return rows.astype(np.float32, copy=False)


class Neighbours:
    """The matrix is never copied whole. Rows of zeros have no direction, and are nobody's
    neighbours."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self._step = rows, max(_NUMBERS // rows.shape[1], 1)

    @functools.cached_property
    def _scales(self) -> Floats:
        blocks = [lengths(widened(self.rows[some])) for some in slices(len(self.rows), self._step)]
        length = np.concatenate([np.empty(0, np.float32), *blocks])
        length[length == 0] = np.nan
        return widened(1 / length)

    def nearest(
        self,
        queries: Floats,
        count: int,
        but: Sequence[Iterable[int]],
        among: Counts | slice = slice(None),
    ) -> tuple[Counts, Floats]:
        """For some hundreds of queries, row numbers and cosines, best first; -1 and NaN where there
        are no more. `but` has rows to leave out for each. `among` are the first rows, or sorted."""
        units, scales = normalized(queries), self._scales[among]
        units[~units.any(axis=1)] = np.nan
        pairs = np.array(
            [(q, row) for q, rows in enumerate(but) for row in rows], np.int64
        ).reshape(-1, 2)
        if not isinstance(among, slice):
            pairs = pairs[np.isin(pairs[:, 1], among)]
            pairs[:, 1] = np.searchsorted(among, pairs[:, 1])
        best = np.full((len(units), count), -np.inf, np.float32)
        rows = np.full(best.shape, -1, np.int64)
        is_view = isinstance(among, slice) and self.rows.dtype == np.float32
        step = min(_COSINES // max(len(units), 1), _COSINES if is_view else self._step)
        for some in slices(len(scales) if count else 0, step):
            with np.errstate(all="ignore"):
                scores = (
                    units @ widened(self.rows[some if isinstance(among, slice) else among[some]]).T
                )
            inside = pairs[(some.start <= pairs[:, 1]) & (pairs[:, 1] < some.stop)]
            scores[inside[:, 0], inside[:, 1] - some.start] = np.nan
            keep_best(scores, scales[some], some.start, best, rows)
        rows = rows if isinstance(among, slice) else np.append(among, -1)[rows]
        for some in slices(len(rows) if count else 0, max(self._step // max(count, 1), 1)):
            # In double precision, so that no cosine depends on how the search added it up.
            found = self.rows[rows[some]].astype(np.float64)
            with np.errstate(all="ignore"):
                best[some] = np.einsum("qd,qnd->qn", units[some], found) / np.linalg.norm(
                    found, axis=2
                )
        best[rows < 0] = np.nan
        order = np.lexsort((rows, -best))
        return np.take_along_axis(rows, order, 1), np.take_along_axis(best.clip(-1, 1), order, 1)

    def of_one(
        self, vector: Floats, count: int, but: Iterable[int], first: int | None = None
    ) -> tuple[list[int], list[float]]:
        """As lists of those that there are, from the `first` rows."""
        (rows,), (cosines,) = self.nearest(
            vector[None], min(count, len(self.rows)), [but], slice(first)
        )
        return rows[rows >= 0].tolist(), cosines[rows >= 0].tolist()
