"""Hands vectors to gensim."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import import_extra

KeyedVectors = Any  # gensim has no types, and need not be installed


def keyed_vectors(
    keys: Iterable[str], vectors: Floats, counts: Counts | None = None
) -> KeyedVectors:
    """Returns gensim's `KeyedVectors`, which shares the matrix."""
    keyed = import_extra("gensim.models", "gensim").KeyedVectors(vectors.shape[1])
    keyed.vectors = vectors
    keyed.index_to_key = list(keys)
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    keyed.next_index = len(vectors)
    if counts is not None:
        keyed.expandos["count"] = counts.copy()
    return keyed
