"""Each word's mean context: one pass over a text, with any vectors."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Flags, Floats, Ids
from lbl._base.threads import each_on_threads, map_on_threads, slices, task_size
from lbl._corpus.stream import TokenStream
from lbl._engine._contexts import REACH, WORD, ContextAdder
from lbl._engine.noise import default_sample, keep_probabilities
from lbl._engine.parameters import zero_rows
from lbl._engine.plan import instruction_set

_IDS_IN_TASK = 1 << 18
_WORDS_IN_TASK = 1024
_COIN_SIDES = 2**16  # of the coin that decides whether an occurrence counts
_ROW_MULTIPLE = 16  # bytes, in a row of the table
_LARGEST_BYTE = 127
_USUAL_COMPONENT = 28  # in the table; it leaves room for 4.5 standard deviations
_TINY_SQUARE = 1e-30  # keeps a row of zeros from being divided by zero


class Sums(NamedTuple):
    """Sums of the directions of context words, in padded rows whose last number adds up the terms'
    weights. `neighbours` may have rows for only the first words."""

    windows: Floats  # of the 24 to 35 words around each occurrence, but for very frequent ones
    neighbours: Floats  # of the word before it and the word after it


def means_of(sums: Floats, dim: int) -> Floats:
    """Returns the means in one matrix of `Sums`, with zeros for a word that had no context."""
    return np.divide(sums[:, :dim], np.maximum(sums[:, -1:], 1), dtype=np.float32)


def is_in_windows(counts: Counts) -> Flags:
    """Returns whether each word counts in windows. The very frequent ones say too little."""
    flags: Flags = keep_probabilities(counts, default_sample(counts)) == 1
    return flags


class ContextPass:
    """Adds up words' contexts. `slots` has each word's row of the sums, and `chances` the share of
    its occurrences that count.

    The pass waits for memory, so it reads the words' directions as bytes, a quarter of the size.
    Their rounding is a hundredth of a usual component, and cancels in the sums."""

    def __init__(
        self, vectors: Floats, counts: Counts, slots: Counts, chances: Doubles, threads: int
    ) -> None:
        n_words, dim = vectors.shape
        self._dim = dim
        self._instruction_set = instruction_set()
        self._own = threading.local()
        self._words = np.zeros(n_words, WORD)
        self._words["slot"] = slots
        self._words["keep"] = np.ceil(chances * _COIN_SIDES) - 1
        self._words["in_windows"] = is_in_windows(counts)

        # A row of the table has a direction at this length, then zeros, and last a 1.
        self.length = np.float32(max(_LARGEST_BYTE, _USUAL_COMPONENT * dim**0.5))
        row_bytes = (dim // _ROW_MULTIPLE + 1) * _ROW_MULTIPLE
        self._table = zero_rows(n_words, row_bytes // 4).view(np.int8)

        def fill(some: slice) -> None:
            rows = vectors[some]
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) + _TINY_SQUARE)
            scaled = rows * (self.length / lengths)[:, None]
            self._table[some, :dim] = np.rint(scaled).clip(-_LARGEST_BYTE, _LARGEST_BYTE)
            self._table[some, -1] = 1

        map_on_threads(fill, slices(n_words, task_size(n_words, _WORDS_IN_TASK)), threads)

    def usual(self, counts: Counts) -> Floats:
        """Returns two rows: the mean window and the mean neighbour of a text with these counts."""
        in_windows = np.where(self._words["in_windows"], counts, 0)
        weights = np.stack([in_windows, counts]).astype(np.int64)
        return means_of(np.einsum("kw,wd->kd", weights, self._table), self._dim)

    def zeros(self, n_windows: int, n_neighbours: int) -> Sums:
        """Returns empty sums with so many rows of each kind."""
        stride = self._table.shape[1]
        return Sums(zero_rows(n_windows, stride), zero_rows(n_neighbours, stride))

    def _adder(self, sums: Sums) -> ContextAdder:
        """Returns this thread's adder, which it keeps for as long as the sums are the same."""
        if getattr(self._own, "sums", None) is not sums:
            self._own.adder = ContextAdder(self._instruction_set, self._table, self._words, *sums)
            self._own.sums = sums
        adder: ContextAdder = self._own.adder
        return adder

    def add(self, tokens: TokenStream, piece: slice, sums: Sums) -> None:
        """Adds to `sums` the contexts of the words in one piece of a text."""
        first = max(piece.start - REACH, 0)
        ids = tokens.read(first, piece.stop + REACH)
        self._adder(sums).add(ids, piece.start - first, piece.stop - first, first)

    def add_ids(self, ids: Ids, weights: Floats, sums: Sums) -> None:
        """Adds to `sums` the contexts of all the words in a text that stands alone, each times its
        weight."""
        self._adder(sums).add(ids, 0, len(ids), 0, weights)

    def add_all(self, tokens: TokenStream, sums: Sums, show: Callable[[float], object]) -> None:
        """Adds to `sums` the contexts of a whole text, and tells `show` the share that is done. The
        threads work Hogwild, so an addition that two make to one row at once may be lost."""
        pieces = slices(len(tokens), task_size(len(tokens), _IDS_IN_TASK))
        done = each_on_threads(lambda piece: self.add(tokens, piece, sums), pieces, tokens.threads)
        for piece, _ in zip(pieces, done, strict=True):
            show(piece.stop / len(tokens))
