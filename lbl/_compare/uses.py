"""How each fold uses each word: its mean context there."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats, Ids
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._base.threads import map_on_threads, slices
from lbl._compare._repeats import use_weights
from lbl._compare.folded_texts import Folds
from lbl._compare.tuning import TUNING
from lbl._compare.usage import Usage, slots_for
from lbl._corpus.cache import Extent
from lbl._engine.contexts import ContextPass, Sums

_ENTRIES_AT_ONCE = 512
_LEAST_IDS_AT_ONCE = 1 << 17
_MATRICES_PER_THREAD = 3  # its two of sums, and room for their padding


def _divided(above: Floats, below: Floats) -> Floats:
    """Returns the ratios, with zeros where `below` is zero."""
    return np.divide(above, np.where(below > 0, below, np.inf), dtype=np.float32)


class Uses(NamedTuple):
    """Mean contexts and their weights, by entry and fold. An entry is one word in one group."""

    words: Counts  # the number of each entry's word, in rising order
    groups: Counts
    counts: Counts  # in all of the entry's folds
    contexts: Floats  # less the mean of all contexts
    weights: Floats  # of the uses in each mean. They compare only within one word

    def of_word(self, number: int) -> slice:
        """Returns a word's entries."""
        first, stop = np.searchsorted(self.words, [number, number + 1])
        return slice(first, stop)

    def have(self, least_count: int) -> Flags:
        """Returns whether each entry has so many uses, and has them in several folds."""
        n_folds = np.count_nonzero(self.weights, axis=1)
        flags: Flags = (self.counts >= least_count) & (n_folds >= TUNING.least_folds)
        return flags

    def means(self, entries: Counts) -> Floats:
        """Returns these entries' mean contexts over all folds."""
        means = np.empty((len(entries), self.contexts.shape[2]), np.float32)
        for some in slices(len(entries), _ENTRIES_AT_ONCE):
            weights = self.weights[entries[some]]
            shares = _divided(weights, weights.sum(axis=1, keepdims=True))
            means[some] = np.einsum("efd,ef->ed", self.contexts[entries[some]], shares)
        return means


def _texts_of(extents: list[Extent]) -> Iterator[Ids]:
    """Yields a fold's ids. Short extents are joined, so that all groups have whole stretches."""
    waiting: list[Ids] = []
    n_waiting = 0
    for extent in extents:
        waiting.append(extent.read())
        n_waiting += extent.length
        if n_waiting >= _LEAST_IDS_AT_ONCE:
            yield np.concatenate(waiting)
            waiting.clear()
            n_waiting = 0
    if waiting:
        yield np.concatenate(waiting)


class _FoldReader:
    """Works out the mean contexts of some `words` in one fold at a time, on any thread."""

    def __init__(
        self, folds: Folds, vectors: Floats, counts: Counts, words: Counts, threads: int
    ) -> None:
        self._n_words = len(words)
        self._n_ids = len(vectors)
        slots = slots_for(words, len(vectors))
        enough = TUNING.enough_uses * len(folds.extents)
        chances = (enough / folds.counts.clip(1)).clip(TUNING.least_chance, 1)
        self._pass = ContextPass(vectors, counts, slots, chances, threads)
        repeats = np.arange(1, TUNING.stretch + 1, dtype=np.float32)
        self._weights_by_count = repeats**TUNING.repeat_power / repeats
        # These two have an entry for the window, and one for the neighbours.
        self._shares = np.array([1, TUNING.neighbour_weight], np.float32) / self._pass.length
        self._usual = self._pass.usual(folds.counts) * self._shares[:, None]
        self._local = threading.local()

    def read(self, extents: list[Extent], uses: Uses, entries: Counts, fold: int) -> None:
        """Reads one fold of a group, and fills in that fold of the group's `entries`. A word that
        had no context there has the weight 0."""
        if not hasattr(self._local, "sums"):
            self._local.sums = self._pass.zeros(self._n_words, self._n_words)
            self._local.tallies = np.zeros(self._n_ids, np.uint16)
        sums: Sums = self._local.sums
        for ids in _texts_of(extents):
            weights = use_weights(ids, self._weights_by_count, self._local.tallies)
            self._pass.add_ids(ids, weights, sums)
        for some in slices(len(entries), _ENTRIES_AT_ONCE):
            words = uses.words[entries[some]]
            neighbours = sums.neighbours[words]
            uses.contexts[entries[some], fold] = self._means(sums.windows[words], neighbours)
            uses.weights[entries[some], fold] = neighbours[:, -1]
        seen = np.flatnonzero(sums.neighbours[:, -1])
        sums.windows[seen] = 0
        sums.neighbours[seen] = 0

    def _means(self, windows: Floats, neighbours: Floats) -> Floats:
        dim = self._usual.shape[1]
        totals = np.stack([windows[:, -1], neighbours[:, -1]], axis=1)  # of the terms' weights
        scales = _divided(self._shares, totals)
        means: Floats = windows[:, :dim] * scales[:, :1]
        means += neighbours[:, :dim] * scales[:, 1:]
        means -= np.sign(totals) @ self._usual  # a sum without terms loses nothing
        return means


def _empty_uses(usage: Usage, n_folds: int, dim: int, threads: int) -> Uses:
    n_words, n_groups = usage.counts.shape
    shape = (len(usage.entry_words), n_folds)
    size = 4 * dim * (shape[0] * n_folds + _MATRICES_PER_THREAD * threads * n_words)
    if size > free_memory():
        raise OutOfMemoryError(
            f"{n_words:,} words in {n_groups} groups need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; raise min_count (--min-count)"
        )
    return Uses(
        words=usage.entry_words,
        groups=usage.entry_groups,
        counts=usage.counts[usage.entry_words, usage.entry_groups],
        contexts=np.empty((*shape, dim), np.float32),
        weights=np.empty(shape, np.float32),
    )


def mean_contexts(
    folds: Folds, vectors: Floats, counts: Counts, usage: Usage, threads: int
) -> Uses:
    """Returns how each fold uses the words of `usage`. `vectors` and `counts` have a row for every
    word that occurs. One thread adds up a whole fold, so no sum depends on the threads."""
    uses = _empty_uses(usage, folds.n_folds, vectors.shape[1], threads)
    reader = _FoldReader(folds, vectors, counts, usage.words, threads)
    entries = [np.flatnonzero(uses.groups == group) for group in range(len(folds.names))]

    def read(cell: int) -> None:
        group, fold = divmod(cell, folds.n_folds)
        reader.read(folds.extents[cell], uses, entries[group], fold)

    map_on_threads(read, range(len(folds.extents)), threads)
    return uses
