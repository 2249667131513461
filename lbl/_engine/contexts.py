"""Each word's mean context: one pass over a text, with any vectors."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats, Ids
from lbl._base.threads import each_on_threads, map_on_threads, slices, task_size
from lbl._corpus.stream import TokenStream
from lbl._engine._contexts import REACH, WORD, ContextAdder
from lbl._engine.noise import default_sample, keep_probabilities
from lbl._engine.parameters import zero_rows
from lbl._engine.plan import instruction_set

_PIECE, _ROWS = 1 << 18, 1024  # in a task: ids, and words


class Sums(NamedTuple):
    """Of the directions of words, in padded rows whose last number counts the terms. Only the first
    words may have a row of `neighbours`."""

    windows: Floats  # of the 24 to 35 words around each occurrence, but for very frequent ones
    neighbours: Floats  # of the word before it and the word after it


def means_of(sums: Floats, dim: int) -> Floats:
    """Zeros for a word that had no context."""
    return np.divide(sums[:, :dim], np.maximum(sums[:, -1:], 1), dtype=np.float32)


class ContextPass:
    """A word's contexts go to its row in `slots`, for the share of them that is its `chances`.

    The pass waits for memory, so it reads the words' directions as bytes, a quarter of the size.
    Their rounding is a hundredth of a usual component, and cancels in the sums."""

    def __init__(
        self, vectors: Floats, counts: Counts, slots: Counts, chances: Doubles, threads: int
    ) -> None:
        self._words, dim = np.zeros(len(vectors), WORD), vectors.shape[1]
        self._dim, self._instruction_set = dim, instruction_set()
        self._own = threading.local()
        self._words["slot"], self._words["keep"] = slots, np.ceil(chances * 2**16) - 1
        self._words["in_windows"] = keep_probabilities(counts, default_sample(counts)) == 1
        self._table = zero_rows(len(vectors), (dim // 16 + 1) * 4).view(np.int8)
        self.length = length = np.float32(max(127, 28 * dim**0.5))

        def fill(some: slice) -> None:
            rows = vectors[some]
            rows = rows * (length / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-30))[:, None]
            self._table[some, :dim], self._table[some, -1] = np.rint(rows).clip(-127, 127), 1

        map_on_threads(fill, slices(len(vectors), task_size(len(vectors), _ROWS)), threads)

    def usual(self, counts: Counts) -> Floats:
        """The mean window and the mean neighbour of a text with these counts."""
        weights = np.stack([counts * self._words["in_windows"], counts]).astype(np.int64)
        return means_of(np.einsum("kw,wd->kd", weights, self._table), self._dim)

    def zeros(self, n_windows: int, n_neighbours: int) -> Sums:
        return Sums(*(zero_rows(n, self._table.shape[1]) for n in (n_windows, n_neighbours)))

    def _adder(self, sums: Sums) -> ContextAdder:
        """Each thread keeps its own for as long as the sums are the same."""
        if getattr(self._own, "sums", None) is not sums:
            self._own.adder = ContextAdder(self._instruction_set, self._table, self._words, *sums)
            self._own.sums = sums
        adder: ContextAdder = self._own.adder
        return adder

    def add(self, tokens: TokenStream, piece: slice, sums: Sums) -> None:
        """The contexts of the words at these places."""
        first = max(piece.start - REACH, 0)
        self._adder(sums).add(
            tokens.read(first, piece.stop + REACH), piece.start - first, piece.stop - first, first
        )

    def add_ids(self, ids: Ids, sums: Sums) -> None:
        """Those of a text that stands alone."""
        self._adder(sums).add(ids, 0, len(ids), 0)

    def add_all(self, tokens: TokenStream, sums: Sums, show: Callable[[float], object]) -> None:
        """Hogwild: an addition that two threads make to one row at once may be lost. `show` gets
        the share that is done."""
        pieces = slices(len(tokens), task_size(len(tokens), _PIECE))
        done = each_on_threads(lambda piece: self.add(tokens, piece, sums), pieces, tokens.threads)
        for piece, _ in zip(pieces, done, strict=True):
            show(piece.stop / len(tokens))
