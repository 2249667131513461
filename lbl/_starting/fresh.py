"""A new model, with random vectors or somebody else's."""

from __future__ import annotations

import dataclasses
from collections.abc import Set
from typing import Any

from lbl._checkpoint import Course
from lbl._reading.documents import DocumentIds
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reading
from lbl._settings import Settings
from lbl._starting.given_vectors import GivenVectors
from lbl._starting.start import Start, tally_of
from lbl._state import State
from lbl._training.parameters import Parameters
from lbl._training.recipes import tune
from lbl._vocabulary import Vocabulary, choose_vocabulary


class Fresh:
    def __init__(
        self,
        settings: Settings,
        named: Set[str],
        options: CorpusOptions,
        vocabulary: Vocabulary | None = None,
        init_vectors: Any = None,
    ) -> None:
        self.settings, self.options, self._vocabulary = settings, options, vocabulary
        self._vectors = None if init_vectors is None else GivenVectors(init_vectors)
        if self._vectors:
            self.settings = self._vectors.fit(settings, "dim" in named)

    def start(self, reading: Reading, threads: int) -> Start:
        settings = dataclasses.replace(self.settings, threads=threads)
        vocabulary = self._vocabulary or choose_vocabulary(
            reading.table, settings.min_count, settings.max_vocab
        )
        tokens, rare_tokens = reading.finish(vocabulary.words, threads)
        tally = tally_of(reading, tokens, settings)
        settings, recipe = tune(settings, vocabulary.counts)
        parameters = Parameters(settings, len(vocabulary), tokens.n_documents)
        parameters.start(settings, recipe, vocabulary.counts, threads)
        ids = reading.ids if settings.kind.has_documents else DocumentIds()
        rules = self.options.rules
        state = State(settings, recipe, rules, vocabulary, rare_tokens, ids, parameters, tally)
        course = Course(given_vocabulary=bool(self._vocabulary))
        if self._vectors:
            self._vectors.put_into(state)
        return Start(state, tokens, course)
