"""The schedule: epochs of shuffled chunks at a falling rate, worked off by Hogwild threads."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Counts, Doubles
from lbl._base.errors import file_errors
from lbl._base.options import Record
from lbl._base.threads import run_threads
from lbl._corpus.stream import TokenStream
from lbl._engine._worker import Queue, Total, Worker, rate_share
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan

_TOTALS_ROW = 16  # doubles, which fill two cache lines
_LEAST_CHUNKS_PER_THREAD = 16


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


@dataclass(frozen=True)
class Cursor(Record):
    """How far a run has come. All chunks before `chunk` are done, and none after it is begun."""

    epoch: int = 0
    chunk: int = 0
    n_chunks: int = 1
    totals: tuple[float, ...] = (0,) * len(Total)  # of this epoch so far
    seconds: float = 0


def work_off(
    work: Callable[[int, Counts], None],
    threads: int,
    first: int = 0,
    should_pause: Callable[[], object] = lambda: False,
) -> int:
    """Runs `work(thread, queue)` on each thread, and returns the first number that none claimed.
    `should_pause` is asked now and then on this thread, and may also raise."""
    queue = np.zeros(len(Queue), np.int64)
    queue[Queue.NEXT] = first

    def stop() -> None:
        queue[Queue.STOP] = 1

    def tick() -> None:
        if should_pause():
            stop()

    with file_errors("cannot read the token cache"):
        run_threads(lambda thread: work(thread, queue), threads, cancel=stop, tick=tick)
    return int(queue[Queue.NEXT])


def new_totals(threads: int) -> Doubles:
    """Returns a row for each worker's totals, so long that no two write one cache line."""
    return np.zeros((threads, _TOTALS_ROW))


def usable_threads(plan: Plan, threads: int) -> int:
    """Returns how many of the threads the plan can use. A chunk has one rate, and holds its
    documents apart, so each thread must get several chunks."""
    return max(1, min(threads, plan.n_chunks // _LEAST_CHUNKS_PER_THREAD))


class EpochLoop:
    """A worker for each thread, and how far they have come together."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        tokens: TokenStream,
        threads: int,
        cursor: Cursor = Cursor(),
    ) -> None:
        self.plan = plan
        self.parameters = parameters
        self.tokens = tokens
        self.epoch = cursor.epoch
        self._seconds = cursor.seconds
        self._chunk = cursor.chunk * plan.n_chunks // cursor.n_chunks
        self.threads = usable_threads(plan, threads)
        self._totals = new_totals(self.threads)
        self._totals[0, : len(cursor.totals)] = cursor.totals
        self._workers = [Worker(plan, parameters, tokens, row) for row in self._totals]

    def total(self, which: Total) -> float:
        """Returns one of the totals of this epoch so far, over all workers."""
        return float(self._totals[:, which].sum())

    @property
    def words(self) -> int:
        """The words that this epoch has read so far."""
        return int(self.total(Total.READ))

    @property
    def loss(self) -> float:
        """The mean loss of this epoch so far."""
        return self.total(Total.LOSS) / (self.total(Total.WEIGHT) or 1)

    @property
    def cursor(self) -> Cursor:
        """The place from which a new loop would carry on."""
        totals = tuple(map(self.total, Total))
        return Cursor(self.epoch, self._chunk, self.plan.n_chunks, totals, self._seconds)

    def advance(self, should_pause: Callable[[], object] = lambda: False) -> bool:
        """Trains until the epoch ends or `should_pause` says so. Returns whether it has ended."""
        began = time.perf_counter()
        if self._chunk == 0:
            self._decay()
        self._work_until(self.plan.n_chunks, should_pause)
        self._seconds += time.perf_counter() - began
        return self._chunk == self.plan.n_chunks

    def _decay(self) -> None:
        if self.epoch and self.plan.decay != 1:
            rate = rate_share(self.epoch, 0, self.plan.epochs)
            self.parameters.shrink_words(self.plan.decay ** (2 * rate), self.threads)

    def _work_until(self, end: int, should_pause: Callable[[], object]) -> None:
        """Takes at least one chunk, so that an epoch's decay is never done twice."""
        first = self._chunk
        while self._chunk == first < end:
            reached = work_off(
                lambda thread, queue: self._workers[thread].run(queue, self.epoch, end),
                self.threads,
                first,
                should_pause,
            )
            self._chunk = min(reached, end)

    def end_epoch(self) -> Report:
        """Returns the figures of the epoch that has ended, and moves on to the next."""
        middle_of_last_chunk = 1 - 0.5 / self.cursor.n_chunks
        last_share = rate_share(self.epoch, middle_of_last_chunk, self.plan.epochs)
        report = Report(
            epoch=self.epoch + 1,
            loss=self.loss,
            validation_loss=None,
            lr=self.plan.rates.context * last_share,
            words=self.words,
            trained_words=int(self.total(Total.TRAINED)),
            seconds=self._seconds,
        )
        self.epoch += 1
        self._totals[:] = 0
        self._seconds = 0
        self._chunk = 0
        return report
