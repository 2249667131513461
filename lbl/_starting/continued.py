"""An earlier model, grown by the words and documents of new text."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Set
from typing import Any

import numpy as np

from lbl._checkpoint import Course
from lbl._corpus import Corpus, options_under
from lbl._errors import UsageError
from lbl._model import Model
from lbl._reading.documents import DocumentIds
from lbl._reading.reader import Reading
from lbl._settings import Settings, check_settings, comparable
from lbl._starting.start import Start, tally_of
from lbl._state import State
from lbl._training.parameters import OFFSET, PACE, Parameters, starting_offsets
from lbl._vocabulary import Vocabulary

logger = logging.getLogger("lbl")
_FIXED = ("model", "dim", "window", "position_weights", "prior", "optimizer")
_NOT_INHERITED = ("epochs", "threads", "seed", "work_dir")
_ROWS_AT_ONCE = 1 << 14


class Continued:
    def __init__(self, settings: Settings, named: Set[str], corpus: Corpus, earlier: Any) -> None:
        self._old = old = (earlier if isinstance(earlier, Model) else Model.load(earlier))._state
        for name in _FIXED:
            if name in named and comparable(settings)[name] != comparable(old.settings)[name]:
                raise UsageError(
                    f"{name} is {settings[name]!r}, but the model to continue has "
                    f"{old.settings[name]!r}; leave {name} out"
                )
        own = {name: settings[name] for name in (*named, *_NOT_INHERITED)}
        self.settings = check_settings({**old.settings, **own})
        self.options = options_under(corpus, old.rules)

    def _vocabulary(self, reading: Reading) -> Vocabulary:
        """Every old word stays, and new ones fill what room `max_vocab` leaves."""
        old, table = self._old.vocabulary, reading.table
        lines = np.frombuffer("\n".join([*old.words, ""]).encode(), np.uint8)
        counts = dict(zip(old.words, table.add_lines(lines, old.counts).tolist(), strict=True))
        table.add_lines(*self._old.rare_tokens)
        reading.refuse_overflow()
        words, totals = table.ranked(self.settings.min_count)
        for word, count in zip(words, totals.tolist(), strict=True):
            if len(counts) >= (self.settings.max_vocab or np.inf):
                break
            counts.setdefault(word, count)
        return Vocabulary.from_counts(counts)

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

    def start(self, reading: Reading, threads: int) -> Start:
        old, settings = self._old, dataclasses.replace(self.settings, threads=threads)
        ids = DocumentIds()
        if settings.kind.has_documents:
            ids = DocumentIds([*old.document_ids.batches, *reading.ids.batches])
            ids.refuse_repeats(
                "continue_from adds documents, so each needs an id that the model lacks"
            )
        vocabulary = self._vocabulary(reading)
        tokens, rare_tokens = reading.finish(vocabulary.words, threads)
        tally = tally_of(reading, tokens, settings)
        recipe = dataclasses.replace(old.recipe, decay=1)  # it would wear away the old knowledge
        parameters = Parameters(settings, len(vocabulary), len(ids))
        parameters.start(settings, recipe, vocabulary.counts, threads)
        history = list(old.history)
        state = State(
            settings, recipe, old.rules, vocabulary, rare_tokens, ids, parameters, tally, history
        )
        self._carry_over(state)
        logger.info(
            f"continuing a model of {len(old.vocabulary):,} words, with "
            f"{len(vocabulary) - len(old.vocabulary):,} new ones"
        )
        course = Course(
            continued=True, first_epoch=len(history), first_document=len(old.document_ids)
        )
        return Start(state, tokens, course)
