"""Vectors for new documents, with all the rest of the model frozen."""

from __future__ import annotations

import dataclasses
import itertools
import math
from contextlib import suppress
from typing import Any

import numpy as np

from lbl._base.arrays import Counts, Floats, Ids
from lbl._base.errors import UsageError
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream, encode
from lbl._engine._worker import Total, Worker
from lbl._engine.epochs import work_off
from lbl._engine.parameters import Parameters, zero_rows
from lbl._engine.plan import Plan
from lbl._engine.settings import check_settings
from lbl._model.state import State
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts
from lbl._vectors.new_text import Reading, check_documents, warn_of_gaps

EPOCHS = 5


class Inferrer:
    def __init__(self, state: State) -> None:
        if not state.settings.kind.has_documents:
            raise UsageError(
                f"{state.settings.model} cannot infer; train d-cbow for that, or use embed "
                "(--embed), which works with every model"
            )
        self._state = state
        self._plans: dict[int, Plan] = {}
        self._spare: list[Floats] = []  # copies of the words' matrix, with room for more words

    def _plan(self, epochs: int) -> Plan:
        """One strip at a time, and nothing that depends on the size of a batch. At training's rate
        and noise, a vector would jitter and follow its text's quirks, the more with more passes."""
        if (plan := self._plans.get(epochs)) is None:
            state, trained = self._state, self._state.recipe
            recipe = dataclasses.replace(
                trained,
                lanes=1,
                lane_strips=1,
                strip_size=2048,
                run=min(trained.run, 8),
                document_rate=trained.document_rate * math.sqrt(1.25 / epochs),
                noise_ratio=2 * trained.noise_ratio,
            )
            plan = Plan(state.settings, recipe, state.vocabulary.counts, 1 << 40, frozen=True)
            self._plans = {epochs: plan}
        return plan

    def _with_unknown_words(self, tokens: TokenCounts) -> tuple[Ids, Floats]:
        """Each token's row, and a matrix that has those rows. With subwords, tokens outside the
        vocabulary get rows after the last word's. Such a matrix goes back to `_spare` after use."""
        state, trained = self._state, self._state.parameters.context
        places = state.vocabulary.places_of(tokens)
        if not state.subwords or not (is_unknown := places == DROPPED).any():
            return places, trained
        unknown = tokens.select(is_unknown).tokens()
        can_spell = (speller := state.subwords.speller("context")).can_spell(unknown)
        vectors = speller.spell(list(itertools.compress(unknown, can_spell)))
        rows = np.arange(len(trained), len(trained) + len(vectors))
        places[np.flatnonzero(is_unknown)[can_spell]] = rows
        matrix = trained[:0]
        with suppress(IndexError):
            matrix = self._spare.pop()
        if len(matrix) < len(trained) + len(rows):
            matrix = zero_rows(len(trained) + 2 * len(rows) + 1024, trained.shape[1])
            matrix[: len(trained)] = trained
        matrix[rows] = trained[-1]  # for its offset
        matrix[rows, : state.settings.dim] = vectors
        return places, matrix

    def fit(
        self,
        parameters: Parameters,
        tokens: TokenStream,
        starts: Counts,
        epochs: int,
        threads: int,
        progress: bool | None,
    ) -> None:
        """Train the `parameters`' documents, which are those of `tokens`, from where they are."""
        totals = np.zeros((min(threads, tokens.n_documents), 16))
        workers = [Worker(self._plan(epochs), parameters, tokens, row) for row in totals]
        with Progress(progress, "fitting documents", epochs * tokens.n_words) as bar:
            work_off(
                lambda thread, queue: workers[thread].infer(queue, starts, epochs),
                len(workers),
                should_pause=lambda: bar.update(int(totals[:, Total.READ].sum())),
            )

    @POOL.run()
    def infer(
        self, data: Any, epochs: Any, threads: Any, work_dir: Any, progress: Any
    ) -> tuple[DocumentIds, Floats]:
        state, epochs = self._state, check_settings({"epochs": epochs}).epochs
        check_documents(data, state.rules)
        text = Reading(threads, work_dir, progress).read(data, state.rules)
        corpus, cache, threads = text
        (ids := corpus.read_ids()).refuse_repeats()
        places, words = self._with_unknown_words(corpus.counts)
        doubt = text.doubt_about(places == DROPPED, state.vocabulary.index.get)
        tokens = encode(corpus, places, cache, threads)
        parameters = state.parameters.with_new_documents(tokens.n_documents, state.recipe)
        parameters = dataclasses.replace(parameters, context=words, target=words)
        starts = tokens.document_starts
        self.fit(parameters, tokens, starts, epochs, threads, progress)
        if words is not state.parameters.context:
            self._spare.append(words)
        vectors = parameters.documents[:, : parameters.dim]
        warn_of_gaps(vectors, ids, doubt)
        return ids, vectors
