"""Starting values from any file of vectors, a `Model`, `Vectors` or gensim's `KeyedVectors`."""

from __future__ import annotations

import logging
import os
from collections.abc import Set
from dataclasses import replace

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Flags
from lbl._base.errors import DataError, UsageError
from lbl._engine.health import LARGEST
from lbl._engine.settings import Settings, check_settings
from lbl._fit.run import Run
from lbl._io.locations import shown
from lbl._model.model import Model
from lbl._model.opening import opened
from lbl._serving.neighbours import widened
from lbl._trained.corpus_summary import CorpusSummary
from lbl._trained.refined import EarlierRefining
from lbl._trained.snapshot import Inheritance

logger = logging.getLogger("lbl")
_LARGEST_GIVEN = LARGEST // 10  # of any component
_GIVEN_COUNT = 1000  # occurrences that a given vector is taken to be worth, in refining
_TUNED_SQUARE = 4  # the squared length of a trained vector, for which the rates are tuned
_POSITION_SHARE = 0.1  # of their usual start, for a tied model's position weights


class GivenVectors:
    """Opens and checks a user's `init_vectors`."""

    def __init__(self, given: object) -> None:
        is_file = isinstance(given, str | os.PathLike)
        self._name = shown(options.path("init_vectors", given)) if is_file else "init_vectors"
        found = opened(given)
        if is_file and isinstance(found, Model):
            raise UsageError(
                f"{self._name} is a saved model, which goes to continue_from (--continue-from)"
            )
        self._keys = found.words
        self._vectors = widened(found.vectors())
        if not len(self._keys):
            raise DataError(f"{self._name} has no vectors")
        if not max(self._vectors.max(), -self._vectors.min()) <= _LARGEST_GIVEN:
            raise DataError(f"{self._name} has numbers beyond {_LARGEST_GIVEN}; scale them down")

    def with_their_dim(self, settings: Settings, named: Set[str]) -> Settings:
        """Returns the settings with these vectors' `dim`. Another that was `named` is an error."""
        dim = self._vectors.shape[1]
        if "dim" in named and dim != settings.dim:
            raise UsageError(
                f"dim is {settings.dim}, but the vectors in {self._name} have {dim} numbers; leave "
                "dim out"
            )
        return check_settings({**settings, "dim": dim})

    def _matches(self, corpus: CorpusSummary) -> dict[int, int]:
        """Returns for each word's row that of the first key which spells it, or else that of the
        first with its normal form."""
        index = corpus.vocabulary.index
        matches: dict[int, int] = {}
        for keys in (self._keys, map(corpus.rules.imported, self._keys)):
            for row, key in enumerate(keys):
                if key in index:
                    matches.setdefault(index[key], row)
        if not matches:
            raise DataError(
                f"none of the {len(self._keys):,} words in {self._name}, such as "
                f"{self._keys[0][:50]!r}, is in the corpus's vocabulary"
            )
        return matches

    def put_into(self, run: Run, freeze: bool) -> None:
        """Overwrites the run's starting vectors with these, for the words that both have, and
        adapts the run to them. With `freeze`, training leaves those words alone."""
        counts = run.corpus.vocabulary.counts
        matches = self._matches(run.corpus)
        vectors = run.trained_vectors()
        for word, row in matches.items():
            vectors[word] = self._vectors[row]
        words = np.array(list(matches))
        share = counts[words].sum() / counts.sum()
        logger.info(
            f"{len(words):,} of the {len(counts):,} words start from the {len(self._keys):,} "
            f"vectors in {self._name}; they are {share:.1%} of the text"
        )
        squares = np.einsum("ij,ij->i", self._vectors, self._vectors)[list(matches.values())]
        _adapt_recipe(run, float(squares.mean()))
        run.inheritance = Inheritance(
            frozen=_frozen(run, words) if freeze else None,
            pending_refining=_earlier_refining(run, words, freeze) if run.settings.refine else None,
        )


def _adapt_recipe(run: Run, mean_square: float) -> None:
    """Decay would wear away what was given. A tied model's scores grow with the square of its
    vectors' length, so its position weights start small, and learn as much more slowly."""
    architecture = run.settings.architecture
    excess = max(1, mean_square / _TUNED_SQUARE)
    if architecture.tied:
        positions = run.parameters.positions
        of_words = positions[:-1] if architecture.has_documents else positions
        of_words *= _POSITION_SHARE / excess
    slowing = excess**2 if architecture.tied else excess
    run.recipe = replace(run.recipe, decay=1, position_rate=run.recipe.position_rate / slowing)


def _frozen(run: Run, words: Counts) -> Flags:
    """Only the matrix that holds the given vectors is frozen."""
    kinds = run.settings.architecture.vector_kinds
    frozen = np.zeros((len(kinds), len(run.corpus.vocabulary)), bool)
    frozen[kinds.index(run.settings.architecture.default_vectors), words] = True
    return frozen


def _earlier_refining(run: Run, words: Counts, freeze: bool) -> EarlierRefining:
    """Given vectors may rest on far more text than this. Their space has no axis for frequency."""
    counts = run.corpus.vocabulary.counts
    shares = np.ones(len(counts), np.float32)
    # A frozen word's row is its whole vector. Any other's is what refining has added: nothing yet.
    rows = np.zeros((len(counts), run.settings.dim), np.float32)
    if freeze:
        shares[words] = 0
        rows[words] = run.trained_vectors()[words]
    else:
        shares[words] = counts[words] / (counts[words] + _GIVEN_COUNT)
    return EarlierRefining(shares, rows, axis=np.zeros(run.settings.dim, np.float32))
