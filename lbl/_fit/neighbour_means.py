"""Refining for tokens that are no language, such as the nodes of random walks.

A node is what its neighbours are. Each is seen so often that the mean of their vectors is exact,
and that mean is free of the quirks that tell one node from the next.
"""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import map_on_threads, slices
from lbl._engine.contexts import means_of
from lbl._fit.ending import Ending
from lbl._fit.mean_contexts import context_sums
from lbl._fit.moments import ROWS_IN_TASK
from lbl._fit.refine_tuning import TUNING
from lbl._model.state import State
from lbl._vectors.neighbours import normalized


def move_to_neighbours(units: Floats, state: State, trained: Floats, ending: Ending) -> None:
    """Makes one pass over the text, and moves the `units` by the recipe's `neighbour_share` towards
    the mean of the `trained` vectors around each word."""
    dim = state.settings.dim
    sums = context_sums(state, trained, ending, TUNING.all_uses_of_nodes, len(trained))
    share = np.float32(state.recipe.neighbour_share * TUNING.most_from_neighbours)

    def move(some: slice) -> None:
        means = means_of(sums.neighbours[some], dim)
        means += TUNING.window_weight * means_of(sums.windows[some], dim)
        units[some] = normalized((1 - share) * units[some] + share * normalized(means))

    map_on_threads(move, slices(len(units), ROWS_IN_TASK), ending.tokens.threads)
