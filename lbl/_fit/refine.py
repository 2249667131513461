"""The last pass over the text, which steadies the vectors. docs/design.md has the method."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._base.progress import Progress
from lbl._base.threads import each_on_threads, map_on_threads, slices
from lbl._engine.contexts import ContextPass, Sums, means_of
from lbl._fit.ending import Ending
from lbl._model.refined import Inherited, Refined
from lbl._model.state import State
from lbl._vectors.neighbours import lengths, normalized

logger = logging.getLogger("lbl")
_ROWS = 1024  # in a task
_ALL_OF = 40  # a word with n occurrences, if they are more, has only sqrt(40 n) summed
_MOST_FITTED = 30_000  # words that the map and the axis rest on
_RIDGE = 1e-4  # relative to the mean variance of the contexts
_RAREST_SHARE = 0.7  # of its mean context, in the vector of the rarest word
_CENTRING = 0.6  # the share of the mean of all directions that is taken from each
_NEGLIGIBLE = 0.02  # a step that would count for less is left out


class _Map(NamedTuple):
    """The linear map from mean contexts that best gives the frequent words' unit vectors."""

    matrix: Floats
    offset: Floats

    @classmethod
    def fitted(cls, moments: Doubles, inputs: slice, dim: int) -> _Map:
        """`moments` has the products of: a 1, the windows, the neighbours, the unit vectors."""
        mean = moments[0] / max(moments[0, 0], 1)
        spread = moments - moments[0, 0] * np.outer(mean, mean)
        own = spread[inputs, inputs]
        ridge = (_RIDGE * abs(own.trace()) / len(own) + 1e-3) * np.eye(len(own))
        matrix = np.linalg.solve(own + ridge, spread[inputs, -dim:])
        return cls(matrix.astype(np.float32), (mean[-dim:] - mean[inputs] @ matrix).astype("f4"))


def _rarity(counts: Counts, times: float, power: float) -> Floats:
    """From 1 to 0 as a count rises. It is a half at so many `times` the count that is rare in this
    corpus: 63 in one of 66M words, and 3 in one of a million."""
    rare = 63 * (float(counts.sum()) / 66e6) ** 0.7
    rarity: Floats = (1 / (1 + (counts / (times * rare)) ** power)).astype(np.float32)
    return rarity


def _enough(n_words: float, dim: int) -> float:
    """From 0 to 1, as what so many words show of the space comes to hold for other words."""
    return n_words**2 / (n_words**2 + (4 * dim) ** 2)


def _shortness(dim: int) -> float:
    """1 up to dim 100. Longer vectors hold finer likenesses, which refining would blur."""
    return min(1, 100 / dim)


def _moments(columns: Callable[[slice], Floats], n_rows: int, dim: int, threads: int) -> Doubles:
    """Tasks grow with `dim`, so that all their results together are smaller than the vectors."""

    def products(some: slice) -> Doubles:
        return ((rows := columns(some)).T @ rows).astype(np.float64)

    parts = each_on_threads(products, slices(n_rows, max(_ROWS, 10 * dim)) or [slice(0)], threads)
    return functools.reduce(np.add, parts)


