"""Starting values from any file of vectors, a `Model`, `Vectors` or gensim's `KeyedVectors`."""

from __future__ import annotations

import dataclasses
import logging
import os
from typing import Any

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts
from lbl._base.errors import DataError, UsageError
from lbl._engine.health import LARGEST
from lbl._engine.settings import Settings, check_settings
from lbl._io.locations import shown
from lbl._model.model import Model
from lbl._model.opening import opened
from lbl._model.refined import Inherited
from lbl._model.state import State
from lbl._vectors.neighbours import widened

logger = logging.getLogger("lbl")
_GIVEN_COUNT = 1000  # occurrences that a given vector is taken to be worth, in refining
_TUNED_SQUARE = 4  # the squared length of a trained vector, for which the rates are tuned


class GivenVectors:
    def __init__(self, given: Any) -> None:
        is_file = isinstance(given, str | os.PathLike)
        self._name = shown(options.path("init_vectors", given)) if is_file else "init_vectors"
        if isinstance(found := opened(given), Model) and is_file:
            raise UsageError(
                f"{self._name} is a saved model, which goes to continue_from (--continue-from)"
            )
        self._keys, self._vectors = found.words, widened(found.vectors())
        if not len(self._keys):
            raise DataError(f"{self._name} has no vectors")
        if not max(self._vectors.max(), -self._vectors.min()) <= LARGEST / 10:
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
        for keys in (self._keys, map(state.rules.imported, self._keys)):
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
        matrix = state.default_matrix()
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
            parameters.positions[: -1 if kind.has_documents else None] *= 0.1 / excess
        recipe = dataclasses.replace(state.recipe, decay=1, position_rate=rate)
        matrices = parameters.word_matrices()
        frozen = np.zeros((len(matrices), len(counts)), bool)
        frozen[[other is matrix for other in matrices].index(True), list(found)] = True
        inherited = (
            _inherited(state, np.array(list(found)), freeze) if state.settings.refine else None
        )
        frozen_words = frozen if freeze else None
        return dataclasses.replace(state, recipe=recipe, frozen=frozen_words, inherited=inherited)


def _inherited(state: State, given: Counts, freeze: bool) -> Inherited:
    """Given vectors may rest on far more text than this. Their space has no axis for frequency."""
    counts, dim = state.vocabulary.counts, state.settings.dim
    shares, rows = np.ones(len(counts), np.float32), np.zeros((len(counts), dim), np.float32)
    shares[given] = 0 if freeze else counts[given] / (counts[given] + _GIVEN_COUNT)
    if freeze:
        rows[given] = state.default_matrix()[given, :dim]
    return Inherited(shares, rows, np.zeros(dim, np.float32))
