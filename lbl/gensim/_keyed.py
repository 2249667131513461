"""Fills gensim's `KeyedVectors`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from gensim.models import KeyedVectors

from lbl._base.arrays import Floats
from lbl._base.errors import UsageError
from lbl.gensim._sentences import Key
from lbl.gensim._stored import Stored, for_json

_MATRICES = ("vectors", "vectors_vocab", "vectors_ngrams")


def random_rows(count: int, dim: int, seed: int = 0) -> Floats:
    """Returns rows like those that gensim starts with, and leaves to words that learn nothing."""
    return (2 * np.random.default_rng(seed).random((count, dim), np.float32) - 1) / np.float32(dim)


def fill(keyed: KeyedVectors, keys: Iterable[Key], vectors: Floats, counts: Iterable[int]) -> None:
    """Changes `keyed` in place, since a program may hold on to it."""
    keyed.index_to_key = list(keys)
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    keyed.next_index = len(vectors)
    keyed.vectors = vectors
    keyed.norms = None
    keyed.expandos = {"count": np.fromiter(counts, np.int64)}


def refuse_locks(keyed: KeyedVectors) -> None:
    for name, factors in vars(keyed).items():
        if name.endswith("_lockf") and (np.asarray(factors) != 1).any():
            raise UsageError(f"lbl cannot honour {name}; its Trainer has freeze=True")


def store(keyed: KeyedVectors, name: str, stored: Stored) -> None:
    """Adds all that `keyed` holds to a file's contents, under this name."""
    stored.header[name] = {
        "keys": [for_json("a key", key) for key in keyed.index_to_key],
        "attributes": {key: for_json(key, array.tolist()) for key, array in keyed.expandos.items()},
    }
    for matrix in filter(vars(keyed).__contains__, _MATRICES):
        stored.arrays[f"{name}.{matrix}"] = getattr(keyed, matrix)


def restore(keyed: KeyedVectors, name: str, stored: Stored) -> None:
    own = stored.header[name]
    fill(keyed, own["keys"], stored.arrays[f"{name}.vectors"], ())
    keyed.expandos = {key: np.array(values) for key, values in own["attributes"].items()}
    for matrix in filter(vars(keyed).__contains__, _MATRICES):
        setattr(keyed, matrix, stored.arrays[f"{name}.{matrix}"])
