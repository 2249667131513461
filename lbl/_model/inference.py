"""Vectors for new documents, with all the rest of the model frozen."""

from __future__ import annotations

import dataclasses
import itertools
import math

import numpy as np

from lbl._base.arrays import Floats, Ids
from lbl._base.errors import UsageError
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream, encode
from lbl._engine._worker import Total, Worker
from lbl._engine.epochs import new_totals, work_off
from lbl._engine.parameters import Parameters, zero_rows
from lbl._engine.plan import Plan
from lbl._engine.settings import check_settings
from lbl._new_text.reading import Reading
from lbl._serving.coverage import warn_of_gaps
from lbl._serving.short_texts import check_documents
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts
from lbl._trained.trained_model import TrainedModel

EPOCHS = 5
# At training's rate and noise, a vector would jitter and follow its text's quirks, the more with
# more passes. `benchmarks/documents.py` chose these three, by its table `articles`.
_EPOCHS_AT_FULL_RATE = 1.25
_MORE_NOISE = 2
_LONGEST_RUN = 8  # centres

_STRIP_SIZE = 2048
_ENDLESS = 1 << 40  # tokens, so that the plan does not depend on the size of a batch
_SPARE_ROWS = 1024  # for unknown words


class Inferrer:
    """Fits documents' vectors to one model. Threads may share it."""

    def __init__(self, model: TrainedModel) -> None:
        if not model.settings.architecture.has_documents:
            raise UsageError(
                f"{model.settings.model} cannot infer; train d-cbow for that, or use embed "
                "(--embed), which works with every model"
            )
        self._model = model
        self._plans: dict[int, Plan] = {}  # by the number of epochs
        self._spare: list[Floats] = []  # copies of the words' matrix, with room for more words

    def _plan(self, epochs: int) -> Plan:
        """Returns a plan that takes one strip at a time. The last one is kept for the next call."""
        if plan := self._plans.get(epochs):
            return plan
        model = self._model
        recipe = dataclasses.replace(
            model.recipe,
            lanes=1,
            lane_strips=1,
            strip_size=_STRIP_SIZE,
            run=min(model.recipe.run, _LONGEST_RUN),
            document_rate=model.recipe.document_rate * math.sqrt(_EPOCHS_AT_FULL_RATE / epochs),
            noise_ratio=_MORE_NOISE * model.recipe.noise_ratio,
        )
        plan = Plan(model.settings, recipe, model.corpus.vocabulary.counts, _ENDLESS, frozen=True)
        self._plans = {epochs: plan}
        return plan

    def _copy_of_words(self, n_more: int) -> Floats:
        """Returns the words' matrix with room for more rows. It goes back to `_spare` after use."""
        trained = self._model.parameters.context
        try:
            matrix = self._spare.pop()
        except IndexError:
            matrix = trained[:0]
        if len(matrix) < len(trained) + n_more:
            matrix = zero_rows(len(trained) + 2 * n_more + _SPARE_ROWS, trained.shape[1])
            matrix[: len(trained)] = trained
        return matrix

    def _with_unknown_words(self, tokens: TokenCounts) -> tuple[Ids, Floats]:
        """Returns each token's row, and a matrix that has those rows. With subwords, tokens outside
        the vocabulary get rows after the last word's."""
        model = self._model
        trained = model.parameters.context
        places = model.corpus.vocabulary.places_of(tokens)
        is_unknown = places == DROPPED
        if not model.subwords or not is_unknown.any():
            return places, trained
        unknown = tokens.select(is_unknown).tokens()
        ngram_table = model.subwords.ngram_table("context")
        can_build = ngram_table.can_build(unknown)
        vectors = ngram_table.build(list(itertools.compress(unknown, can_build)))
        rows = np.arange(len(trained), len(trained) + len(vectors))
        places[np.flatnonzero(is_unknown)[can_build]] = rows
        matrix = self._copy_of_words(len(rows))
        matrix[rows] = trained[-1]  # for the offset of a rare word
        matrix[rows, : model.settings.dim] = vectors
        return places, matrix

    def fit(
        self, parameters: Parameters, tokens: TokenStream, epochs: int, progress: bool | None
    ) -> None:
        """Trains the `parameters`' documents, which are those of `tokens`, from where they are."""
        starts = tokens.document_starts
        totals = new_totals(min(tokens.threads, tokens.n_documents))
        workers = [Worker(self._plan(epochs), parameters, tokens, row) for row in totals]
        with Progress(progress, "fitting documents", epochs * tokens.n_words) as bar:
            work_off(
                lambda thread, queue: workers[thread].infer(queue, starts, epochs),
                len(workers),
                should_pause=lambda: bar.update(int(totals[:, Total.READ].sum())),
            )

    @POOL.run()
    def infer(self, data: object, epochs: object, reading: Reading) -> tuple[DocumentIds, Floats]:
        """Reads `data`, and returns its documents' ids and vectors."""
        model = self._model
        passes = check_settings({"epochs": epochs}).epochs
        check_documents(data, model.corpus.rules)
        text = reading.read(data, model.corpus.rules)
        ids = text.corpus.read_ids()
        ids.refuse_repeats()
        places, words = self._with_unknown_words(text.corpus.counts)
        doubt = text.doubt_about(places == DROPPED, model.corpus.vocabulary.index.get)
        tokens = encode(text.corpus, places, text.cache, text.threads)

        parameters = model.parameters.with_new_documents(tokens.n_documents, model.recipe)
        parameters = dataclasses.replace(parameters, context=words, target=words)
        self.fit(parameters, tokens, passes, reading.progress)
        if words is not model.parameters.context:
            self._spare.append(words)
        vectors = parameters.documents[:, : parameters.dim]
        warn_of_gaps(vectors, ids.at, doubt)
        return ids, vectors
