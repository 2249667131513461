"""Makes the ranks' copies of the words and the position weights one again.

The plain sum of the ranks' changes d_i to a row diverges, since every rank moves a frequent word to
the same place. Their mean wastes what was learned about rare words. So the sum is scaled, by rows.

A rank's steps take a row the share 1 - exp(-h) of the way to where its text wants it, where the
*pull* h is the sum of rate times curvature over those steps. One machine with all the text would
have gone 1 - exp(-sum(h_i)). The merged change is therefore

    sum(d_i) * (1 - exp(-sum(h_i))) / sum(1 - exp(-h_i))

which is the sum for a word that is seldom met, and the mean for one that has settled on every rank.
Squared gradients stand in for the curvature: AdaGrad has kept their sum, and under SGD they show in
how far the row has moved. AdaGrad's sums are added. Biases and position weights take the sum times
min(1, sum(|d_i|^2) / |sum(d_i)|^2).
"""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import map_on_threads, slices
from lbl._engine.parameters import Parameters, blocks_of
from lbl._engine.plan import Plan
from lbl._mpi import _changes
from lbl._mpi.wire import Wire

# The curvature along a row's change, as a multiple of the mean over all directions.
_STIFFNESS_WITH_ADAGRAD = 2.0
_STIFFNESS_WITH_SGD = 1.5
_FLOAT_SIZE = 4  # bytes
_BLOCK = 1 << 20  # bytes that a thread packs at a time, and still has in its cache afterwards


class Merger:
    """Keeps the rows as they were at their last merge: a rank's second copy of the model."""

    def __init__(self, plan: Plan, parameters: Parameters, threads: int, wire: Wire) -> None:
        self._plan = plan
        self._parameters = parameters
        self._threads = threads
        self._wire = wire
        self._bases = [np.empty_like(matrix) for matrix in parameters.word_matrices()]
        self._base_positions = parameters.positions.copy()
        width = parameters.dim + _changes.EXTRA_COLUMNS
        row_size = _FLOAT_SIZE * width
        self._block_rows = max(_BLOCK // row_size, 1)
        transfer_size = min(wire.piece, _BLOCK * wire.maximum(threads))
        self._changes = np.empty((max(transfer_size // row_size, 1), width), np.float32)
        self.added_up = 0  # bytes, over all merges

    def begin(self) -> None:
        """Takes the present values as the base of the next merge. All ranks must have the same."""
        for matrix, base in zip(self._parameters.word_matrices(), self._bases, strict=True):
            pairs = list(zip(blocks_of(base), blocks_of(matrix), strict=True))
            map_on_threads(lambda pair: np.copyto(*pair), pairs, self._threads)
        self._base_positions[:] = self._parameters.positions

    def merge(self, n_words: int, share_of_rate: float) -> None:
        """Merges the first `n_words` words and the position weights, which were trained at this
        share of the starting rate. All ranks call this."""
        matrices = self._parameters.word_matrices()
        for matrix, base, rate in zip(matrices, self._bases, self._plan.rates, strict=False):
            for piece in slices(n_words, len(self._changes)):
                self._merge_rows(matrix[piece], base[piece], rate * share_of_rate)
        self._merge_positions()

    def _merge_rows(self, rows: Floats, bases: Floats, rate: float) -> None:
        changes = self._changes[: len(rows)]
        adagrad = self._plan.adagrad
        stiffness = _STIFFNESS_WITH_ADAGRAD if adagrad else _STIFFNESS_WITH_SGD

        def pack(block: slice) -> None:
            _changes.pack(rows[block], bases[block], changes[block], adagrad, rate, stiffness)

        def apply(block: slice) -> None:
            _changes.apply(changes[block], bases[block], rows[block])

        blocks = slices(len(rows), self._block_rows)
        map_on_threads(pack, blocks, self._threads)
        self._wire.add_up(changes)
        self.added_up += changes.nbytes
        map_on_threads(apply, blocks, self._threads)

    def _merge_positions(self) -> None:
        """Moves the weights by the mean of the ranks' changes if those agree, and by their sum if
        they have nothing in common."""
        positions = self._parameters.positions
        base = self._base_positions
        own_change = (positions - base).ravel().astype(float)
        totals = self._wire.add_up(np.append(own_change, np.square(own_change).sum()))
        self.added_up += totals.nbytes
        change = totals[:-1]
        sum_of_squares = totals[-1]
        square_of_sum = np.square(change).sum()
        # The ratio is 1 / n for n equal changes, and 1 for orthogonal ones.
        if square_of_sum > sum_of_squares:
            change *= sum_of_squares / square_of_sum
        base += change.reshape(base.shape)
        positions[:] = base
