"""The schedule: epochs of shuffled chunks at a falling rate, worked off by Hogwild threads."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lbl._errors import file_errors
from lbl._options import Record
from lbl._reading.cache import TokenStream
from lbl._threads import run_threads
from lbl._training._worker import Worker
from lbl._training.parameters import Parameters
from lbl._training.plan import Plan

_STOP = 1  # the queue holds the next chunk's number, and this flag
LOSS, WEIGHT, READ, TRAINED = range(4)  # places in the totals


@dataclass(frozen=True)
class Report(Record):
    """One epoch's figures."""

    epoch: int  # from 1
    loss: float  # the mean NCE loss for a predicted word
    validation_loss: float | None
    lr: float  # at the epoch's end
    words: int  # in the vocabulary
    trained_words: int  # those of them that subsampling kept
    seconds: float

    @property
    def words_per_second(self) -> float:
        return self.words / self.seconds


class Run:
    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        tokens: TokenStream,
        threads: int,
    ) -> None:
        self.plan = plan
        self.epoch = 0
        self._seconds = 0.0
        # Threads learn from each other between chunks, so each must get several.
        self.threads = threads = max(1, min(threads, self.plan.n_chunks // 16))
        self._totals = np.zeros((threads, 16))  # no two threads write one cache line
        self._workers = [Worker(plan, parameters, tokens, row) for row in self._totals]

    def total(self, which: int) -> float:
        """Of this epoch so far."""
        return float(self._totals[:, which].sum())

    @property
    def words(self) -> int:
        return int(self.total(READ))

    @property
    def loss(self) -> float:
        return self.total(LOSS) / (self.total(WEIGHT) or 1)

    def train_epoch(self, watch: Callable[[], None]) -> None:
        """`watch` is called now and then on this thread, and may raise to stop the others."""
        queue = np.zeros(2, np.int64)
        began = time.perf_counter()
        with file_errors("cannot read the token cache"):
            run_threads(
                lambda number: self._workers[number].run(queue, self.epoch, self.plan.n_chunks),
                self.threads,
                cancel=lambda: queue.put(_STOP, 1),
                tick=watch,
            )
        self._seconds = time.perf_counter() - began

    def end_epoch(self) -> Report:
        report = Report(
            epoch=self.epoch + 1,
            loss=self.loss,
            validation_loss=None,
            lr=self.plan.rates.context
            * (1 - (self.epoch + 1 - 0.5 / self.plan.n_chunks) / self.plan.epochs),
            words=self.words,
            trained_words=int(self.total(TRAINED)),
            seconds=self._seconds,
        )
        self.epoch += 1
        self._totals[:] = 0
        return report
