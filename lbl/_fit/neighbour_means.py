"""Refining for tokens that are no language, such as the nodes of random walks.

A node is what its neighbours are. Each is seen so often that the mean of their vectors is exact,
and that mean is free of the quirks that tell one node from the next.
"""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import map_on_threads, slices
from lbl._engine.contexts import means_of
from lbl._fit.mean_contexts import context_sums
from lbl._fit.moments import ROWS_IN_TASK
from lbl._fit.refine_tuning import TUNING
from lbl._fit.run import Run
from lbl._fit.text_shard import TextShard
from lbl._serving.neighbours import normalized


def move_to_neighbours(units: Floats, run: Run, text: TextShard) -> None:
    """Makes one pass over the text, and moves the `units` by the recipe's `neighbour_share` towards
    the mean of the trained vectors around each word."""
    dim = run.settings.dim
    sums = context_sums(run, text, TUNING.all_uses_of_nodes, len(units))
    share = np.float32(run.recipe.neighbour_share * TUNING.most_from_neighbours)

    def move(some: slice) -> None:
        means = means_of(sums.neighbours[some], dim)
        means += TUNING.window_weight * means_of(sums.windows[some], dim)
        units[some] = normalized((1 - share) * units[some] + share * normalized(means))

    map_on_threads(move, slices(len(units), ROWS_IN_TASK), text.tokens.threads)
