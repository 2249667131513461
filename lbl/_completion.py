"""Fills a gap in a sentence by the model's own probabilities."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from lbl._errors import UsageError, UsageTypeError
from lbl._state import State
from lbl._training.plan import window_weights
from lbl._vocabulary import key_text

GAP = re.compile("_{5,}")


class Completer:
    """NCE trains the scores to be log probabilities, so none is normalised over the vocabulary."""

    def __init__(self, state: State) -> None:
        self._state, parameters = state, state.parameters
        self._context = parameters.context[:, : parameters.dim]
        self._target = parameters.target[:, : parameters.dim]
        self._positions = parameters.positions[:, : parameters.dim]
        self._biases = parameters.biases(state.settings, state.vocabulary.counts)
        self._window = window_weights(state.settings)
        self._document_term = np.zeros(parameters.dim)
        if state.settings.kind.has_documents:  # the sentence is taken to be from an average one
            average = parameters.documents[:, : parameters.dim].mean(0, dtype=np.float64)
            self._document_term = self._positions[-1] * average

    def _rows(self, text: str) -> list[int | None]:
        return [self._state.vocabulary.index.get(word) for word in self._state.rules.split(text)]

    def rank(self, sentence: str, candidates: Iterable[Any]) -> list[tuple[Any, float]]:
        if not isinstance(sentence, str) or len(sides := GAP.split(sentence)) != 2:
            raise UsageError(f"a sentence must have exactly one gap, written _____: {sentence!r}")
        if isinstance(candidates, str) or not isinstance(candidates, Iterable):
            raise UsageTypeError("candidates must be a list of words")
        # As in training, unknown words drop out before windows are formed.
        before, after = ([row for row in self._rows(side) if row is not None] for side in sides)
        scores = []
        for candidate in candidates:
            if not isinstance(text := key_text(candidate), str):
                raise UsageTypeError(f"a candidate must be a word, not {candidate!r}")
            whole = self._state.vocabulary.find(text, self._state.rules)
            rows = self._rows(text) if whole is None else [whole]
            known = rows and None not in rows
            scores.append(
                (candidate, self._score([*before, *rows, *after]) if known else -math.inf)
            )
        return sorted(scores, key=lambda pair: -pair[1])

    def _score(self, rows: list[Any]) -> float:
        """The sum of log P over every prediction that training would make in this sentence."""
        settings, n = self._state.settings, len(rows)
        r, q, b = self._context[rows].astype(float), self._target[rows], self._biases[rows]
        h, present, total = np.zeros_like(r), np.zeros(n), 0.0
        for tap, weight in enumerate(self._window.tolist()):
            shift = tap - settings.sides[0]
            centres = np.arange(max(-shift, 0), min(n - shift, n))
            if settings.kind.predicts_word:
                h[centres] += self._positions[tap] * r[centres + shift]
                present[centres] += weight
            else:
                products = self._positions[tap] * r[centres] * q[centres + shift]
                total += weight * (products.sum() + b[centres + shift].sum())
        if not settings.kind.predicts_word:
            return float(total)
        if not settings.position_weights:  # the mean is over the words that are there
            h *= self._window.sum() / np.where(present > 0, present, 1)[:, None]
        return float(((h + self._document_term) * q).sum() + b.sum())