def _context_sums(state: State, trained: Floats, ending: Ending) -> Sums:
    """Rare words' neighbours are too few to say much, so only a third of the words keep theirs."""
    counts, total, tokens = state.vocabulary.counts, state.tally.words_kept, ending.tokens
    seen = counts * (total / counts.sum())  # in this run's text, roughly
    chances = np.sqrt(_ALL_OF / np.maximum(seen, _ALL_OF))
    contexts = ContextPass(trained, counts, np.arange(len(counts)), chances, tokens.threads)
    sums = contexts.zeros(len(counts), -(-len(counts) // 3))
    with Progress(ending.progress, "refining", total) as bar:
        contexts.add_all(tokens, sums, lambda share: bar.update(int(share * total)))
    return Sums(*map(ending.add_up, sums))


def _shares_of_contexts(state: State, n_fitted: int) -> Floats:
    """A vector takes more from its contexts the rarer its word."""
    counts, settings = state.vocabulary.counts, state.settings
    shares: Floats = 0.8 + 0.2 * _rarity(counts, 110, 1)
    shares *= settings.kind.context_share * _shortness(settings.dim)
    shares += (_RAREST_SHARE - shares) * _rarity(counts, 1.3, 1.5)
    shares *= np.float32(_enough(n_fitted, settings.dim))
    return shares


def _mixed(state: State, trained: Floats, sums: Sums, threads: int) -> Floats:
    """Unit vectors, which take the place of the windows' sums."""
    dim, n_both, evidence = state.settings.dim, len(sums.neighbours), sums.windows[:, -1]
    n_fitted = min(int(np.count_nonzero(evidence[:n_both])) // 2, _MOST_FITTED)
    fitted = np.sort(np.argsort(-sums.neighbours[:, -1], kind="stable")[:n_fitted])

    def columns(some: slice) -> Floats:
        rows = fitted[some]
        means = (means_of(matrix[rows], dim) for matrix in sums)
        return np.hstack([np.ones((len(rows), 1), np.float32), *means, normalized(trained[rows])])

    moments = _moments(columns, n_fitted, dim, threads)
    of_windows, of_both = (_Map.fitted(moments, slice(1, 1 + n * dim), dim) for n in (1, 2))
    shares = _shares_of_contexts(state, n_fitted) * (evidence > 0)

    def mix(some: slice) -> None:
        has_both = some.start < n_both
        means = np.hstack([means_of(matrix[some], dim) for matrix in sums[: 1 + has_both]])
        matrix, offset = of_both if has_both else of_windows
        units = normalized(trained[some])
        units += shares[some, None] * (normalized(means @ matrix + offset) - units)
        sums.windows[some, :dim] = normalized(units)

    rest = [slice(n_both + s.start, n_both + s.stop) for s in slices(len(trained) - n_both, _ROWS)]
    map_on_threads(mix, slices(n_both, _ROWS) + rest, threads)
    return sums.windows[:, :dim]


def _least_used_direction(units: Floats, centre: Floats, threads: int) -> Floats:
    spread = _moments(lambda some: units[some] - centre, len(units), len(centre), threads)
    axis: Floats = np.linalg.eigh(spread)[1][:, 0].astype(np.float32)
    return axis if axis[np.abs(axis).argmax()] > 0 else -axis


def _with_inherited(fresh: Floats, trained: Floats, inherited: Inherited, some: slice) -> Floats:
    shares, old = inherited.shares[some, None], inherited.applied(trained, some)
    return np.where(shares > 0, old + shares * (fresh - old), old)


def refine(state: State, ending: Ending) -> State:
    settings, inherited, threads = state.settings, state.inherited, ending.tokens.threads
    if not settings.refine:
        return state
    trained, counts = state.default_matrix()[:, : settings.dim], state.vocabulary.counts
    # A short vector, or a small vocabulary, has no direction to spare.
    strength = min(1, settings.dim / 32) ** 2 * _enough(len(counts), settings.dim)
    if _enough(len(counts) / 6, settings.dim) >= _NEGLIGIBLE:
        vectors = _mixed(state, trained, _context_sums(state, trained, ending), threads)
    elif inherited:
        vectors = normalized(trained)
    else:
        logger.info("the vocabulary is too small to refine; the vectors are as trained")
        return state
    frequent = vectors[:_MOST_FITTED]
    centre = strength * _CENTRING * frequent.mean(axis=0)
    axis = inherited.axis if inherited else _least_used_direction(frequent, centre, threads)
    centre *= axis.any()  # somebody else's space stays where it is
    size = settings.kind.rarity * _shortness(settings.dim) ** 0.3
    rarity = size * _rarity(counts, size, 2)

    def finish(some: slice) -> None:
        rows = vectors[some] - centre
        rows = normalized(rows - np.outer(strength * (rows @ axis), axis))
        rows = normalized(rows + np.outer(strength * rarity[some], axis))
        rows *= lengths(trained[some])[:, None]
        vectors[some] = _with_inherited(rows, trained[some], inherited, some) if inherited else rows

    map_on_threads(finish, slices(len(counts), _ROWS), threads)
    return dataclasses.replace(state, refined=Refined(vectors, axis), inherited=None)
