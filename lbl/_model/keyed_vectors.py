"""Hands vectors to gensim."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import import_extra


def keyed_vectors(keys: Iterable[str], vectors: Floats, counts: Counts | None = None) -> Any:
    """It shares the matrix."""
    keyed = import_extra("gensim.models", "gensim").KeyedVectors(vectors.shape[1])
    keyed.vectors, keyed.index_to_key, keyed.next_index = vectors, list(keys), len(vectors)
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    if counts is not None:
        keyed.expandos["count"] = counts.copy()
    return keyed
