"""Makes the ranks' copies of the words and the position weights one again."""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import map_on_threads
from lbl._engine.parameters import Parameters, blocks_of
from lbl._engine.plan import Plan
from lbl._mpi import _changes
from lbl._mpi.wire import Wire

# The curvature along a row's change, as a multiple of the mean over all directions.
_STIFFNESS = {True: 2.0, False: 1.5}  # with AdaGrad, and with SGD
_BLOCK = 1 << 20  # bytes that a thread packs at a time, and still has in its cache afterwards


class Merger:
    """Keeps the rows as they were at their last merge: a rank's second copy of the model."""

    def __init__(self, plan: Plan, parameters: Parameters, threads: int, wire: Wire) -> None:
        self._plan, self._parameters, self._threads, self._wire = plan, parameters, threads, wire
        self._bases = [np.empty_like(matrix) for matrix in parameters.word_matrices()]
        self._base_positions = parameters.positions.copy()
        width = parameters.dim + _changes.EXTRA_COLUMNS
        self._block_rows = max(_BLOCK // (4 * width), 1)
        piece = min(wire.piece, _BLOCK * wire.maximum(threads))
        self._changes = np.empty((max(piece // (4 * width), 1), width), np.float32)
        self.added_up = 0  # bytes

    def begin(self) -> None:
        """Call this when all ranks have the same values."""
        for matrix, base in zip(self._parameters.word_matrices(), self._bases, strict=True):
            pairs = list(zip(blocks_of(base), blocks_of(matrix), strict=True))
            map_on_threads(lambda pair: np.copyto(*pair), pairs, self._threads)
        self._base_positions[:] = self._parameters.positions

    def merge(self, n_words: int, share_of_rate: float) -> None:
        """Of the first `n_words`, which were trained at that share of the starting rate."""
        matrices, step = self._parameters.word_matrices(), len(self._changes)
        for matrix, base, rate in zip(matrices, self._bases, self._plan.rates, strict=False):
            for at in range(0, n_words, step):
                piece = slice(at, min(at + step, n_words))
                self._merge_rows(matrix[piece], base[piece], rate * share_of_rate)
        self._merge_positions()

    def _merge_rows(self, rows: Floats, bases: Floats, rate: float) -> None:
        changes, step = self._changes[: len(rows)], self._block_rows
        blocks = [slice(at, at + step) for at in range(0, len(rows), step)]
        how = self._plan.adagrad, rate, _STIFFNESS[self._plan.adagrad]
        map_on_threads(
            lambda b: _changes.pack(rows[b], bases[b], changes[b], *how), blocks, self._threads
        )
        self.added_up += self._wire.add_up(changes).nbytes
        map_on_threads(
            lambda b: _changes.apply(changes[b], bases[b], rows[b]), blocks, self._threads
        )

    def _merge_positions(self) -> None:
        """The mean of changes that agree, and the sum of those that have nothing in common."""
        positions, base = self._parameters.positions, self._base_positions
        change = (positions - base).ravel().astype(float)
        totals = self._wire.add_up(np.append(change, np.square(change).sum()))
        self.added_up += totals.nbytes
        change, squares = totals[:-1], totals[-1]
        if (square := np.square(change).sum()) > squares:
            change *= squares / square
        base += change.reshape(base.shape)
        positions[:] = base
