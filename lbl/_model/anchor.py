"""Where a continued model's old words stood before the new text.

Training forgets: at its end the vectors fit the new text, and the old only faintly. Both sets of
vectors lie in one space, so their weighted mean knows both texts, nearly as well as if it had been
trained on them together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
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
        matrices, dim = parameters.word_matrices(), parameters.dim
        words = np.empty((len(matrices), len(rows), dim + 1), np.float32)
        for kept, matrix in zip(words, matrices, strict=True):
            for at in range(0, len(rows), _ROWS_AT_ONCE):
                some = matrix[rows[at : at + _ROWS_AT_ONCE]]
                kept[at : at + _ROWS_AT_ONCE] = some[:, [*range(dim), OFFSET]]
        return cls(rows, pulls, words, parameters.positions.copy())

    def pull_back(self, parameters: Parameters) -> None:
        """A number that has not moved stays exactly as it is."""
        columns = np.array([*range(parameters.dim), OFFSET])
        for kept, matrix in zip(self.words, parameters.word_matrices(), strict=True):
            for at in range(0, len(self.rows), _ROWS_AT_ONCE):
                some = slice(at, at + _ROWS_AT_ONCE)
                cells = np.ix_(self.rows[some], columns)
                matrix[cells] += self.pulls[some, None] * (kept[some] - matrix[cells])
        parameters.positions[:] += self.pulls.mean() * (self.positions - parameters.positions)
