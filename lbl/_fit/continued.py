"""An earlier model, grown by the words and documents of new text."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from lbl._base.errors import UsageError
from lbl._corpus.documents import DocumentIds
from lbl._corpus.vocabulary import VocabularyRule
from lbl._engine._kernels import OFFSET, PACE
from lbl._engine.parameters import Parameters, starting_offsets
from lbl._engine.settings import TunedSettings, check_settings, comparable
from lbl._fit.checkpoint import RunInfo, asked_of
from lbl._fit.request import Request
from lbl._fit.summary import Summary
from lbl._model.model import Model
from lbl._model.state import State
from lbl._tokens.tokenizer import Rules

logger = logging.getLogger("lbl")
_FIXED = ("model", "dim", "window", "position_weights", "prior", "optimizer")
_NOT_INHERITED = ("epochs", "threads", "seed", "work_dir")
_ROWS_AT_ONCE = 1 << 14


class Continued:
    def __init__(self, request: Request) -> None:
        settings, named, earlier = request.settings, request.named, request.continue_from
        self._request = request
        self._old = old = (earlier if isinstance(earlier, Model) else Model.load(earlier))._state
        for name in _FIXED:
            if name in named and comparable(settings)[name] != comparable(old.settings)[name]:
                raise UsageError(
                    f"{name} is {settings[name]!r}, but the model to continue has "
                    f"{old.settings[name]!r}; leave {name} out"
                )
        own = {name: settings[name] for name in (*named, *_NOT_INHERITED)}
        self.settings = check_settings({**old.settings, **own})
        self.text = request.text.for_model(old.rules).settled()

    def vocabulary_rule(self, rules: Rules) -> VocabularyRule:
        earlier = self._old.vocabulary, self._old.rare_tokens
        return VocabularyRule(self.settings.min_count, self.settings.max_vocab, earlier=earlier)

    def _carry_over(self, new: State) -> None:
        old, index = self._old, new.vocabulary.index
        before, after = old.parameters, new.parameters
        places = np.array([index[word] for word in old.vocabulary.words])
        # What a bias has learned beyond its word's frequency stays, while the frequency changes.
        offsets = after.target[places, OFFSET] + (
            before.target[:, OFFSET] - starting_offsets(old.settings, old.vocabulary.counts)
        )
        paces = after.context[:, PACE].copy()
        for source, matrix in zip(before.word_matrices(), after.word_matrices(), strict=True):
            for at in range(0, len(places), _ROWS_AT_ONCE):
                matrix[places[at : at + _ROWS_AT_ONCE]] = source[at : at + _ROWS_AT_ONCE]
            if new.settings.optimizer == "sgd":
                matrix[:, PACE] = paces
        after.target[places, OFFSET] = offsets
        after.documents[: len(before.documents)] = before.documents
        after.positions[:] = before.positions

    def starting_state(self, corpus: Summary, threads: int) -> tuple[State, RunInfo]:
        old, settings = self._old, TunedSettings(**{**self.settings, "threads": threads})
        ids = DocumentIds([*old.document_ids.batches, *corpus.document_ids.batches])
        ids.refuse_repeats("continue_from adds documents, so each needs an id that the model lacks")
        corpus.check_learnable(settings.kind)
        recipe = dataclasses.replace(old.recipe, decay=1)  # it would wear away the old knowledge
        parameters = Parameters.untrained(settings, recipe, corpus.vocabulary.counts, len(ids))
        words, history = (corpus.vocabulary, corpus.rare_tokens), list(old.history)
        state = State(settings, recipe, old.rules, *words, ids, parameters, corpus.tally, history)
        self._carry_over(state)
        logger.info(
            f"continuing a model of {len(old.vocabulary):,} words, with "
            f"{len(state.vocabulary) - len(old.vocabulary):,} new ones"
        )
        return state, RunInfo(
            asked=asked_of(self._request.settings, self._request.text.settled().options),
            continued=True,
            first_epoch=len(history),
            first_document=len(old.document_ids),
            corpus=corpus.fingerprint,
        )
