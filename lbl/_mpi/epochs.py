"""An epoch in rounds. In each, every rank trains on a like part of its share, then all merge."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections.abc import Callable

import numpy as np

from lbl._corpus.stream import TokenStream
from lbl._engine._worker import Total, rate_share
from lbl._engine.epochs import Cursor, EpochLoop, Report
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._mpi import schedule
from lbl._mpi.merging import Merger
from lbl._mpi.wire import Wire

logger = logging.getLogger("lbl")


class SharedLoop(EpochLoop):
    """Its totals are those of all ranks, and its cursor counts rounds. Whenever `advance`
    returns, all ranks have the same words."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        tokens: TokenStream,
        at: Cursor,
        most_words: int,
        wire: Wire,
    ) -> None:
        threads = tokens.threads
        super().__init__(plan, parameters, tokens, threads, Cursor(at.epoch, seconds=at.seconds))
        self._wire, self._merger = wire, Merger(plan, parameters, threads, wire)
        self._rounds = schedule.rounds_in_epoch(most_words, plan.epochs)
        self._round = at.chunk * self._rounds // at.n_chunks
        self._chunk = self._first_chunk(self._round)
        self._all_totals = np.array(at.totals, float)
        self._trained = self._working = self._running = 0.0  # in this process: words, and seconds

    def _first_chunk(self, round: int) -> int:
        return round * self.plan.n_chunks // self._rounds

    def total(self, which: Total) -> float:
        return float(self._all_totals[which])

    @property
    def cursor(self) -> Cursor:
        return dataclasses.replace(super().cursor, chunk=self._round, n_chunks=self._rounds)

    def advance(self, should_pause: Callable[[], object] = lambda: False) -> bool:
        began, n_words = time.perf_counter(), len(self.parameters.context)
        if self._round == 0:
            self._decay()
        self._merger.begin()
        pause = False
        while not pause and self._round < self._rounds:
            self._round += 1
            self._working -= time.perf_counter()
            self._work_until(self._first_chunk(self._round), self._wire.listen)
            self._working += time.perf_counter()
            own = self._totals[:, : len(Total)].sum(0)
            news = self._wire.add_up(np.array([*own, bool(should_pause())]))
            self._totals[:] = 0
            self._all_totals += news[:-1]
            self._trained += news[Total.TRAINED]
            pause = bool(news[-1])
            rate = rate_share(self.epoch, (self._round - 0.5) / self._rounds, self.plan.epochs)
            merged = n_words if pause else schedule.words_merged(self._round, n_words)
            self._merger.merge(merged, rate)
        self._seconds += (seconds := time.perf_counter() - began)
        self._running += seconds
        return self._round == self._rounds

    def end_epoch(self) -> Report:
        report = super().end_epoch()
        self._all_totals[:] = self._round = 0
        if self.epoch == self.plan.epochs:
            sent = self._wire.size * schedule.bytes_sent(self._merger.added_up, self._wire.size)
            logger.info(
                f"the ranks sent {sent / max(self._trained, 1):,.1f} bytes for each trained word; "
                f"rank 0 merged or waited for {1 - self._working / self._running:.0%} of the time"
            )
        return report
