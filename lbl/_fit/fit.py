"""Takes a run from its start to its end: epochs, reports, callbacks and checkpoints."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from lbl._base.errors import FileError, warn
from lbl._base.progress import Progress
from lbl._base.signals import HeldSignals
from lbl._corpus.stream import TokenStream
from lbl._engine.epochs import Report
from lbl._engine.health import DivergenceError, Health
from lbl._engine.validation import Validation
from lbl._fit import last_steps
from lbl._fit.checkpoint import Checkpoint
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.team import Team
from lbl._fit.text_shard import TextShard
from lbl._model.model import Model

logger = logging.getLogger("lbl")


class Fit:
    """Trains `run` on `tokens`, in step with the rest of the team."""

    def __init__(
        self,
        request: Request,
        run: Run,
        tokens: TokenStream,
        validation: Validation | None,
        team: Team,
    ) -> None:
        self._request = request
        self._run = run
        self._validation = validation
        self._team = team
        self._checkpoint = request.checkpoint
        self._loop = team.epoch_loop(run, tokens)
        self._epochs = run.settings.epochs
        self._words_in_epoch = run.corpus.tally.words_kept
        self._health = Health(run.settings, run.corpus.vocabulary.counts, run.info.continued)
        self._signals = HeldSignals(self._checkpoint is not None)

    def to_the_end(self) -> None:
        """Trains all epochs, or until a callback stops the run, and takes the last steps."""
        self._log_start()
        if self._checkpoint:
            self._checkpoint.restart_timer()
        total = self._epochs * self._words_in_epoch
        try:
            with (
                self._signals,
                Progress(
                    self._request.progress, "training", total, self._words_done(), " of the run"
                ) as bar,
            ):
                self._train(bar)
        except DivergenceError as error:
            if not (self._checkpoint and self._checkpoint.is_ours):
                raise
            kept = f"{self._checkpoint.name} holds the last good state, and opens as a model"
            raise DivergenceError(f"{error}; {kept}") from None
        if not self._health.has_learned(self._run.history[-1].loss):
            logger.info("the loss has hardly fallen; these vectors need more text or more epochs")

    def _train(self, bar: Progress) -> None:
        resumes_at_end = self._loop.epoch == self._epochs
        is_stopped = self._train_epochs(bar)
        is_saved = resumes_at_end or self._save()  # the last steps need the most memory
        self._take_last_steps(is_saved)
        if not is_stopped:
            self._report_epoch(is_last=True)
        self._save(finished=True)

    def _train_epochs(self, bar: Progress) -> bool:
        """Returns whether a callback has stopped the run. The last epoch is not reported here,
        since its callbacks are to see the finished model."""
        while self._loop.epoch < self._epochs:
            if self._train_until_pause(bar):
                self._record_epoch()
                if self._loop.epoch == self._epochs:
                    break
                if self._report_epoch(is_last=False):
                    return True
            self._save_if_wanted()
        return False

    # Epochs.

    def _log_start(self) -> None:
        settings = self._run.settings
        logger.info(
            f"training {settings.model} on {self._words_in_epoch:,} words, "
            f"{len(self._run.corpus.vocabulary):,} of them distinct; dim {settings.dim}, "
            f"{settings.optimizer} at lr {settings.lr:g}, sample {settings.sample:g}, "
            f"{self._loop.threads} thread(s)"
        )
        frozen = self._run.inheritance.frozen
        if (
            frozen is not None
            and frozen.any(axis=0).all()
            and not settings.architecture.has_documents
        ):
            logger.warning("every word is frozen, so the vectors will be as they were")
        if self._words_done():
            logger.info("resuming at %s", self._where())

    def _words_done(self) -> int:
        return self._loop.epoch * self._words_in_epoch + self._loop.words

    def _where(self) -> str:
        if self._loop.epoch == self._epochs:
            return "the end of the last epoch"
        share = self._loop.words / self._words_in_epoch
        return f"{share:.0%} of epoch {self._loop.epoch + 1}/{self._epochs}"

    def _train_until_pause(self, bar: Progress) -> bool:
        """Trains until a checkpoint is wanted or the epoch ends. Returns whether it has ended."""
        loop = self._loop

        def watch(epoch_ended: bool = False) -> bool:
            self._health.check_loss(loop, epoch_ended)
            title = f"epoch {loop.epoch + 1}/{self._epochs}"
            bar.update(self._words_done(), title, loop.loss, epoch_ended)
            return self._wants_checkpoint()

        with self._run.parameters.holding_still(self._run.words_held_still()):
            epoch_ended = loop.advance(watch)
        watch(epoch_ended)
        self._health.check_parameters(loop.parameters, self._run.settings.threads)
        return epoch_ended

    def _record_epoch(self) -> None:
        """A continued model's epochs are numbered on from its earlier ones."""
        history = self._run.history
        history.append(dataclasses.replace(self._loop.end_epoch(), epoch=len(history) + 1))

    def _model(self) -> Model:
        return Model(self._run.to_model())

    def _take_last_steps(self, is_saved: bool) -> None:
        """If the run `is_saved`, a signal waits only for the step that is under way."""
        loop = self._loop
        text = TextShard(loop.tokens, loop.parameters.documents, self._team, self._request.progress)
        steps = last_steps.FOR_WORDS
        if not self._request.words_only:
            steps += last_steps.FOR_DOCUMENTS
        for step in steps:
            if is_saved:
                self._share_signal()
                self._signals.release()
            with self._request.step_guard(self._model):
                step(self._run, text)

    # Reports.

    def _validated(self, report: Report) -> Report:
        if not self._validation:
            return report
        loss = self._validation.loss(self._run.parameters, self._run.settings.threads)
        shown = "none, as subsampling left no word" if loss is None else f"{loss:.4f}"
        logger.info(f"epoch {self._loop.epoch}: loss {report.loss:.4f}, validation loss {shown}")
        return dataclasses.replace(report, validation_loss=loss)

    def _call_back(self) -> bool:
        """Returns whether one of this member's callbacks asks to stop."""
        if not self._request.callbacks:
            return False
        model = self._model()
        answers = [callback(model, self._run.history[-1]) for callback in self._request.callbacks]
        return any(answer is True or answer is np.True_ for answer in answers)

    def _report_epoch(self, is_last: bool) -> bool:
        """Validates, and calls the callbacks. Returns whether one of them stops the run. If one
        fails, the run is saved before its error is raised."""
        team = self._team
        history = self._run.history
        history[-1] = team.from_leader(lambda: self._validated(history[-1]))
        team.prepare_for_callbacks(bool(self._request.callbacks))
        failure = None
        stops = False
        try:
            stops = self._call_back()
        except Exception as error:
            failure = error
        if team.maximum(failure is not None):
            self._save(finished=is_last)
        if failure:
            raise failure
        return bool(team.maximum(stops))

    # Checkpoints.

    def _wants_checkpoint(self) -> bool:
        return bool(self._checkpoint and (self._signals.pending or self._checkpoint.is_due))

    def _save_if_wanted(self) -> None:
        """A signal that any member has held back takes effect on all, once the run is saved."""
        if self._team.maximum(self._wants_checkpoint()):
            self._share_signal()
            self._save()
            self._signals.release()

    def _share_signal(self) -> None:
        self._signals.adopt(self._team.maximum(self._signals.pending or 0))

    def _save(self, finished: bool = False) -> bool:
        """Returns whether a checkpoint was written."""
        checkpoint = self._checkpoint
        if not checkpoint:
            return False
        self._team.collect_documents()
        is_written = self._team.from_leader(lambda: self._write(checkpoint, finished))
        checkpoint.restart_timer()
        if is_written and finished:
            self._run.saved_in = checkpoint.name
        return is_written

    def _write(self, checkpoint: Checkpoint, finished: bool) -> bool:
        """Returns whether the file was written. The run goes on either way."""
        if not self._health.is_worth_keeping:
            _warn_of_no_checkpoint(checkpoint, "the loss is too high to be trusted")
            return False
        info = dataclasses.replace(self._run.info, place=self._loop.cursor, finished=finished)
        try:
            checkpoint.save(self._run.snapshot(), info)
        except FileError as error:
            _warn_of_no_checkpoint(checkpoint, str(error))
            return False
        if self._signals.pending and not finished:
            logger.info(f"saved {checkpoint.name} at {self._where()}; resume (--resume) goes on")
        return True


def _warn_of_no_checkpoint(checkpoint: Checkpoint, why: str) -> None:
    kept = "; the one before it is kept" if checkpoint.is_ours else ""
    warn(f"no checkpoint was saved: {why}{kept}", RuntimeWarning)
