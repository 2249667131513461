"""An earlier model, grown by the words and documents of new text."""

from __future__ import annotations

import dataclasses
import functools
import logging
import math

import numpy as np

from lbl._base.arrays import Counts, Flags
from lbl._base.errors import UsageError, warn
from lbl._base.options import path
from lbl._base.threads import slices
from lbl._corpus.file_ids import placed_after
from lbl._corpus.vocabulary import VocabularyRule
from lbl._engine._kernels import OFFSET, PACE
from lbl._engine.parameters import Parameters, starting_offsets
from lbl._engine.recipes import share_for_repeats
from lbl._engine.settings import TunedSettings, check_settings, comparable
from lbl._fit.checkpoint import RunInfo, asked_of
from lbl._fit.documents import carried_topics
from lbl._fit.request import Request
from lbl._fit.summary import Summary
from lbl._model import model_file
from lbl._model.anchor import Anchor
from lbl._model.model import Model
from lbl._model.refined import Inherited
from lbl._model.state import State
from lbl._text.options import CorpusOptions

logger = logging.getLogger("lbl")
_FIXED = ("model", "dim", "window", "position_weights", "share_positions", "prior", "optimizer")
_NOT_INHERITED = ("epochs", "threads", "seed", "work_dir")
_ROWS_AT_ONCE = 1 << 14
_LEAST_SHARE_FOR_NEW_WORDS = 0.25


