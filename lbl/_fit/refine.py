"""The last pass over the text, which steadies the vectors. docs/design.md has the method."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from lbl._base.threads import map_on_threads, slices, task_size
from lbl._fit.ending import Ending
from lbl._fit.frequency_axis import FrequencyAxis, heights_for, least_used_direction, strength_for
from lbl._fit.mean_contexts import has_words_to_fit, mixed_with_contexts
from lbl._fit.moments import ROWS_IN_TASK
from lbl._fit.neighbour_means import move_to_neighbours
from lbl._fit.refine_tuning import TUNING
from lbl._model.refined import Refined
from lbl._model.state import State
from lbl._vectors.neighbours import lengths, normalized

logger = logging.getLogger("lbl")


def refine(state: State, ending: Ending) -> State:
    """Returns the state with its refined vectors, if the settings ask for them."""
    if not state.settings.refine:
        return state
    dim = state.settings.dim
    counts = state.vocabulary.counts
    inherited = state.inherited
    threads = ending.tokens.threads
    trained = state.default_matrix()[:, :dim]
    neighbour_share = state.recipe.neighbour_share
    if has_words_to_fit(len(counts), dim) and neighbour_share < 1:
        vectors = mixed_with_contexts(state, trained, ending)
    elif inherited or neighbour_share:
        vectors = normalized(trained)
    else:
        logger.info("the vocabulary is too small to refine; the vectors are as trained")
        return state
    if neighbour_share:
        move_to_neighbours(vectors, state, trained, ending)

    strength = strength_for(len(counts), dim)
    frequent = vectors[: TUNING.most_fitted]
    centre = strength * TUNING.centring * frequent.mean(axis=0)
    direction = inherited.axis if inherited else least_used_direction(frequent, centre, threads)
    if not direction.any():
        centre[:] = 0  # somebody else's space stays where it is
    heights = heights_for(counts, dim)
    # Where the axis marks rare words, the old words are given today's heights. If they are frozen
    # and cannot move, the new words stay level with the frequent ones.
    has_rarity_axis = state.has_rarity_axis and direction.any() and strength >= TUNING.least_trust
    keeps_rarity_axis = bool(has_rarity_axis) and state.frozen is not None
    moves_old_words = has_rarity_axis and not keeps_rarity_axis
    if keeps_rarity_axis:
        heights[:] = 0
    axis = FrequencyAxis(direction, strength, heights)

    def finish(some: slice) -> None:
        rows = axis.raised(vectors[some] - centre, some) * lengths(trained[some])[:, None]
        if inherited:
            old = inherited.applied(trained[some], some)
            if moves_old_words:
                old = axis.raised(old, some) * lengths(old)[:, None]
            shares = inherited.shares[some, None]
            rows = np.where(shares > 0, old + shares * (rows - old), old)
        vectors[some] = rows

    map_on_threads(finish, slices(len(counts), task_size(len(counts), ROWS_IN_TASK)), threads)
    return dataclasses.replace(
        state,
        refined=Refined(vectors, direction),
        inherited=None,
        has_rarity_axis=keeps_rarity_axis,
    )
