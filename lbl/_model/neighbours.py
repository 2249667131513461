"""Cosines between the rows of a matrix."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from lbl._base.arrays import Floats

_MOST_TO_COPY = 1 << 29  # bytes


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
        cosines = self.rows[:among] @ normalized(vector[None])[0]
        cosines *= self._scales[:among]
        cosines[self._zeros[self._zeros < len(cosines)]] = -3
        cosines[[row for row in but if row < len(cosines)]] = -3
        # A sample's best few set a bar that the whole's best pass, and few others do.
        sample = cosines[:: max(1, int((len(cosines) / count) ** 0.5))]
        bar = np.partition(sample, -count)[-count] if count <= len(sample) else -2
        best = np.flatnonzero(cosines >= max(bar, -2))
        best = best[np.argsort(-cosines[best], kind="stable")[:count]]
        return best.tolist(), cosines[best].clip(-1, 1).tolist()
