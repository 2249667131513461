"""Fills gensim's `KeyedVectors`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl.gensim._sentences import Key


def random_rows(count: int, dim: int) -> Floats:
    """Returns rows like those that gensim starts with, and leaves to words that learn nothing."""
    return (2 * np.random.default_rng(0).random((count, dim), np.float32) - 1) / np.float32(dim)


def fill(keyed: Any, keys: Iterable[Key], vectors: Floats, counts: Iterable[int]) -> None:
    """Changes `keyed` in place, since a program may hold on to it."""
    keyed.index_to_key = list(keys)
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    keyed.next_index = len(vectors)
    keyed.vectors = vectors
    keyed.norms = None
    keyed.expandos = {"count": np.fromiter(counts, np.int64)}
