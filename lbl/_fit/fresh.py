"""Starts a new model, with random vectors or somebody else's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lbl._base.errors import UsageError, quoted, warn
from lbl._corpus.documents import DocumentIds
from lbl._corpus.file_ids import placed_after
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.parameters import Parameters
from lbl._engine.recipes import Recipe, for_items, share_like_walks, tune
from lbl._engine.settings import Settings, TunedSettings
from lbl._fit.given_vectors import GivenVectors
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.run_info import RunInfo, asked_of
from lbl._fit.survey import Survey
from lbl._text.options import CorpusOptions


def _warn_of_unseen_words(survey: Survey) -> None:
    unseen = np.flatnonzero(~survey.is_seen)
    if len(unseen):
        words = survey.summary.vocabulary.words
        warn(
            f"the text lacks {len(unseen):,} of the {len(words):,} words of the given vocabulary, "
            f"such as {quoted(words[unseen[0]])}; nothing is learned about them, and they get zeros"
        )


class Fresh:
    """A `StartingPoint`. `given_counts` is the user's own vocabulary, if there is one."""

    def __init__(self, request: Request, given_counts: GivenCounts | None) -> None:
        self._request = request
        self._given_counts = given_counts
        self._given_vectors = None
        self.text = request.text.settled()
        self.settings = request.settings
        if request.init_vectors is not None:
            self._given_vectors = GivenVectors(request.init_vectors)
            self.settings = self._given_vectors.with_their_dim(self.settings, request.named)
        elif request.freeze:
            raise UsageError(
                "freeze keeps the words of continue_from or init_vectors; give one of them"
            )
        if request.freeze and self.settings.subwords:
            raise UsageError(
                "subwords would change the words that freeze keeps; leave one out, or set "
                "subwords=False (--no-subwords)"
            )

    def _settings_for(self, options: CorpusOptions) -> Settings:
        return for_items(self.settings, self._request.named) if options.has_items else self.settings

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        given = self._given_counts.vocabulary(options.rules) if self._given_counts else None
        settings = self._settings_for(options)
        return VocabularyRule(settings.min_count, settings.max_vocab, given)

    def _tuned(self, survey: Survey, threads: int) -> tuple[TunedSettings, Recipe]:
        counts = survey.summary.vocabulary.counts
        asked = self._settings_for(survey.options)
        settings, recipe = tune(asked, counts, threads, survey.facts.repeats)
        like_walks = share_like_walks(counts, survey.summary.rare_tokens.counts)
        recipe = replace(recipe, neighbour_share=like_walks)
        if self._given_vectors and settings.prior == "noise":
            # Those vectors were not made for position weights that vary much.
            recipe = replace(recipe, position_spread=Recipe.position_spread, position_contrast=0)
        return settings, recipe

    def start(self, survey: Survey, threads: int) -> Run:
        survey.check_learnable(self.settings.architecture)
        _warn_of_unseen_words(survey)
        settings, recipe = self._tuned(survey, threads)
        summary = survey.summary
        ids, id_roots = placed_after(summary.document_ids, DocumentIds(), ())
        parameters = Parameters.untrained(settings, recipe, summary.vocabulary.counts, len(ids))
        parameters.clear_vectors(~survey.is_taught)
        run = Run(
            info=RunInfo(
                asked=asked_of(self._request.settings, survey.options),
                given_vocabulary=self._given_counts is not None,
                corpus=survey.fingerprint,
            ),
            settings=settings,
            recipe=recipe,
            corpus=replace(summary, document_ids=ids, id_roots=id_roots),
            is_untaught=~survey.is_taught,
            parameters=parameters,
        )
        if self._given_vectors:
            self._given_vectors.put_into(run, self._request.freeze)
        return run
