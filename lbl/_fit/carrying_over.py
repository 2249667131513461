"""Takes what an earlier model has learned over to a run with a larger vocabulary.

`benchmarks/continuing.py` chose the numbers here.
"""

from __future__ import annotations

import functools

import numpy as np

from lbl._base.arrays import Flags
from lbl._base.threads import slices
from lbl._engine._kernels import OFFSET, PACE
from lbl._engine.parameters import starting_offsets
from lbl._fit.run import Run
from lbl._serving.topics import MOST_WORDS, Topics
from lbl._trained.anchor import Anchor
from lbl._trained.refined import EarlierRefining
from lbl._trained.trained_model import TrainedModel

_ROWS_AT_ONCE = 1 << 14
_MOST_BOOST = 4  # of a new word's rate, against the old words'
_MOST_PULL = 0.5  # of the way back to where an old word stood


class CarryOver:
    """From the `old` model to a `run` that has not begun. With `freeze`, its words stay as is."""

    def __init__(self, old: TrainedModel, run: Run, freeze: bool) -> None:
        self._old = old
        self._run = run
        self._freeze = freeze
        index = run.corpus.vocabulary.index
        self._rows = np.array([index[word] for word in old.corpus.vocabulary.words])  # in the run
        # The share of each old word's occurrences that are in the old text.
        self._old_shares = old.corpus.vocabulary.counts / run.corpus.vocabulary.counts[self._rows]

    @functools.cached_property
    def _has_learned(self) -> Flags:
        """An old word whose vector is zeros has nothing to keep."""
        return np.asarray(self._old.default_matrix()[:, : self._old.settings.dim].any(axis=1))

    def copy_parameters(self) -> None:
        """Writes the old words, documents and position weights into the run's parameters."""
        old = self._old
        rows = self._rows
        before = old.parameters
        after = self._run.parameters
        is_sgd = self._run.settings.optimizer == "sgd"
        # What a bias has learned beyond its word's frequency stays, while the frequency changes.
        learned = before.target[:, OFFSET] - starting_offsets(
            old.settings, old.corpus.vocabulary.counts
        )
        offsets = after.target[rows, OFFSET] + learned
        paces = after.context[rows, PACE]  # under SGD, these follow the new counts too
        # New words have all to learn, so they make up for a lower rate.
        boost = min(1 / self._run.recipe.lr_share, _MOST_BOOST)
        for source, matrix in zip(before.word_matrices(), after.word_matrices(), strict=True):
            matrix[:, PACE] *= boost if is_sgd else boost**-2  # AdaGrad has its sum there
            for some in slices(len(rows), _ROWS_AT_ONCE):
                matrix[rows[some]] = source[some]
            if is_sgd:
                matrix[rows, PACE] = paces
        after.target[rows, OFFSET] = offsets
        after.documents[: len(before.documents)] = before.documents
        if self._run.settings.position_weights:
            after.positions[:] = before.positions

    def topics(self) -> Topics | None:
        """Returns the old topics in the run's order of words. A word without a row has zeros."""
        old = self._old.topics
        if not old:
            return None
        n_rows = min(len(self._run.corpus.vocabulary), MOST_WORDS)
        rows = np.zeros((n_rows, self._old.settings.dim), np.float32)
        stays = np.flatnonzero(self._rows[: len(old.rows)] < n_rows)
        rows[self._rows[stays]] = old.rows[stays]
        return old._replace(rows=rows)

    def frozen_words(self) -> Flags:
        """Returns the old words' flags, for each matrix of words."""
        n_matrices = len(self._run.parameters.word_matrices())
        frozen = np.zeros((n_matrices, len(self._run.corpus.vocabulary)), bool)
        frozen[:, self._rows] = self._has_learned
        return frozen

    def anchor(self, new_share: float) -> Anchor:
        """Returns where the old words stand now. Each will go back by the share of its occurrences
        that are old. Where the `new_share` of the text is small, the low rate keeps it near."""
        pulls = np.minimum(self._old_shares, min(new_share, _MOST_PULL))
        return Anchor.of(self._run.parameters, self._rows, pulls.astype(np.float32))

    def refining(self) -> EarlierRefining | None:
        """Returns what the old text did in refining, if the run needs that."""
        old = self._old
        settings = self._run.settings
        # Frozen words stay as users got them, also where the subwords that made them so go.
        loses_subwords = self._freeze and old.subwords and not settings.subwords
        is_refined = settings.refine and old.settings.refine and (old.refined or self._freeze)
        if not (is_refined or loses_subwords):
            return None

        n_words = len(self._run.corpus.vocabulary)
        shares = np.ones(n_words, np.float32)
        stays = self._run.is_untaught[self._rows] | self._freeze
        shares[self._rows] = np.where(stays, 0, 1 - self._old_shares)
        shares[self._rows[~self._has_learned]] = 1

        kind = old.settings.architecture.default_vectors
        vectors = old.vectors() if loses_subwords else old.vectors_before_subwords()[kind]
        trained = old.default_matrix()[:, : settings.dim]
        rows = np.zeros((n_words, settings.dim), np.float32)
        for some in slices(len(self._rows), _ROWS_AT_ONCE):
            moves = shares[self._rows[some], None] > 0
            rows[self._rows[some]] = np.where(moves, vectors[some] - trained[some], vectors[some])
        if not old.refined:
            return EarlierRefining(shares, rows, axis=np.zeros(settings.dim, np.float32))
        return EarlierRefining(shares, rows, old.refined.axis, old.refined.raises_rare_words)
