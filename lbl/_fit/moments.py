"""The products of a tall matrix's columns, without the whole matrix in memory."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._base.threads import each_on_threads, slices

ROWS_IN_TASK = 1024
_ROWS_PER_COMPONENT = 10  # in a task, so that all tasks' results are smaller than the vectors


def second_moments(
    rows_at: Callable[[slice], Floats], n_rows: int, dim: int, threads: int
) -> Doubles:
    """Returns XᵀX, where `rows_at` gives any stretch of the `n_rows` rows of X."""

    def products(some: slice) -> Doubles:
        rows = rows_at(some)
        return (rows.T @ rows).astype(np.float64)

    tasks = slices(n_rows, max(ROWS_IN_TASK, _ROWS_PER_COMPONENT * dim)) or [slice(0)]
    return functools.reduce(np.add, each_on_threads(products, tasks, threads))
