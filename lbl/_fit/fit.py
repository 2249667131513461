"""Takes a run from its start to its end: epochs, reports, callbacks and checkpoints."""

from __future__ import annotations

import dataclasses
import logging
import warnings
from typing import NamedTuple

import numpy as np

from lbl._base.errors import FileError
from lbl._base.progress import Progress
from lbl._base.signals import HeldSignals
from lbl._engine.epochs import EpochLoop, Report
from lbl._engine.health import DivergenceError, Health
from lbl._engine.validation import Validation
from lbl._fit.checkpoint import Checkpoint, RunInfo
from lbl._fit.documents import learn_topics, refit_documents
from lbl._fit.ending import Ending
from lbl._fit.refine import refine
from lbl._fit.request import Request
from lbl._fit.team import Team
from lbl._model.model import Model
from lbl._model.state import State

logger = logging.getLogger("lbl")


class Result(NamedTuple):
    model: Model
    checkpoint: str | None  # a file that holds the finished run


def pull_back(state: State, _: Ending) -> State:
    """A continued model's old words."""
    if state.anchor:
        state.anchor.pull_back(state.parameters)
    return dataclasses.replace(state, anchor=None)


def fit_subwords(state: State, ending: Ending) -> State:
    return state.with_subwords(ending.tokens.threads, ending.progress)


LAST_STEPS = (pull_back, refine, fit_subwords, learn_topics, refit_documents)


