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
_LEAST_IN_FOLD = 10
_MOST_SCALE = 2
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


def _slope(own: Floats, elsewhere: Floats) -> float:
    """Returns how strongly one fold's words show the contexts that they have in the other folds."""
    elsewhere = elsewhere - elsewhere.mean(axis=0)
    slope = np.vdot(own, elsewhere) / max(np.vdot(elsewhere, elsewhere), 1e-20)
    return float(np.clip(slope, 1 / _MOST_SCALE, _MOST_SCALE))


def remove_drift(uses: Uses, words: Counts, threads: int) -> None:
    """Takes off how the typical one of these words differs in each fold: the style of a time or an
    author. A fold's mean context would not do, since that also moves with its subjects. Nor would
    one estimate for a whole group, which would tie its folds to each other.

    Style shifts all contexts, and wordiness also thins them out."""
    if len(words) < _LEAST_FOR_DRIFT:
        return
    words = words[np.argsort(-uses.counts[words].sum(axis=(1, 2)), kind="stable")[:_MOST_FOR_DRIFT]]
    n_groups, n_folds = uses.counts.shape[1:]
    weights = uses.counts[words] / uses.counts[words].sum(axis=2, keepdims=True) / n_groups
    centres = np.zeros((len(words), uses.contexts.shape[-1]), np.float32)
    for group in range(n_groups):
        centres += np.einsum("wfd,wf->wd", uses.contexts[words, group], weights[:, group])

    def remove(cell: int) -> None:
        group, fold = divmod(cell, n_folds)
        is_there = uses.counts[words, group, fold] > 0
        if is_there.sum() < _LEAST_IN_FOLD:
            return
        contexts = uses.contexts[:, group, fold]
        own = contexts[words[is_there]]
        own_weights = weights[is_there, group, fold, None]
        elsewhere = (centres[is_there] - own_weights * own) / (1 - own_weights)
        scale = _slope(own, elsewhere) if is_there.sum() >= _LEAST_FOR_DRIFT else 1
        contexts /= scale
        contexts -= np.median(own / scale - centres[is_there], axis=0)

    map_on_threads(remove, range(n_groups * n_folds), threads)
