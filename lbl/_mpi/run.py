"""An epoch in rounds. In each, every rank trains on a like part of its share, and then all merge."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Callable

import numpy as np

from lbl._mpi.merging import Merger
from lbl._mpi.reading import Share
from lbl._mpi.wire import Wire
from lbl._training.parameters import Parameters
from lbl._training.plan import Plan
from lbl._training.run import Place, Report, Run

K = lambda n, d: float(os.environ.get("K_" + n, d))
_LEVELS = int(K("L", 4))  # all words are merged every 2^_LEVELS rounds, half of them twice as often, and so on
_CYCLES = int(K("C", 4))  # such full merges in an epoch, at least
_LONGEST_ROUND = 1 << 26  # words of one rank; a checkpoint waits for a round's end
_ALWAYS_MERGED = 1024  # words


def rounds_in_epoch(most_words: int) -> int:
    return max(_CYCLES, -(-most_words // (_LONGEST_ROUND << _LEVELS))) << _LEVELS


def words_merged(rounds_done: int, n_words: int) -> int:
    """So many of the most frequent. They change fastest, so their copies drift apart soonest."""
    level = min((rounds_done & -rounds_done).bit_length() - 1, _LEVELS)
    return min(n_words, max(int(n_words / K("B", 2) ** (_LEVELS - level)), _ALWAYS_MERGED))


class SharedRun(Run):
    """Its totals are those of all ranks, and its place is counted in rounds. Whenever `advance`
    returns, all ranks have the same words."""

    def __init__(
        self, plan: Plan, parameters: Parameters, tokens: Share, threads: int, at: Place, wire: Wire
    ) -> None:
        super().__init__(plan, parameters, tokens, threads, Place(at.epoch, seconds=at.seconds))
        self._wire, self._merger = wire, Merger(plan, parameters, threads, wire)
        self._rounds = rounds_in_epoch(tokens.most_words)
        self._round = at.chunk * self._rounds // at.n_chunks
        self._chunk = self._first_chunk(self._round)
        self._all_totals = np.array(at.totals, float)

    def _first_chunk(self, round: int) -> int:
        return round * self.plan.n_chunks // self._rounds

    def total(self, which: int) -> float:
        return float(self._all_totals[which])

    @property
    def place(self) -> Place:
        return dataclasses.replace(super().place, chunk=self._round, n_chunks=self._rounds)

    def advance(self, should_pause: Callable[[], object] = lambda: False) -> bool:
        began, n_words = time.perf_counter(), len(self.parameters.context)
        if self._round == 0:
            self._decay()
        self._merger.begin()
        pause = False
        while not pause and self._round < self._rounds:
            self._round += 1
            self._work_until(self._first_chunk(self._round), self._wire.listen)
            news = self._wire.add_up(np.array([*self._totals[:, :4].sum(0), bool(should_pause())]))
            self._totals[:] = 0
            self._all_totals += news[:4]
            pause = bool(news[4])
            rate = 1 - (self.epoch + (self._round - 0.5) / self._rounds) / self.plan.epochs
            self._merger.merge(n_words if pause else words_merged(self._round, n_words), rate)
        self._seconds += time.perf_counter() - began
        return self._round == self._rounds

    def end_epoch(self) -> Report:
        report = super().end_epoch()
        self._all_totals[:] = self._round = 0
        return report