class Fit:
    """A word that the text teaches nothing about still serves as noise. Nothing would pull it back
    from there, so it is held still."""

    def __init__(
        self,
        request: Request,
        state: State,
        info: RunInfo,
        loop: EpochLoop,
        validation: Validation | None,
        team: Team,
    ) -> None:
        self._team = team
        self._request, self._checkpoint = request, request.checkpoint
        self._state, self._info, self._loop = state, info, loop
        self._validation, self._held = validation, state.frozen
        if state.is_untaught is not None and state.is_untaught.any():
            held = np.tile(state.is_untaught, (len(state.parameters.word_matrices()), 1))
            self._held = held if state.frozen is None else held | state.frozen
        self._model, self._n_words = Model(state), state.tally.words_kept
        self._health = Health(state.settings, state.vocabulary.counts, info.continued)
        self._signals = HeldSignals(self._checkpoint is not None)

    def run(self) -> Result:
        settings, checkpoint = self._state.settings, self._checkpoint
        logger.info(
            f"training {settings.model} on {self._n_words:,} words, {len(self._model):,} of them "
            f"distinct; dim {settings.dim}, {settings.optimizer} at lr {settings.lr:g}, sample "
            f"{settings.sample:g}, {self._loop.threads} thread(s)"
        )
        frozen = self._state.frozen
        if frozen is not None and frozen.any(axis=0).all() and not settings.kind.has_documents:
            logger.warning("every word is frozen, so the vectors will be as they were")
        if done := self._words_done():
            logger.info("resuming at %s", self._where())
        if checkpoint:
            checkpoint.restart_timer()
        total = settings.epochs * self._n_words
        try:
            with (
                self._signals,
                Progress(self._request.progress, "training", total, done, " of the run") as bar,
            ):
                while not self._advance(bar):
                    if self._must_save():
                        self._save()
                        self._signals.release()
                is_saved = self._save(finished=True)
        except DivergenceError as error:
            if not (checkpoint and checkpoint.is_ours):
                raise
            kept = f"{checkpoint.name} holds the last good state, and opens as a model"
            raise DivergenceError(f"{error}; {kept}") from None
        if not self._health.has_learned(self._state.history[-1].loss):
            logger.info("the loss has hardly fallen; these vectors need more text or more epochs")
        return Result(self._model, checkpoint.name if checkpoint and is_saved else None)

    def _words_done(self) -> int:
        return self._loop.epoch * self._n_words + self._loop.words

    def _where(self) -> str:
        share, epochs = self._loop.words / self._n_words, self._state.settings.epochs
        if self._loop.epoch == epochs:
            return "the end of the last epoch"
        return f"{share:.0%} of epoch {self._loop.epoch + 1}/{epochs}"

    def _wants_pause(self) -> bool:
        return bool(self._checkpoint and (self._signals.pending or self._checkpoint.is_due))

    def _must_save(self) -> bool:
        if not self._team.maximum(self._wants_pause()):
            return False
        self._signals.adopt(self._team.maximum(self._signals.pending or 0))
        return True

    def _advance(self, bar: Progress) -> bool:
        """Train until the next pause or the epoch's end. Returns whether the run is over."""
        state, loop = self._state, self._loop

        def watch(epoch_ended: bool = False) -> bool:
            self._health.check_loss(loop, epoch_ended)
            title = f"epoch {loop.epoch + 1}/{state.settings.epochs}"
            bar.update(self._words_done(), title, loop.loss, epoch_ended)
            return self._wants_pause()

        if loop.epoch < state.settings.epochs:  # or else a resumed run has only its last steps left
            with state.parameters.holding_still(self._held):
                epoch_ended = loop.advance(watch)
            watch(epoch_ended)
            self._health.check_parameters(loop.parameters, state.settings.threads)
            if not epoch_ended:
                return False
            state.history.append(
                dataclasses.replace(loop.end_epoch(), epoch=len(state.history) + 1)
            )
            if loop.epoch == state.settings.epochs:
                self._save()  # the last steps need the most memory, and may fail
        if is_last := loop.epoch == state.settings.epochs:
            self._conclude()
        state.history[-1] = self._team.from_leader(lambda: self._validated(state.history[-1]))
        if (is_stopped := self._call_back(is_last)) and not is_last:
            self._conclude()
        return is_stopped or is_last

    def _conclude(self) -> None:
        request, tokens, documents = (
            self._request,
            self._loop.tokens,
            self._loop.parameters.documents,
        )
        ending = Ending(tokens, documents, self._team.add_up, request.progress, request.words_only)
        for step in LAST_STEPS:
            with request.keeping(self._model):
                self._state = step(self._state, ending)
            self._model = Model(self._state)

    def _validated(self, report: Report) -> Report:
        if not self._validation:
            return report
        loss = self._validation.loss(self._state.parameters, self._state.settings.threads)
        shown = "none, as subsampling left no word" if loss is None else f"{loss:.4f}"
        logger.info(f"epoch {self._loop.epoch}: loss {report.loss:.4f}, validation loss {shown}")
        return dataclasses.replace(report, validation_loss=loss)

    def _answers(self) -> tuple[Exception | None, bool]:
        """A callback's error, and whether one asks to stop."""
        try:
            report = self._state.history[-1]
            answers = [callback(self._model, report) for callback in self._request.callbacks]
        except Exception as error:
            return error, False
        return None, any(said is True or said is np.True_ for said in answers)

    def _call_back(self, is_last: bool) -> bool:
        """Returns whether a callback stops the run."""
        team = self._team
        team.prepare_for_callbacks(bool(self._request.callbacks))
        failure, stop = self._answers()
        if team.maximum(failure is not None):
            self._save(finished=is_last)
        if failure:
            raise failure
        return bool(team.maximum(stop))

    def _save(self, finished: bool = False) -> bool:
        if not (checkpoint := self._checkpoint):
            return False
        self._team.collect_documents()
        is_saved = self._team.from_leader(lambda: self._write(checkpoint, finished))
        checkpoint.restart_timer()
        return is_saved

    def _write(self, checkpoint: Checkpoint, finished: bool) -> bool:
        """A checkpoint that cannot be written does not end the run, which may still be exported."""
        problem = None if self._health.is_worth_keeping else "the loss is too high to be trusted"
        if not problem:
            info = dataclasses.replace(self._info, place=self._loop.cursor, finished=finished)
            try:
                checkpoint.save(self._state, info)
            except FileError as error:
                problem = str(error)
        if problem:
            kept = "; the one before it is kept" if checkpoint.is_ours else ""
            warnings.warn(f"no checkpoint was saved: {problem}{kept}", RuntimeWarning, stacklevel=8)
        elif self._signals.pending and not finished:
            logger.info(f"saved {checkpoint.name} at {self._where()}; resume (--resume) goes on")
        return not problem
