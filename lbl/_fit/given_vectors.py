"""Starting values from any word2vec file."""

from __future__ import annotations

import dataclasses
import logging
from typing import Any

import numpy as np

from lbl._base import options
from lbl._base.errors import DataError, UsageError
from lbl._engine.health import LARGEST
from lbl._engine.settings import Settings, check_settings
from lbl._io.blocks import peek
from lbl._io.locations import shown
from lbl._io.reading import read_bytes
from lbl._model import model_file
from lbl._model.state import State
from lbl._model.word2vec_reader import read_vectors

logger = logging.getLogger("lbl")
_TUNED_SQUARE = 4  # the squared length of a trained vector, for which the rates are tuned


class GivenVectors:
    def __init__(self, path: Any) -> None:
        name = options.path("init_vectors", path)
        self._name = shown(name)
        head, data = peek(read_bytes(name), 4)
        if head.startswith(model_file.MAGIC):
            raise UsageError(
                f"{self._name} is not a word2vec file; a saved model goes to continue_from "
                "(--continue-from)"
            )
        self._keys, self._vectors = read_vectors(self._name, data)
        if max(self._vectors.max(), -self._vectors.min()) > LARGEST / 10:
            raise DataError(f"{self._name} has numbers beyond {LARGEST // 10}; scale them down")

    def fit(self, settings: Settings, dim_is_named: bool) -> Settings:
        dim = self._vectors.shape[1]
        if dim_is_named and dim != settings.dim:
            raise UsageError(
                f"dim is {settings.dim}, but the vectors in {self._name} have {dim} numbers; leave "
                "dim out"
            )
        return check_settings({**settings, "dim": dim})

    def _matches(self, state: State) -> dict[int, int]:
        """For each word, the first key that spells it, or else the first with its normal form."""
        index, found = state.vocabulary.index, dict[int, int]()
        for keys in (self._keys, map(state.rules.normalize, self._keys)):
            for row, key in enumerate(keys):
                if key in index:
                    found.setdefault(index[key], row)
        return found

    def put_into(self, state: State, freeze: bool) -> State:
        """The vectors go, as they are, where the model's own default vectors will come from."""
        kind, parameters, counts = state.settings.kind, state.parameters, state.vocabulary.counts
        if not (found := self._matches(state)):
            raise DataError(
                f"none of the {len(self._keys):,} words in {self._name}, such as "
                f"{self._keys[0][:50]!r}, is in the corpus's vocabulary"
            )
        matrix = parameters.target if kind.default_vectors == "target" else parameters.context
        for word, row in found.items():
            matrix[word, : parameters.dim] = self._vectors[row]
        share = counts[list(found)].sum() / counts.sum()
        logger.info(
            f"{len(found):,} of the {len(counts):,} words start from the {len(self._keys):,} "
            f"vectors in {self._name}; they are {share:.1%} of the text"
        )

        # Decay would wear away what was given. A tied model's scores grow with the square of its
        # vectors' length, so its position weights start small, and learn as much more slowly.
        squares = np.einsum("ij,ij->i", self._vectors, self._vectors)[list(found.values())]
        excess = max(1, float(squares.mean()) / _TUNED_SQUARE)
        rate = state.recipe.position_rate / excess ** (2 if kind.tied else 1)
        if kind.tied:
            parameters.positions[: sum(state.settings.sides) + 1] *= 0.1 / excess
        recipe = dataclasses.replace(state.recipe, decay=1, position_rate=rate)
        matrices = parameters.word_matrices()
        frozen = np.zeros((len(matrices), len(counts)), bool)
        frozen[[other is matrix for other in matrices].index(True), list(found)] = True
        return dataclasses.replace(state, recipe=recipe, frozen=frozen if freeze else None)
