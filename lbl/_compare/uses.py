"""How each fold uses each word: its mean context there."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._base.threads import map_on_threads, slices
from lbl._compare.groups import Folds
from lbl._engine.contexts import ContextPass

_ENOUGH = 100  # uses of a word in a fold, on average; of more, a sample is taken
_LEAST_FOR_DRIFT, _MOST_FOR_DRIFT = 50, 2000  # words
_NEIGHBOURS = 0.5  # the weight of the two adjacent words' mean, beside the window's


class Uses(NamedTuple):
    """By word, group and fold."""

    contexts: Floats  # less the mean of all contexts
    counts: Floats


def mean_contexts(
    folds: Folds, vectors: Floats, counts: Counts, words: Counts, threads: int
) -> Uses:
    """Of these `words`. One thread adds up a whole fold, so no sum depends on their number."""
    shape, dim = (
        (len(words), len(folds.names), len(folds.extents) // len(folds.names)),
        vectors.shape[1],
    )
    if (size := 4 * len(words) * (len(folds.extents) + 3 * threads) * dim) > free_memory():
        raise OutOfMemoryError(
            f"{len(words):,} words in {len(folds.names)} groups need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; raise min_count (--min-count)"
        )
    slots = np.full(len(vectors) + 1, len(words), np.int32)  # the last is for the ends of records
    slots[words] = np.arange(len(words))
    chances = (_ENOUGH * len(folds.extents) / folds.counts.clip(1)).clip(2**-10, 1)
    contexts = ContextPass(vectors, counts, slots[:-1].astype(np.int64), chances, threads)
    weights = np.array([1, _NEIGHBOURS], np.float32) / contexts.length
    usual = contexts.usual(folds.counts) * weights[:, None]
    means = np.empty((len(folds.extents), len(words), dim), np.float32)
    seen, own = np.empty(means.shape[:2], np.float32), threading.local()

    def add_up(cell: int) -> None:
        if not hasattr(own, "sums"):
            own.sums = contexts.zeros(len(words), len(words))
        uses = np.zeros(len(words))
        for extent in folds.extents[cell]:
            contexts.add_ids(ids := extent.read(), own.sums)
            uses += np.bincount(slots.take(ids, mode="clip"), minlength=len(uses) + 1)[:-1]
        seen[cell] = uses * (own.sums.neighbours[:, -1] > 0)
        for some in slices(len(words), 512):
            (windows, neighbours), out = (rows[some] for rows in own.sums), means[cell, some]
            terms = np.stack([windows[:, -1], neighbours[:, -1]], axis=1)
            scales = weights / terms.clip(1)
            np.multiply(windows[:, :dim], scales[:, :1], out=out)
            out += neighbours[:, :dim] * scales[:, 1:]
            out -= terms.clip(0, 1) @ usual
            windows[:] = neighbours[:] = 0

    map_on_threads(add_up, range(len(folds.extents)), threads)
    return Uses(means.swapaxes(0, 1).reshape(*shape, dim), seen.T.reshape(shape))


def remove_drift(uses: Uses, words: Counts) -> None:
    """Take off how the typical one of these words differs between the groups: the style of a time
    or an author. A group's mean context would not do, since that also moves with its subjects."""
    if len(words) >= _LEAST_FOR_DRIFT:
        contexts, counts = (array[words[:_MOST_FOR_DRIFT]] for array in uses)
        means = np.einsum("wgfd,wgf->wgd", contexts, counts / counts.sum(axis=2, keepdims=True))
        uses.contexts[:] -= np.median(means - means.mean(axis=1, keepdims=True), axis=0)[:, None]
