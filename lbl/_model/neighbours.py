"""Cosines between the rows of a matrix."""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats


def lengths(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)  # makes no copy of the matrix
    return np.sqrt(squares)


def normalized(rows: Floats) -> Floats:
    """Rows of zeros stay so."""
    length = lengths(rows)
    length[length == 0] = 1
    return rows / length[:, None]


class Neighbours:
    def __init__(self, rows: Floats) -> None:
        self._rows, self._lengths = rows, lengths(rows)

    def nearest(self, vector: Floats, count: int, but: int | None) -> tuple[list[int], list[float]]:
        """Row numbers and cosines, best first. A vector of zeros has no direction to compare."""
        rows = np.flatnonzero(self._lengths if vector.any() else [])
        rows = rows[rows != but]
        cosines = (self._rows @ normalized(vector[None])[0])[rows] / self._lengths[rows]
        best = np.arange(len(rows))
        if 0 < count < len(rows):
            best = np.flatnonzero(cosines >= np.partition(cosines, -count)[-count])
        best = best[np.argsort(-cosines[best], kind="stable")][:count]
        return rows[best].tolist(), cosines[best].clip(-1, 1).tolist()
