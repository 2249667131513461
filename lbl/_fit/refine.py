"""A pass over the text after training, to steady the vectors. docs/design.md has the method."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import map_on_threads, slices, task_size
from lbl._fit.frequency_axis import FrequencyAxis, heights_for, least_used_direction, strength_for
from lbl._fit.mean_contexts import has_words_to_fit, mixed_with_contexts
from lbl._fit.moments import ROWS_IN_TASK
from lbl._fit.neighbour_means import move_to_neighbours
from lbl._fit.refine_tuning import TUNING
from lbl._fit.run import Run
from lbl._fit.text_shard import TextShard
from lbl._serving.neighbours import lengths, normalized
from lbl._trained.refined import Refined

logger = logging.getLogger("lbl")


def _steadied(run: Run, text: TextShard) -> Floats | None:
    """Returns a unit vector for each word, or None if there is nothing to refine."""
    like_walks = run.recipe.neighbour_share
    if has_words_to_fit(len(run.corpus.vocabulary), run.settings.dim) and like_walks < 1:
        units = mixed_with_contexts(run, text)
    elif run.inheritance.pending_refining or like_walks:
        units = normalized(run.trained_vectors())
    else:
        return None
    if like_walks:
        move_to_neighbours(units, run, text)
    return units


def _axis_for(run: Run, units: Floats, threads: int) -> FrequencyAxis:
    """A run that starts from a model or from vectors keeps their direction."""
    counts = run.corpus.vocabulary.counts
    earlier = run.inheritance.pending_refining
    strength = strength_for(len(counts), run.settings.dim)
    frequent = units[: TUNING.most_fitted]
    centre = strength * TUNING.centring * frequent.mean(axis=0)
    direction = earlier.axis if earlier else least_used_direction(frequent, centre, threads)
    if not direction.any():
        centre[:] = 0  # somebody else's space stays where it is
    return FrequencyAxis(direction, centre, strength, heights_for(counts, run.settings.dim))


def refine(run: Run, text: TextShard) -> None:
    """Sets `run.refined`, if the settings ask for that."""
    if not run.settings.refine:
        return
    vectors = _steadied(run, text)
    if vectors is None:
        logger.info("the vocabulary is too small to refine; the vectors are as trained")
        return
    trained = run.trained_vectors()
    earlier = run.inheritance.pending_refining
    axis = _axis_for(run, vectors, text.tokens.threads)

    # An earlier model of format version 3 has its rare words raised, and they get today's heights.
    # If they are frozen and cannot move, the new words stay level with the frequent ones.
    has_old_heights = bool(earlier and earlier.raises_rare_words and axis.has_effect)
    keeps_old_heights = has_old_heights and run.inheritance.frozen is not None
    if keeps_old_heights:
        axis.heights[:] = 0

    def finish(words: slice) -> None:
        """Raises the words, gives them their trained lengths, and mixes in earlier refining."""
        rows = axis.raised(vectors[words] - axis.centre, words) * lengths(trained[words])[:, None]
        if earlier:
            old = earlier.applied(trained[words], words)
            if has_old_heights and not keeps_old_heights:
                old = axis.raised(old, words) * lengths(old)[:, None]
            shares = earlier.shares[words, None]
            rows = np.where(shares > 0, old + shares * (rows - old), old)
        vectors[words] = rows

    tasks = slices(len(vectors), task_size(len(vectors), ROWS_IN_TASK))
    map_on_threads(finish, tasks, text.tokens.threads)
    run.refined = Refined(vectors, axis.direction, keeps_old_heights)
    run.inheritance = replace(run.inheritance, pending_refining=None)
