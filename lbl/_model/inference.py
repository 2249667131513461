"""Vectors for new documents, with all the rest of the model frozen."""

from __future__ import annotations

import dataclasses
import itertools
import math
from contextlib import suppress
from typing import Any

import numpy as np

from lbl._base.arrays import Floats, Ids
from lbl._base.errors import warn
from lbl._base.options import optional, switch
from lbl._base.progress import Progress
from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.documents import DocumentIds
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import encode
from lbl._engine._worker import Total, Worker
from lbl._engine.epochs import work_off
from lbl._engine.parameters import zero_rows
from lbl._engine.plan import Plan
from lbl._engine.settings import check_settings
from lbl._model.state import State
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts

EPOCHS = 5


def _is_strings(data: Any) -> bool:
    """Such a list is text, even if there are files of those names."""
    is_list = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_list and all(isinstance(item, str) for item in data)


def _looks_like_one_token_list(data: Any) -> bool:
    """Which is what gensim's `infer_vector` takes."""
    is_long_list = isinstance(data, list | tuple) and len(data) > 2
    return is_long_list and all(isinstance(item, str) and len(item.split()) == 1 for item in data)


class Inferrer:
    def __init__(self, state: State) -> None:
        state.settings.kind.check_documents()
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
                strips=1,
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
        can_spell = state.subwords.can_spell(unknown)
        vectors = state.subwords.spell(list(itertools.compress(unknown, can_spell)), "context")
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

    def infer(self, data: Any, progress: bool | None, **given: Any) -> tuple[DocumentIds, Floats]:
        """`given` has `epochs`, `threads` and `work_dir`."""
        state, text = self._state, text_of(iter(data) if _is_strings(data) else data)
        if _looks_like_one_token_list(data):
            warn("each of these words is taken as a document; for one token list, pass [tokens]")
        settings = check_settings(given)
        show = optional(switch, "progress", progress)
        threads = settings.threads or usable_cpus()
        text, cache = text.for_model(state.rules), TokenCache(settings.work_dir, threads)
        corpus = read_corpus(text, cache, threads, show, what=None)
        (ids := corpus.read_ids()).refuse_repeats()
        places, words = self._with_unknown_words(corpus.counts)
        tokens = encode(corpus, places, cache, threads)
        count = tokens.n_documents
        parameters = state.parameters.with_new_documents(count, state.recipe)
        parameters = dataclasses.replace(parameters, context=words, target=words)
        starts = tokens.document_starts(threads)
        totals = np.zeros((min(threads, count), 16))
        plan = self._plan(settings.epochs)
        workers = [Worker(plan, parameters, tokens, row) for row in totals]
        with Progress(show, "inferring", settings.epochs * tokens.n_words) as bar:
            work_off(
                lambda thread, queue: workers[thread].infer(queue, starts, settings.epochs),
                len(workers),
                should_pause=lambda: bar.update(int(totals[:, Total.READ].sum())),
            )
        if words is not state.parameters.context:
            self._spare.append(words)
        vectors = parameters.documents[:, : parameters.dim]
        if len(empty := np.flatnonzero(~vectors.any(axis=1))):
            warn(
                f"{len(empty):,} of {count:,} documents have no word of the vocabulary, and get "
                f"zeros; the first is {ids.at(empty[:1].tolist())[0]!r}"
            )
        return ids, vectors
