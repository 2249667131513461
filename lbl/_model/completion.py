"""Fills a gap in a sentence by the model's own probabilities."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._base.errors import UsageError, UsageTypeError, quoted, warn
from lbl._corpus.vocabulary import key_text
from lbl._engine.noise import keep_probabilities
from lbl._engine.window import Window
from lbl._model.state import State

GAP = re.compile("_{5,}")


class _Word(NamedTuple):
    context: Floats
    target: Floats
    bias: float
    keep: float  # its chance to survive subsampling


class Completer:
    """NCE trains the scores to be log probabilities, so none is normalised over the vocabulary.

    The model only ever saw subsampled text, where frequent words are mostly gone and windows reach
    further. So a score is the expectation over all the ways to subsample the sentence.
    """

    def __init__(self, state: State) -> None:
        settings, parameters, counts = state.settings, state.parameters, state.vocabulary.counts
        self._state = state
        self._context = parameters.context[:, : parameters.dim]
        self._target = parameters.target[:, : parameters.dim]
        self._biases = parameters.biases(settings, counts)
        self._keep = keep_probabilities(counts, settings.sample)
        self._window = Window(settings).weights
        positions = parameters.position_weights(settings)
        self._positions = positions[: len(self._window)]
        self._document_term = np.zeros(parameters.dim)
        if settings.kind.has_documents:  # the sentence is taken to be from an average one
            average = parameters.documents[:, : parameters.dim].mean(0, dtype=np.float64)
            self._document_term = positions[-1] * average

    def _known(self, row: int) -> _Word:
        return _Word(self._context[row], self._target[row], self._biases[row], self._keep[row])

    def _word(self, token: str) -> _Word | None:
        if (row := self._state.vocabulary.index.get(token)) is not None:
            return self._known(row)
        if (
            not (subwords := self._state.subwords)
            or not subwords.speller("context").can_spell([token])[0]
        ):
            return None
        context, target = (
            subwords.speller(kind).spell([token])[0] for kind in ("context", "target")
        )
        return _Word(context, target, self._biases[-1], 1)  # as likely as the rarest known word

    def _words(self, text: str) -> list[_Word | None]:
        return list(map(self._word, self._state.rules.split(text)))

    def _chances(self, before: list[_Word], after: list[_Word], left: int, right: int) -> Doubles:
        """[tap, word]: the chance that a word of the sentence stands at that tap of a window
        around the gap, because it is kept along with just so many of the words between."""
        chances = np.zeros((left + 1 + right, len(before) + len(after)))
        for taps, words in (
            (chances[:left, : len(before)][::-1, ::-1], before[::-1]),
            (chances[left + 1 :, len(before) :], after),
        ):
            kept_between = np.eye(1, len(taps))[0]
            for place, keep in enumerate(word.keep for word in words):
                taps[:, place] = keep * kept_between
                kept_between *= 1 - keep
                kept_between[1:] += taps[:-1, place]
        return chances

    def _scorer(self, before: list[_Word], after: list[_Word]) -> Callable[[_Word], float]:
        settings, words, c = self._state.settings, before + after, self._positions
        context = np.reshape([word.context for word in words], (-1, settings.dim))
        target = np.reshape([word.target for word in words], (-1, settings.dim))
        left, right = settings.sides
        around = self._chances(before, after, left, right)
        if not settings.kind.predicts_word:
            # The candidate predicts the words around it.
            around *= self._window[:, None]
            q = (c * (around @ target)).sum(0)
            biases = (around @ [word.bias for word in words]).sum()
            return lambda word: float(word.context @ q + biases)

        # The words around predict the candidate, and it has a share in predicting each of them.
        h = (c * (around @ context)).sum(0)
        if not settings.position_weights and around.any():  # the mean of the words that are there
            h *= self._window.sum() / (self._window @ around).sum()
        h += self._document_term
        q = (c * (self._chances(before, after, right, left)[::-1] @ target)).sum(0)
        return lambda word: float(h @ word.target + word.bias + word.context @ q)

    def rank(self, sentence: str, candidates: Iterable[Any]) -> list[tuple[Any, float]]:
        if not isinstance(sentence, str) or len(sides := GAP.split(sentence)) != 2:
            raise UsageError(
                f"a sentence must have exactly one gap, written _____: {quoted(sentence)}"
            )
        if isinstance(candidates, str) or not isinstance(candidates, Iterable):
            raise UsageTypeError("candidates must be a list of words")
        # As in training, words without a vector drop out before windows are formed.
        before, after = map(self._words, sides)
        if before + after and not any(before + after):
            warn(
                f"no word of {quoted(sentence)} is in the vocabulary, so nothing tells the "
                "candidates "
                "apart; it is read by the model's own tokenizer and lowercase settings"
            )
        score = self._scorer(*(list(filter(None, words)) for words in (before, after)))
        scores = []
        for candidate in candidates:
            if not isinstance(text := key_text(candidate), str):
                raise UsageTypeError(f"a candidate must be a word, not {quoted(candidate)}")
            if (whole := (find := self._state.vocabulary.index.get)(text)) is None:
                places = map(find, self._state.rules.other_forms(text))
                whole = next((place for place in places if place is not None), None)
            words = (self._words(text) if whole is None else [self._known(whole)]) or [None]
            parts = [-math.inf if word is None else score(word) for word in words]
            scores.append((candidate, sum(parts) / len(parts)))
        return sorted(scores, key=lambda pair: -pair[1])
