"""Fills a gap in a sentence by the model's own probabilities.

A candidate's score adds up the log probabilities that it has a part in. In ivlbl and skip-lbl,
those are log P(word | candidate) for each word in the window, with the window's weights. In the
others, they are log P(candidate | window), and the candidate's term in log P of each word whose
window holds it. d-cbow uses the mean of its document vectors.

The probabilities are not normalised, because NCE trains them to sum to one. A model that was
trained with subsampling has seen frequent words mostly gone and windows that reach further, so the
score is the expectation over all ways to subsample the sentence.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._base.errors import UsageError, UsageTypeError, quoted, warn
from lbl._engine.noise import keep_probabilities
from lbl._engine.window import Window
from lbl._text.labels import key_text
from lbl._trained.trained_model import TrainedModel

T = TypeVar("T")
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

    def __init__(self, model: TrainedModel) -> None:
        parameters = model.parameters
        counts = model.corpus.vocabulary.counts
        self._settings = model.settings
        self._rules = model.corpus.rules
        self._index = model.corpus.vocabulary.index
        self._subwords = model.subwords
        self._context = parameters.context[:, : parameters.dim]
        self._target = parameters.target[:, : parameters.dim]
        self._biases = parameters.biases(model.settings, counts)
        self._keep = keep_probabilities(counts, model.settings.sample)
        self._window = Window(model.settings).weights
        positions = parameters.position_weights(model.settings)
        self._positions = positions[: len(self._window)]
        self._document_term = np.zeros(parameters.dim)
        if (
            model.settings.architecture.has_documents
        ):  # the sentence is taken to be from an average one
            average = parameters.documents[:, : parameters.dim].mean(0, dtype=np.float64)
            self._document_term = positions[-1] * average

    def _known(self, row: int) -> _Word:
        return _Word(self._context[row], self._target[row], self._biases[row], self._keep[row])

    def _word(self, token: str) -> _Word | None:
        """Returns None for a token that has no vector."""
        if token in self._index:
            return self._known(self._index[token])
        if not self._subwords or not self._subwords.ngram_table("context").can_build([token])[0]:
            return None
        return _Word(
            context=self._subwords.ngram_table("context").build([token])[0],
            target=self._subwords.ngram_table("target").build([token])[0],
            bias=self._biases[-1],  # as likely as the rarest known word
            keep=1,
        )

    def _words(self, text: str) -> list[_Word | None]:
        return list(map(self._word, self._rules.split(text)))

    def _scorer(self, before: list[_Word], after: list[_Word]) -> Callable[[_Word], float]:
        """Returns what gives a candidate's score, for a gap between these words. The letters are
        those of docs/design.md."""
        settings = self._settings
        words = before + after
        c = self._positions
        context = np.reshape([word.context for word in words], (-1, settings.dim))
        target = np.reshape([word.target for word in words], (-1, settings.dim))
        left, right = settings.sides
        around = _window_chances(before, after, left, right)
        if not settings.architecture.predicts_word:
            # The candidate predicts the words around it.
            around *= self._window[:, None]
            q = (c * (around @ target)).sum(0)
            biases = (around @ [word.bias for word in words]).sum()
            return lambda word: float(word.context @ q + biases)

        # The words around predict the candidate.
        h = (c * (around @ context)).sum(0)
        if not settings.position_weights and around.any():  # the mean of the words that are there
            h *= self._window.sum() / (self._window @ around).sum()
        h += self._document_term
        # It also has a share in predicting each of them, from the opposite tap.
        mirrored = _window_chances(before, after, right, left)[::-1]
        q = (c * (mirrored @ target)).sum(0)
        return lambda word: float(h @ word.target + word.bias + word.context @ q)

    def _words_of_candidate(self, candidate: object) -> list[_Word | None]:
        """One that is a word as it stands, such as a phrase, is not split."""
        text = key_text(candidate)
        if not isinstance(text, str):
            raise UsageTypeError(f"a candidate must be a word, not {quoted(candidate)}")
        for form in (text, *self._rules.other_forms(text)):
            if form in self._index:
                return [self._known(self._index[form])]
        return self._words(text) or [None]

    def rank(self, sentence: str, candidates: Iterable[T]) -> list[tuple[T, float]]:
        """Returns each candidate for the sentence's gap with its score, best first."""
        if not isinstance(sentence, str) or len(GAP.findall(sentence)) != 1:
            raise UsageError(
                f"a sentence must have exactly one gap, written _____: {quoted(sentence)}"
            )
        if isinstance(candidates, str) or not isinstance(candidates, Iterable):
            raise UsageTypeError("candidates must be a list of words")
        before, after = map(self._words, GAP.split(sentence))
        if before + after and not any(before + after):
            warn(
                f"no word of {quoted(sentence)} is in the vocabulary, so nothing tells the "
                "candidates apart; it is read by the model's own tokenizer and lowercase settings"
            )
        # As in training, words without a vector drop out before windows are formed.
        score = self._scorer(list(filter(None, before)), list(filter(None, after)))
        scores = []
        for candidate in candidates:
            words = self._words_of_candidate(candidate)
            parts = [-math.inf if word is None else score(word) for word in words]
            scores.append((candidate, sum(parts) / len(parts)))
        return sorted(scores, key=lambda pair: -pair[1])


def _side_chances(words: list[_Word], n_taps: int) -> Doubles:
    """Takes the words on one side of the gap, nearest first. Returns at [tap, word] the chance that
    subsampling keeps that word, and just so many nearer ones that it stands at that tap."""
    chances = np.zeros((n_taps, len(words)))
    n_kept = np.zeros(n_taps)  # the chance of each number, among the words so far
    n_kept[:1] = 1
    for place, word in enumerate(words):
        chances[:, place] = word.keep * n_kept
        n_kept *= 1 - word.keep
        n_kept[1:] += chances[:-1, place]
    return chances


def _window_chances(before: list[_Word], after: list[_Word], left: int, right: int) -> Doubles:
    """Returns those chances for a whole window, with taps and words from left to right."""
    chances = np.zeros((left + 1 + right, len(before) + len(after)))
    chances[:left, : len(before)] = _side_chances(before[::-1], left)[::-1, ::-1]
    chances[left + 1 :, len(before) :] = _side_chances(after, right)
    return chances
