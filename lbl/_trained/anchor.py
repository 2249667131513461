"""Where a continued model's old words stood before the new text.

Training forgets: at its end the vectors fit the new text, and the old only faintly. Both sets of
vectors lie in one space, so their weighted mean knows both texts, nearly as well as if it had been
trained on them together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import slices
from lbl._engine._kernels import OFFSET
from lbl._engine.parameters import Parameters

_ROWS_AT_ONCE = 1 << 14


class Anchor(NamedTuple):
    rows: Counts  # of the old words, in the new vocabulary
    pulls: Floats  # the share of the way that each goes back
    words: Floats  # for each matrix of words and each of `rows`: the vector, then the offset
    positions: Floats

    @classmethod
    def of(cls, parameters: Parameters, rows: Counts, pulls: Floats) -> Anchor:
        """Returns a copy of these rows as they are now."""
        matrices = parameters.word_matrices()
        columns = _columns(parameters)
        words = np.empty((len(matrices), len(rows), len(columns)), np.float32)
        for kept, matrix in zip(words, matrices, strict=True):
            for some in slices(len(rows), _ROWS_AT_ONCE):
                kept[some] = matrix[rows[some]][:, columns]
        return cls(rows, pulls, words, parameters.positions.copy())

    def pull_back(self, parameters: Parameters) -> None:
        """Moves the parameters towards the copy. A number that has not moved stays as it is."""
        columns = _columns(parameters)
        for kept, matrix in zip(self.words, parameters.word_matrices(), strict=True):
            for some in slices(len(self.rows), _ROWS_AT_ONCE):
                cells = np.ix_(self.rows[some], columns)
                matrix[cells] += self.pulls[some, None] * (kept[some] - matrix[cells])
        parameters.positions[:] += self.pulls.mean() * (self.positions - parameters.positions)


def _columns(parameters: Parameters) -> Counts:
    return np.array([*range(parameters.dim), OFFSET])
