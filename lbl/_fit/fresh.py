"""A new model, with random vectors or somebody else's."""

from __future__ import annotations

import dataclasses

from lbl._base.errors import UsageError, quoted, warn
from lbl._corpus.documents import DocumentIds
from lbl._corpus.file_ids import placed_after
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.parameters import Parameters
from lbl._engine.recipes import Recipe, for_items, share_like_walks, tune
from lbl._engine.settings import Settings
from lbl._fit.checkpoint import RunInfo, asked_of
from lbl._fit.given_vectors import GivenVectors
from lbl._fit.request import Request
from lbl._fit.summary import Summary
from lbl._model.state import State
from lbl._text.options import CorpusOptions


class Fresh:
    def __init__(self, request: Request, given: GivenCounts | None) -> None:
        self._request, self._given = request, given
        self.text, self.settings = request.text.settled(), request.settings
        if request.freeze and request.init_vectors is None:
            raise UsageError(
                "freeze keeps the words of continue_from or init_vectors; give one of them"
            )
        self._vectors = None if request.init_vectors is None else GivenVectors(request.init_vectors)
        if self._vectors:
            self.settings = self._vectors.fit(request.settings, "dim" in request.named)

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        given = None if self._given is None else self._given.vocabulary(options.rules)
        settings = self._settings_for(options)
        return VocabularyRule(settings.min_count, settings.max_vocab, given)

    def _settings_for(self, options: CorpusOptions) -> Settings:
        return for_items(self.settings, self._request.named) if options.has_items else self.settings

    def starting_state(self, corpus: Summary, threads: int) -> tuple[State, RunInfo]:
        corpus.check_learnable(self.settings.kind)
        if lacking := corpus.words_not_seen:
            warn(
                f"the text lacks {len(lacking):,} of the {len(corpus.vocabulary):,} words of the "
                f"given vocabulary, such as {quoted(lacking[0])}; nothing is learned about them, "
                "and they get zeros"
            )
        counts = corpus.vocabulary.counts
        ids, id_roots = placed_after(corpus.document_ids, DocumentIds(), ())
        settings, recipe = tune(self._settings_for(corpus.options), counts, threads, corpus.repeats)
        like_walks = share_like_walks(counts, corpus.rare_tokens.counts)
        recipe = dataclasses.replace(recipe, neighbour_share=like_walks)
        if self._vectors and settings.prior == "noise":  # they were not made for varied weights
            recipe = dataclasses.replace(
                recipe, position_spread=Recipe.position_spread, position_contrast=0
            )
        parameters = Parameters.untrained(settings, recipe, counts, len(ids))
        parameters.clear_vectors(~corpus.is_taught)
        words = corpus.vocabulary, corpus.rare_tokens
        state = State(settings, recipe, corpus.options.rules, *words, ids, parameters, corpus.tally)
        state = dataclasses.replace(state, id_roots=id_roots)
        info = RunInfo(
            asked=asked_of(self._request.settings, corpus.options),
            given_vocabulary=self._given is not None,
            corpus=corpus.fingerprint,
        )
        return self._vectors.put_into(state, self._request.freeze) if self._vectors else state, info
