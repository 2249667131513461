"""Takes a run from its start to its end: epochs, reports, callbacks and checkpoints."""

from __future__ import annotations

import dataclasses
import logging
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from lbl._checkpoint import Checkpoint
from lbl._errors import FileError
from lbl._model import Model
from lbl._progress import Progress
from lbl._signals import HeldSignals
from lbl._starting.start import Start
from lbl._team import Team
from lbl._training.health import DivergenceError, Health
from lbl._training.plan import Plan
from lbl._training.run import Report
from lbl._training.validation import Validation

Callback = Callable[[Model, Report], object]
logger = logging.getLogger("lbl")


class Fitting:
    def __init__(
        self,
        start: Start,
        threads: int,
        callbacks: Sequence[Callback],
        validation: Validation | None,
        checkpoint: Checkpoint | None,
        team: Team,
    ) -> None:
        self._state, self._tokens, self._course = state, tokens, course = start
        self._threads, self._callbacks, self._team = threads, callbacks, team
        self._validation, self._checkpoint = validation, checkpoint
        self.model = Model(state)
        counts = state.vocabulary.counts
        plan = Plan(state.settings, state.recipe, counts, len(tokens))
        plan.first_document = course.first_document
        self._run = team.run(start, plan, threads)
        self._health = Health(state.settings, counts, course.continued)
        # Old words that the new text lacks still serve as noise, but nothing would pull them back.
        self._absent = tokens.absent_words(len(counts), threads) if course.continued else None

    def fit(self, show_progress: bool | None) -> None:
        settings, run, n_words = self._state.settings, self._run, self._tokens.n_words
        logger.info(
            f"training {settings.model} on {n_words:,} words, {len(self.model):,} of them "
            f"distinct; dim {settings.dim}, {settings.optimizer} at lr {settings.lr:g}, sample "
            f"{settings.sample:g}, {run.threads} thread(s)"
        )
        if done := self._words_done():
            logger.info("resuming at %s", self._where())
        if self._checkpoint:
            self._checkpoint.restart_timer()
        try:
            with (
                HeldSignals(self._checkpoint is not None) as self._signals,
                Progress(show_progress, "training", settings.epochs * n_words, done) as self._bar,
            ):
                while not self._advance():
                    if self._team.most(self._should_save()):
                        self._signals.adopt(self._team.most(self._signals.pending or 0))
                        self._save()
                        self._signals.release()
                self._save(finished=True)
        except DivergenceError as error:
            if not (self._checkpoint and self._checkpoint.is_ours):
                raise
            kept = f"{self._checkpoint.name} holds the last good state, and opens as a model"
            raise DivergenceError(f"{error}; {kept}") from None
        if not self._health.has_learned(self._state.history[-1].loss):
            logger.info("the loss has hardly fallen; these vectors need more text or more epochs")

    def _words_done(self) -> int:
        return self._run.epoch * self._tokens.n_words + self._run.words

    def _where(self) -> str:
        share = self._run.words / self._tokens.n_words
        return f"{share:.0%} of epoch {self._run.epoch + 1}/{self._state.settings.epochs}"

    def _should_save(self) -> bool:
        return bool(self._checkpoint and (self._signals.pending or self._checkpoint.is_due))

    def _watch(self, epoch_ended: bool = False) -> bool:
        run = self._run
        self._health.check_loss(run, epoch_ended)
        title = f"epoch {run.epoch + 1}/{self._state.settings.epochs}"
        self._bar.update(self._words_done(), title, run.loss, epoch_ended)
        return self._should_save()

    def _advance(self) -> bool:
        """Train until the next pause or the epoch's end. Returns whether the run is over."""
        state = self._state
        with state.parameters.holding_still(self._absent, self._run.plan.adagrad):
            epoch_ended = self._run.advance(self._watch)
        self._watch(epoch_ended)
        self._health.check_parameters(self._run.parameters, self._threads)
        if not epoch_ended:
            return False
        report = self._run.end_epoch()
        state.history.append(self._team.leaders(lambda: self._completed(report)))
        self.model._forget_derived()
        is_last = self._run.epoch == state.settings.epochs
        return self._call_back(is_last) or is_last

    def _completed(self, report: Report) -> Report:
        report = dataclasses.replace(report, epoch=len(self._state.history) + 1)
        if not self._validation:
            return report
        loss = self._validation.loss(self._state.parameters, self._threads)
        shown = "none, as subsampling left no word" if loss is None else f"{loss:.4f}"
        logger.info(f"epoch {self._run.epoch}: loss {report.loss:.4f}, validation loss {shown}")
        return dataclasses.replace(report, validation_loss=loss)

    def _call_back(self, is_last: bool) -> bool:
        """Returns whether a callback stops the run."""
        self._team.before_callbacks(bool(self._callbacks))
        failure, answers = None, []
        try:
            answers = [callback(self.model, self.model.history[-1]) for callback in self._callbacks]
        except Exception as error:
            failure = error
        if self._team.most(failure is not None):
            self._save(finished=is_last)
        if failure:
            raise failure
        return bool(self._team.most(any(said is True or said is np.True_ for said in answers)))

    def _write(self, checkpoint: Checkpoint, finished: bool) -> str:
        """Returns what kept it from being written, if anything."""
        if not self._health.is_worth_keeping:
            return "the loss is too high to be trusted"
        course = dataclasses.replace(self._course, place=self._run.place, finished=finished)
        try:
            checkpoint.save(self._state, course)
        except FileError as error:
            return str(error)
        return ""

    def _save(self, finished: bool = False) -> None:
        """A checkpoint that cannot be written does not end the run, which may still be exported."""
        if not (checkpoint := self._checkpoint):
            return
        self._team.collect()
        problem = self._team.leaders(lambda: self._write(checkpoint, finished))
        checkpoint.is_ours |= not problem
        checkpoint.restart_timer()
        if problem:
            kept = "; the one before it is kept" if checkpoint.is_ours else ""
            if self._team.leads:
                message = f"no checkpoint was saved: {problem}{kept}"
                warnings.warn(message, RuntimeWarning, stacklevel=5)
        elif finished:
            self.model._checkpoint = checkpoint.name
        elif self._signals.pending:
            logger.info(f"saved {checkpoint.name} at {self._where()}; resume (--resume) goes on")
