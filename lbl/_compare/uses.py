"""How each fold uses each word: its mean context there."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._base.threads import map_on_threads, slices
from lbl._compare.folded_texts import Folds
from lbl._compare.tuning import TUNING
from lbl._corpus.cache import Extent
from lbl._engine.contexts import ContextPass, Sums

_WORDS_AT_ONCE = 512
_MATRICES_PER_THREAD = 3  # its two of sums, and room for their padding
_TINY = 1e-20  # keeps a divisor above zero


class Uses(NamedTuple):
    """Mean contexts and counts, by word, group and fold."""

    contexts: Floats  # less the mean of all contexts
    counts: Floats


class _FoldReader:
    """Works out the mean contexts of some `words` in one fold at a time, on any thread."""

    def __init__(
        self, folds: Folds, vectors: Floats, counts: Counts, words: Counts, threads: int
    ) -> None:
        self._n_words = len(words)
        # All other words share one slot after those of `words`. So do the marks for the ends of
        # records, whose ids are clipped to the last entry.
        self._slots = np.full(len(vectors) + 1, len(words), np.int32)
        self._slots[words] = np.arange(len(words))
        enough = TUNING.enough_uses * len(folds.extents)
        chances = (enough / folds.counts.clip(1)).clip(TUNING.least_chance, 1)
        slots = self._slots[:-1].astype(np.int64)
        self._pass = ContextPass(vectors, counts, slots, chances, threads)
        # These two have an entry for the window, and one for the neighbours.
        self._weights = np.array([1, TUNING.neighbour_weight], np.float32) / self._pass.length
        self._usual = self._pass.usual(folds.counts) * self._weights[:, None]
        self._local = threading.local()

    def read(self, fold: list[Extent], means: Floats) -> Doubles:
        """Writes the fold's mean contexts to `means`, and returns its counts of the words. A word
        that had no context there has the count 0."""
        if not hasattr(self._local, "sums"):
            self._local.sums = self._pass.zeros(self._n_words, self._n_words)
        sums: Sums = self._local.sums
        counts = np.zeros(self._n_words)
        for extent in fold:
            ids = extent.read()
            self._pass.add_ids(ids, sums)
            slots = self._slots.take(ids, mode="clip")
            counts += np.bincount(slots, minlength=self._n_words + 1)[:-1]
        counts[sums.neighbours[:, -1] == 0] = 0
        for some in slices(self._n_words, _WORDS_AT_ONCE):
            self._write_means(sums.windows[some], sums.neighbours[some], means[some])
            sums.windows[some] = 0
            sums.neighbours[some] = 0
        return counts

    def _write_means(self, windows: Floats, neighbours: Floats, out: Floats) -> None:
        dim = out.shape[1]
        n_terms = np.stack([windows[:, -1], neighbours[:, -1]], axis=1)
        scales = self._weights / n_terms.clip(1)
        np.multiply(windows[:, :dim], scales[:, :1], out=out)
        out += neighbours[:, :dim] * scales[:, 1:]
        out -= n_terms.clip(0, 1) @ self._usual  # a sum without terms loses nothing


def mean_contexts(
    folds: Folds, vectors: Floats, counts: Counts, words: Counts, threads: int
) -> Uses:
    """Returns how each fold uses these `words`. `vectors` and `counts` have a row for every word
    that occurs. One thread adds up a whole fold, so no sum depends on the number of threads."""
    n_groups = len(folds.names)
    n_cells = len(folds.extents)
    dim = vectors.shape[1]
    size = 4 * len(words) * (n_cells + _MATRICES_PER_THREAD * threads) * dim
    if size > free_memory():
        raise OutOfMemoryError(
            f"{len(words):,} words in {n_groups} groups need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; raise min_count (--min-count)"
        )
    reader = _FoldReader(folds, vectors, counts, words, threads)
    means = np.empty((n_cells, len(words), dim), np.float32)
    seen = np.empty((n_cells, len(words)), np.float32)

    def read(cell: int) -> None:
        seen[cell] = reader.read(folds.extents[cell], means[cell])

    map_on_threads(read, range(n_cells), threads)
    shape = (len(words), n_groups, n_cells // n_groups)
    return Uses(means.swapaxes(0, 1).reshape(*shape, dim), seen.T.reshape(shape))


def _slope(own: Floats, elsewhere: Floats) -> float:
    """Returns how strongly one fold's words show the contexts that they have in the other folds."""
    elsewhere = elsewhere - elsewhere.mean(axis=0)
    slope = np.vdot(own, elsewhere) / max(np.vdot(elsewhere, elsewhere), _TINY)
    return float(np.clip(slope, 1 / TUNING.most_scale, TUNING.most_scale))


def remove_drift(uses: Uses, words: Counts, threads: int) -> None:
    """Takes off, in place, how the typical one of these words differs in each fold: the style of a
    time or an author. Style shifts all contexts, and wordiness also thins them out.

    A fold's mean context would not do as an estimate, since that also moves with its subjects. Nor
    would one estimate for a whole group, which would tie its folds to each other."""
    if len(words) < TUNING.least_drift_words:
        return
    most_used_first = np.argsort(-uses.counts[words].sum(axis=(1, 2)), kind="stable")
    words = words[most_used_first[: TUNING.most_drift_words]]
    counts = uses.counts[words]
    _, n_groups, n_folds = counts.shape
    weights = counts / counts.sum(axis=2, keepdims=True) / n_groups
    centres = np.zeros((len(words), uses.contexts.shape[-1]), np.float32)
    for group in range(n_groups):
        centres += np.einsum("wfd,wf->wd", uses.contexts[words, group], weights[:, group])

    def remove(cell: int) -> None:
        group, fold = divmod(cell, n_folds)
        is_there = counts[:, group, fold] > 0
        n_there = np.count_nonzero(is_there)
        if n_there < TUNING.least_shift_words:
            return
        contexts = uses.contexts[:, group, fold]
        own = contexts[words[is_there]]
        scale = 1.0
        if n_there >= TUNING.least_drift_words:
            own_weights = weights[is_there, group, fold, None]
            elsewhere = (centres[is_there] - own_weights * own) / (1 - own_weights)
            scale = _slope(own, elsewhere)
        contexts /= scale
        contexts -= np.median(own / scale - centres[is_there], axis=0)

    map_on_threads(remove, range(n_groups * n_folds), threads)
