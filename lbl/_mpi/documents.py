"""Each rank trains its own documents. Rank 0 has a row for every one, to save and export."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._mpi.wire import Wire


class Documents:
    """`own[i]` belongs in `whole[rows[i]]`, and `rows` ascend. Only rank 0's `whole` is used."""

    def __init__(self, own: Floats, rows: Counts, whole: Floats, wire: Wire) -> None:
        self._own, self._rows, self._whole, self._wire = own, rows, whole, wire
        self._count = wire.maximum(len(whole))

    def _stretches(self) -> Iterator[tuple[slice, slice]]:
        """Of the whole, and of this rank's rows in it."""
        step = max(self._wire.piece // (4 * self._own.shape[1]), 1)
        for at in range(0, self._count, step):
            stop = min(at + step, self._count)
            yield slice(at, stop), slice(*np.searchsorted(self._rows, [at, stop]))

    def collect(self) -> None:
        for _, mine in self._stretches():
            for rows, vectors in self._wire.gather((self._rows[mine], self._own[mine])):
                self._whole[rows] = vectors

    def deal_out(self) -> None:
        for stretch, mine in self._stretches():
            shape = stretch.stop - stretch.start, self._own.shape[1]
            vectors = np.empty(shape, np.float32) if self._wire.rank else self._whole[stretch]
            self._wire.spread(vectors)
            self._own[mine] = vectors[self._rows[mine] - stretch.start]
