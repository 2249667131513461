"""The first step of refining: each vector moves towards what the word's contexts predict."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lbl._base._arena import return_freed_memory
from lbl._base.arrays import Doubles, Floats
from lbl._base.progress import Progress
from lbl._base.threads import map_on_threads, slices, task_size
from lbl._engine.contexts import ContextPass, Sums, means_of
from lbl._fit.moments import ROWS_IN_TASK, second_moments
from lbl._fit.refine_tuning import TUNING, rarity, shortness, trust_in_fit
from lbl._fit.run import Run
from lbl._fit.text_shard import TextShard
from lbl._serving.neighbours import normalized

_WORDS_PER_FITTED = 2 * TUNING.words_per_neighbour_row  # half of those with neighbours are fitted


class _LinearMap(NamedTuple):
    """The map from mean contexts that best gives the frequent words' unit vectors."""

    matrix: Floats
    offset: Floats

    @classmethod
    def fitted(cls, moments: Doubles, n_inputs: int, dim: int) -> _LinearMap:
        """`moments` has the products of these columns: a 1, the windows, the neighbours, and the
        unit vectors. The map reads the first `n_inputs` columns after the 1."""
        inputs = slice(1, 1 + n_inputs)
        n_words = moments[0, 0]
        mean = moments[0] / max(n_words, 1)
        scatter = moments - n_words * np.outer(mean, mean)
        of_inputs = scatter[inputs, inputs]
        ridge = TUNING.ridge * (1 + abs(of_inputs.trace()) / n_inputs)
        matrix = np.linalg.solve(of_inputs + ridge * np.eye(n_inputs), scatter[inputs, -dim:])
        offset = mean[-dim:] - mean[inputs] @ matrix
        return cls(matrix.astype(np.float32), offset.astype(np.float32))


def has_words_to_fit(n_words: int, dim: int) -> bool:
    """Whether a vocabulary is large enough for the linear map."""
    return trust_in_fit(n_words / _WORDS_PER_FITTED, dim) >= TUNING.least_trust


def context_sums(run: Run, text: TextShard, all_uses: int, n_with_neighbours: int) -> Sums:
    """Adds up the trained vectors around each word. Of a word with more than `all_uses`, only a
    sample is taken. Only the first words get sums of their two neighbours."""
    counts = run.corpus.vocabulary.counts
    n_words = len(counts)
    total = run.corpus.tally.words_kept
    uses = counts * (total / counts.sum())  # in this run's text, roughly
    chances = np.sqrt(all_uses / np.maximum(uses, all_uses))
    trained = run.trained_vectors()
    contexts = ContextPass(trained, counts, np.arange(n_words), chances, text.tokens.threads)
    del uses, chances  # before the run's peak of memory
    return_freed_memory()
    sums = contexts.zeros(n_words, n_with_neighbours)
    with Progress(text.progress, "refining", total) as bar:
        contexts.add_all(text.tokens, sums, lambda share: bar.update(int(share * total)))
    return Sums(text.team.add_up(sums.windows), text.team.add_up(sums.neighbours))


def _shares_of_contexts(run: Run, n_fitted: int) -> Floats:
    """A vector takes more from its contexts the rarer its word is."""
    dim = run.settings.dim
    usual = run.settings.architecture.context_share * shortness(dim)
    shares = usual + (TUNING.rarest_share - usual) * rarity(run.corpus.vocabulary.counts)
    return shares * np.float32(trust_in_fit(n_fitted, dim))


def mixed_with_contexts(run: Run, text: TextShard) -> Floats:
    """Makes one pass over the text, and returns a unit vector for each word."""
    trained = run.trained_vectors()
    dim = run.settings.dim
    threads = text.tokens.threads
    n_with_neighbours = math.ceil(len(trained) / TUNING.words_per_neighbour_row)
    n_with_neighbours = min(n_with_neighbours, TUNING.most_neighbour_rows)
    windows, neighbours = context_sums(run, text, TUNING.all_uses, n_with_neighbours)
    has_context = windows[:, -1] > 0
    n_fitted = min(int(has_context[:n_with_neighbours].sum()) // 2, TUNING.most_fitted)
    fitted = np.sort(np.argsort(-neighbours[:, -1], kind="stable")[:n_fitted])

    def examples(some: slice) -> Floats:
        rows = fitted[some]
        ones = np.ones((len(rows), 1), np.float32)
        means = means_of(windows[rows], dim), means_of(neighbours[rows], dim)
        return np.hstack([ones, *means, normalized(trained[rows])])

    moments = second_moments(examples, n_fitted, dim, threads)
    from_windows = _LinearMap.fitted(moments, dim, dim)
    from_both = _LinearMap.fitted(moments, 2 * dim, dim)
    shares = _shares_of_contexts(run, n_fitted) * has_context

    def mix(some: slice) -> None:
        """The result takes the place of the windows' sums, which saves a matrix."""
        means = means_of(windows[some], dim)
        linear_map = from_windows
        if some.start < n_with_neighbours:
            means = np.hstack([means, means_of(neighbours[some], dim)])
            linear_map = from_both
        predicted = normalized(means @ linear_map.matrix + linear_map.offset)
        units = normalized(trained[some])
        units += shares[some, None] * (predicted - units)
        windows[some, :dim] = normalized(units)

    step = task_size(len(trained), ROWS_IN_TASK)
    tasks = slices(n_with_neighbours, step)
    tasks += slices(len(trained), step, start=n_with_neighbours)
    map_on_threads(mix, tasks, threads)
    return windows[:, :dim]
