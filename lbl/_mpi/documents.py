"""Each rank trains its own documents. Rank 0 has a row for every one, to save and export."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import slices
from lbl._mpi.wire import Wire

_FLOAT_SIZE = 4  # bytes


class Documents:
    """`own[i]` belongs in `whole[rows[i]]`, and `rows` ascend. Only rank 0's `whole` is used."""

    def __init__(self, own: Floats, rows: Counts, whole: Floats, wire: Wire) -> None:
        self._own = own
        self._rows = rows
        self._whole = whole
        self._wire = wire
        self._dim = own.shape[1]
        self._n_documents = wire.maximum(len(whole))

    def _stretches(self) -> Iterator[tuple[slice, slice]]:
        """Yields slices of `whole` that fit one transfer, each with its slice of `own`."""
        n_rows = max(self._wire.piece // (_FLOAT_SIZE * self._dim), 1)
        for stretch in slices(self._n_documents, n_rows):
            start, stop = np.searchsorted(self._rows, [stretch.start, stretch.stop])
            yield stretch, slice(start, stop)

    def collect(self) -> None:
        """Copies every rank's documents into rank 0's `whole`. All ranks call this."""
        for _, mine in self._stretches():
            for rows, vectors in self._wire.gather((self._rows[mine], self._own[mine])):
                self._whole[rows] = vectors

    def deal_out(self) -> None:
        """Copies every rank's documents out of rank 0's `whole`. All ranks call this."""
        for stretch, mine in self._stretches():
            if self._wire.rank == 0:
                vectors = self._whole[stretch]
            else:
                vectors = np.empty((stretch.stop - stretch.start, self._dim), np.float32)
            self._wire.spread(vectors)
            self._own[mine] = vectors[self._rows[mine] - stretch.start]
