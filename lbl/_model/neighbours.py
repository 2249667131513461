"""Cosines between the rows of a matrix."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import slices

_MOST_TO_COPY = 1 << 29  # bytes
_MOST_COSINES = 1 << 24  # at once


def lengths(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)  # makes no copy of the matrix
    return np.sqrt(squares)


def normalized(rows: Floats) -> Floats:
    """Rows of zeros stay so."""
    length = lengths(rows)
    length[length == 0] = 1
    return rows / length[:, None]


class Neighbours:
    """Rows of zeros have no direction, and are nobody's neighbours."""

    def __init__(self, rows: Floats) -> None:
        # A query's time goes to reading the matrix, so one without training's padding is quicker.
        self.rows = np.ascontiguousarray(rows) if rows.nbytes <= _MOST_TO_COPY else rows
        length = lengths(rows)
        self._zeros = np.flatnonzero(length == 0)
        self._scales = 1 / np.where(length, length, 1)

    def nearest(
        self, vector: Floats, count: int, but: Iterable[int] = (), among: int | None = None
    ) -> tuple[list[int], list[float]]:
        """Row numbers and cosines, best first, from `among` the first rows."""
        if not (count and vector.any()):
            return [], []
        return self._best(self.rows[:among] @ normalized(vector[None])[0], count, but)

    def around(self, rows: Counts, count: int) -> list[list[int]]:
        """For each of these rows, the other rows that are nearest to it."""
        found = []
        for some in slices(len(rows), max(_MOST_COSINES // len(self.rows), 1)):
            products = normalized(self.rows[rows[some]]) @ self.rows.T
            for row, own in zip(rows[some], products, strict=True):
                found.append(self._best(own, count, [row])[0] if self.rows[row].any() else [])
        return found

    def _best(
        self, cosines: Floats, count: int, but: Iterable[int]
    ) -> tuple[list[int], list[float]]:
        """Takes the products of a unit vector with the first rows, and overwrites them."""
        cosines *= self._scales[: len(cosines)]
        cosines[self._zeros[self._zeros < len(cosines)]] = -3
        cosines[[row for row in but if row < len(cosines)]] = -3
        # A sample's best few set a bar that the whole's best pass, and few others do.
        sample = cosines[:: max(1, int((len(cosines) / count) ** 0.5))]
        bar = np.partition(sample, -count)[-count] if count <= len(sample) else -2
        best = np.flatnonzero(cosines >= max(bar, -2))
        best = best[np.argsort(-cosines[best], kind="stable")[:count]]
        return best.tolist(), cosines[best].clip(-1, 1).tolist()
