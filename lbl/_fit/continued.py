"""Starts from an earlier model, which grows by the words and documents of new text."""

from __future__ import annotations

import logging
import math
from dataclasses import replace

from lbl._base.errors import UsageError, warn
from lbl._base.options import path
from lbl._corpus.file_ids import placed_after
from lbl._corpus.vocabulary import VocabularyRule
from lbl._engine.parameters import Parameters
from lbl._engine.recipes import Recipe, share_for_repeats
from lbl._engine.settings import TunedSettings, check_settings, comparable
from lbl._fit.carrying_over import CarryOver
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.run_info import RunInfo, asked_of
from lbl._fit.survey import Survey
from lbl._model.model import Model
from lbl._text.options import CorpusOptions
from lbl._trained import model_file
from lbl._trained.snapshot import Inheritance
from lbl._trained.trained_model import TrainedModel

logger = logging.getLogger("lbl")
_FIXED = ("model", "dim", "window", "position_weights", "share_positions", "prior", "optimizer")
_NOT_INHERITED = ("epochs", "threads", "seed", "work_dir")
# New text that is this share of all text, or more, gets the full rate. `benchmarks/continuing.py`
# chose it.
_SHARE_AT_FULL_RATE = 0.5


def _earlier_model(request: Request) -> TrainedModel:
    if isinstance(request.continue_from, Model):
        return request.continue_from._trained
    name = path("continue_from", request.continue_from)
    return model_file.load(name, request.settings.work_dir).as_model()


def _check_against(old: TrainedModel, request: Request) -> None:
    """Refuses the settings that cannot change in a model that exists."""
    settings = request.settings
    fixed = list(_FIXED)
    if old.settings.position_weights and old.settings.architecture.predicts_word:
        fixed.append("window_weights")  # they only started the position weights
    for name in fixed:
        if name in request.named and comparable(settings)[name] != comparable(old.settings)[name]:
            raise UsageError(
                f"{name} is {settings[name]!r}, but the model to continue has "
                f"{old.settings[name]!r}; leave {name} out"
            )
    if request.freeze and settings.refine not in (None, old.settings.refine):
        raise UsageError(
            f"refine is {settings.refine}, but the model whose words are frozen has "
            f"{old.settings.refine}; leave refine out"
        )
    if request.freeze and settings.subwords not in (None, old.settings.subwords):
        raise UsageError("other subwords would change the words that freeze keeps; leave one out")
    n_words = len(old.corpus.vocabulary)
    if settings.max_vocab and settings.max_vocab < n_words:
        warn(
            f"max_vocab is {settings.max_vocab:,}, but all {n_words:,} words of the model to "
            "continue stay"
        )


class Continued:
    """A `StartingPoint`. The settings that the request does not name are the earlier model's."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._old = _earlier_model(request)
        _check_against(self._old, request)
        own = {name: request.settings[name] for name in (*request.named, *_NOT_INHERITED)}
        self.settings = check_settings({**self._old.settings, **own})
        self.text = request.text.for_model(self._old.corpus.rules).settled()

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        return VocabularyRule(
            self.settings.min_count,
            self.settings.max_vocab,
            earlier=(self._old.corpus.vocabulary, self._old.corpus.rare_tokens),
            keeps_rows=self._request.freeze,
        )

    def _new_share(self, survey: Survey) -> float:
        """Returns the new text's share of all the words that the model will have seen."""
        n_old = int(self._old.corpus.vocabulary.counts.sum())
        return survey.facts.words / (survey.facts.words + n_old)

    def _share_of_rate(self, survey: Survey) -> float:
        """At the full rate, a little text would shake loose more than it can put back."""
        if self._request.settings.lr:
            return 1
        most = share_for_repeats(self.settings, survey.facts.repeats)
        if self._request.freeze:  # frozen words have nothing to lose
            return most
        return min(most, math.sqrt(self._new_share(survey) / _SHARE_AT_FULL_RATE))

    def _tuned(self, survey: Survey, threads: int) -> tuple[TunedSettings, Recipe]:
        old = self._old
        share = self._share_of_rate(survey)
        lr = self._request.settings.lr or share * old.settings.lr / old.recipe.lr_share
        settings = TunedSettings(**{**self.settings, "threads": threads, "lr": lr})
        # Decay would wear away the old knowledge.
        return settings, replace(old.recipe, decay=1, lr_share=share)

    def _untrained_run(self, survey: Survey, threads: int) -> Run:
        """Returns a run with room for the old and the new words and documents."""
        old = self._old
        summary = survey.summary
        settings, recipe = self._tuned(survey, threads)
        old_ids = old.corpus.document_ids
        ids, id_roots = placed_after(summary.document_ids, old_ids, old.corpus.id_roots)
        ids.refuse_numbers_in_use()
        parameters = Parameters.untrained(settings, recipe, summary.vocabulary.counts, len(ids))
        parameters.clear_vectors(~survey.is_taught)
        rules = self.text.options.rules  # the old ones, with any external tokenizer handed back
        return Run(
            info=RunInfo(
                asked=asked_of(self._request.settings, self._request.text.settled().options),
                continued=True,
                first_epoch=len(old.history),
                first_document=len(old_ids),
                corpus=survey.fingerprint,
            ),
            settings=settings,
            recipe=recipe,
            corpus=replace(summary, rules=rules, document_ids=ids, id_roots=id_roots),
            is_untaught=~survey.is_taught,
            parameters=parameters,
            history=list(old.history),
        )

    def start(self, survey: Survey, threads: int) -> Run:
        survey.check_learnable(self.settings.architecture)
        freeze = self._request.freeze
        old = self._old.with_subwords() if freeze else self._old  # a checkpoint may lack them
        run = self._untrained_run(survey, threads)
        carry = CarryOver(old, run, freeze)
        carry.copy_parameters()
        run.topics = carry.topics()
        if freeze and old.subwords and run.settings.subwords:
            run.subwords = old.subwords.grown(run.corpus.vocabulary.words)
        # A user who sets the rate wants the new text to count in full.
        is_pulled_back = not freeze and not self._request.settings.lr
        run.inheritance = Inheritance(
            frozen=carry.frozen_words() if freeze else None,
            anchor=carry.anchor(self._new_share(survey)) if is_pulled_back else None,
            pending_refining=carry.refining(),
        )
        n_old = len(old.corpus.vocabulary)
        n_new = len(run.corpus.vocabulary) - n_old
        logger.info(f"continuing a model of {n_old:,} words, with {n_new:,} new ones")
        return run
