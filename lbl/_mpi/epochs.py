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
    """One rank's epoch loop. Its totals are those of all ranks, and its cursor counts rounds.
    Whenever `advance` returns, all ranks have the same word vectors."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        tokens: TokenStream,
        at: Cursor,
        most_words: int,
        wire: Wire,
    ) -> None:
        """Training goes on from the place `at`. `most_words` is the size of the largest share."""
        threads = tokens.threads
        super().__init__(plan, parameters, tokens, threads, Cursor(at.epoch, seconds=at.seconds))
        self._wire = wire
        self._merger = Merger(plan, parameters, threads, wire)
        self._rounds = schedule.rounds_in_epoch(most_words, plan.epochs)
        self._round = at.chunk * self._rounds // at.n_chunks
        self._chunk = self._first_chunk(self._round)
        self._all_totals = np.array(at.totals, float)
        # These count from the start of this process, for the log.
        self._words_trained = 0.0  # by all ranks
        self._seconds_working = 0.0
        self._seconds_running = 0.0  # with merging and waiting

    def _first_chunk(self, round: int) -> int:
        return round * self.plan.n_chunks // self._rounds

    def total(self, which: Total) -> float:
        """Returns one of this epoch's totals, over all ranks."""
        return float(self._all_totals[which])

    @property
    def cursor(self) -> Cursor:
        return dataclasses.replace(super().cursor, chunk=self._round, n_chunks=self._rounds)

    def advance(self, should_pause: Callable[[], object] = lambda: False) -> bool:
        """Trains until the epoch ends, or `should_pause` says so on any rank. Returns whether the
        epoch has ended."""
        began = time.perf_counter()
        if self._round == 0:
            self._decay()
        self._merger.begin()
        pauses = False
        while not pauses and self._round < self._rounds:
            self._train_round()
            pauses = self._add_up_totals(bool(should_pause()))
            self._merge(all_words=pauses)
        seconds = time.perf_counter() - began
        self._seconds += seconds
        self._seconds_running += seconds
        return self._round == self._rounds

    def _train_round(self) -> None:
        self._round += 1
        began = time.perf_counter()
        self._work_until(self._first_chunk(self._round), self._wire.listen)
        self._seconds_working += time.perf_counter() - began

    def _add_up_totals(self, wants_pause: bool) -> bool:
        """Moves the round's totals of all ranks into the epoch's. Returns whether any rank wants a
        pause; that vote travels with the totals, to save a transfer."""
        own = self._totals[:, : len(Total)].sum(axis=0)
        sums = self._wire.add_up(np.array([*own, wants_pause]))
        totals = sums[:-1]
        votes = sums[-1]
        self._totals[:] = 0
        self._all_totals += totals
        self._words_trained += totals[Total.TRAINED]
        return bool(votes)

    def _merge(self, all_words: bool) -> None:
        n_words = len(self.parameters.context)
        if not all_words:
            n_words = schedule.words_merged(self._round, n_words)
        middle_of_round = (self._round - 0.5) / self._rounds
        self._merger.merge(n_words, rate_share(self.epoch, middle_of_round, self.plan.epochs))

    def end_epoch(self) -> Report:
        """Returns the epoch's report for all ranks together, and moves on to the next epoch."""
        report = super().end_epoch()
        self._all_totals[:] = 0
        self._round = 0
        if self.epoch == self.plan.epochs:
            self._log_costs()
        return report

    def _log_costs(self) -> None:
        sent = self._wire.size * schedule.bytes_sent(self._merger.added_up, self._wire.size)
        sent_for_word = sent / max(self._words_trained, 1)
        idle_share = 1 - self._seconds_working / self._seconds_running
        logger.info(
            f"the ranks sent {sent_for_word:,.1f} bytes for each trained word; "
            f"rank 0 merged or waited for {idle_share:.0%} of the time"
        )