class Continued:
    def __init__(self, request: Request) -> None:
        settings, named, earlier = request.settings, request.named, request.continue_from
        self._request = request
        if isinstance(earlier, Model):
            self._old = old = earlier._state.without_run()
        else:
            self._old = old = model_file.load(path("continue_from", earlier), settings.work_dir)
        # Where a window's words are weighed by learned position weights, these only started them.
        is_learned = old.settings.position_weights and old.settings.kind.predicts_word
        for name in (*_FIXED, *["window_weights"] * is_learned):
            if name in named and comparable(settings)[name] != comparable(old.settings)[name]:
                raise UsageError(
                    f"{name} is {settings[name]!r}, but the model to continue has "
                    f"{old.settings[name]!r}; leave {name} out"
                )
        if request.freeze and settings.refine not in (None, old.settings.refine):
            raise UsageError(
                f"refine is {settings.refine}, but the model whose words are frozen has "
                f"{old.settings.refine}; leave refine out"
            )
        if "max_vocab" in named and (settings.max_vocab or 0) < len(old.vocabulary):
            warn(
                f"max_vocab is {settings.max_vocab:,}, but all {len(old.vocabulary):,} words "
                "of the "
                "model to continue stay"
            )
        own = {name: settings[name] for name in (*named, *_NOT_INHERITED)}
        self.settings = check_settings({**old.settings, **own})
        if request.freeze and self.settings.subwords not in (None, old.settings.subwords):
            raise UsageError(
                "other subwords would change the words that freeze keeps; leave one out"
            )
        self.text = request.text.for_model(old.rules).settled()

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        earlier = self._old.vocabulary, self._old.rare_tokens
        return VocabularyRule(
            self.settings.min_count, self.settings.max_vocab, None, earlier, self._request.freeze
        )

    @functools.cached_property
    def _has_learned(self) -> Flags:
        """An old word whose vector is zeros has nothing to keep."""
        return np.asarray(self._old.default_matrix()[:, : self._old.settings.dim].any(axis=1))

    def _carry_over(self, new: State) -> Counts:
        """Returns the old words' new places."""
        old, index = self._old, new.vocabulary.index
        before, after = old.parameters, new.parameters
        places = np.array([index[word] for word in old.vocabulary.words])
        # What a bias has learned beyond its word's frequency stays, while the frequency changes.
        offsets = after.target[places, OFFSET] + (
            before.target[:, OFFSET] - starting_offsets(old.settings, old.vocabulary.counts)
        )
        paces = after.context[:, PACE].copy()
        # New words have all to learn, so they make up for a lower rate.
        boost = 1 / max(new.recipe.lr_share, _LEAST_SHARE_FOR_NEW_WORDS)
        for matrix in after.word_matrices():
            matrix[:, PACE] *= boost if new.settings.optimizer == "sgd" else boost**-2
        for source, matrix in zip(before.word_matrices(), after.word_matrices(), strict=True):
            for at in range(0, len(places), _ROWS_AT_ONCE):
                matrix[places[at : at + _ROWS_AT_ONCE]] = source[at : at + _ROWS_AT_ONCE]
            if new.settings.optimizer == "sgd":
                matrix[places, PACE] = paces[places]
        after.target[places, OFFSET] = offsets
        after.documents[: len(before.documents)] = before.documents
        if new.settings.position_weights:
            after.positions[:] = before.positions
        return places

    def _inherited(self, new: State, places: Counts, is_taught: Flags) -> Inherited | None:
        """The old text is gone, so what it did in refining stands in for it."""
        old, counts = self._old, new.vocabulary.counts
        # Frozen words stay as they were given out, also where the subwords that made them so go.
        loses_subwords = self._request.freeze and old.subwords and not self.settings.subwords
        is_refined = (
            self.settings.refine and old.settings.refine and (old.refined or self._request.freeze)
        )
        if not (is_refined or loses_subwords):
            return None
        shares = np.ones(len(counts), np.float32)
        shares[places] = 1 - old.vocabulary.counts / counts[places]
        shares[places] *= is_taught[places] & (not self._request.freeze)
        shares[places[~self._has_learned]] = 1
        rows, dim = np.zeros((len(counts), old.settings.dim), np.float32), old.settings.dim
        given = old.unspelled_vectors()[old.settings.kind.default_vectors]
        given = old.default_vectors() if loses_subwords else given
        for some in slices(len(places), _ROWS_AT_ONCE):
            moves = shares[places[some], None] > 0
            rows[places[some]] = given[some] - moves * old.default_matrix()[some, :dim]
        return Inherited(
            shares, rows, old.refined.axis if old.refined else np.zeros(dim, np.float32)
        )

    def starting_state(self, corpus: Summary, threads: int) -> tuple[State, RunInfo]:
        if (request := self._request).freeze:
            self._old = self._old.with_subwords(threads)  # which a checkpoint may lack
        old = self._old
        corpus.check_learnable(self.settings.kind)
        new_words = corpus.tally.words_kept
        new_share = new_words / (new_words + int(old.vocabulary.counts.sum()))
        # At the full rate, a little text would shake loose more than it can put back.
        share = min(1, math.sqrt(2 * new_share))
        # Frozen words have nothing to lose.
        share = min(
            1 if request.freeze else share, share_for_repeats(self.settings, corpus.repeats)
        )
        if lr := request.settings.lr:
            share = 1
        lr = lr or share * old.settings.lr / old.recipe.lr_share
        settings = TunedSettings(**{**self.settings, "threads": threads, "lr": lr})
        ids, id_roots = placed_after(corpus.document_ids, old.document_ids, old.id_roots)
        ids.refuse_numbers_in_use()
        # Decay would wear away the old knowledge.
        recipe = dataclasses.replace(old.recipe, decay=1, lr_share=share)
        parameters = Parameters.untrained(settings, recipe, corpus.vocabulary.counts, len(ids))
        parameters.clear_vectors(~corpus.is_taught)  # the old words' come back below
        rules = self.text.options.rules  # the old ones, with any outside tokenizer handed back
        words, history = (corpus.vocabulary, corpus.rare_tokens), list(old.history)
        state = State(settings, recipe, rules, *words, ids, parameters, corpus.tally, history)
        state = dataclasses.replace(state, id_roots=id_roots)
        places = self._carry_over(state)
        state = dataclasses.replace(
            state, topics=carried_topics(old, places, len(state.vocabulary))
        )
        inherited = self._inherited(state, places, corpus.is_taught)
        has_rarity_axis = old.has_rarity_axis and inherited is not None
        state = dataclasses.replace(state, inherited=inherited, has_rarity_axis=has_rarity_axis)
        if request.freeze:
            frozen = np.zeros((len(parameters.word_matrices()), len(state.vocabulary)), bool)
            frozen[:, places] = self._has_learned
            subwords = (
                old.subwords.grown(state.vocabulary.words)
                if old.subwords and settings.subwords
                else None
            )
            state = dataclasses.replace(state, frozen=frozen, subwords=subwords)
        elif not request.settings.lr:
            # A word goes back by the share of its occurrences that are old. Where little is new,
            # the low rate has kept it near already.
            most = min(new_share, 0.5)
            pulls = np.minimum(old.vocabulary.counts / state.vocabulary.counts[places], most)
            anchor = Anchor.of(parameters, places, pulls.astype(np.float32))
            state = dataclasses.replace(state, anchor=anchor)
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
