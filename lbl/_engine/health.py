"""Notices a run that diverges, which often stays finite."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import LBLError
from lbl._base.threads import map_on_threads
from lbl._engine import noise
from lbl._engine._kernels import OFFSET
from lbl._engine._worker import Total
from lbl._engine.epochs import EpochLoop
from lbl._engine.parameters import Parameters, blocks_of, starting_offsets
from lbl._engine.settings import TunedSettings

LARGEST = 1000  # healthy components stay within a few units
_STRETCH = 200_000  # predictions over which the recent loss is taken
# Limits of the loss, as multiples of an untrained model's.
_MOST_LOSS = 2
_MOST_LOSS_IF_LEARNED_ELSEWHERE = 10
_LEARNED_LOSS = 0.99
_ROOM_WITHIN_EPOCH = 10  # times the limit
_SUGGESTED_LR_DIVISOR = 4


class DivergenceError(LBLError, ValueError, ArithmeticError):
    """The loss or the vectors have grown beyond what a healthy run shows."""


def _untrained_loss(settings: TunedSettings, counts: Counts) -> float:
    """Returns the expected NCE loss of a prediction whose scores are all zero."""
    observed = noise.observed_distribution(counts, settings.sample)
    drawn = settings.noise * noise.noise_distribution(counts, settings.noise_power)
    logits = starting_offsets(settings, counts)
    of_observed = (observed * np.logaddexp(0, -logits)).sum()
    of_noise = (drawn * np.logaddexp(0, logits)).sum()
    return float(of_observed + of_noise)


class _Mark(NamedTuple):
    """An epoch's totals at the start of a stretch."""

    epoch: int
    loss: float = 0
    weight: float = 0


class Health:
    """Watches one run's loss and parameters. A model that has `learned_elsewhere` may begin by
    being confidently wrong, so its loss may be higher."""

    def __init__(
        self, settings: TunedSettings, counts: Counts, learned_elsewhere: bool = False
    ) -> None:
        self._settings = settings
        self._untrained_loss = _untrained_loss(settings, counts)
        most = _MOST_LOSS_IF_LEARNED_ELSEWHERE if learned_elsewhere else _MOST_LOSS
        self._limit = self._untrained_loss * most
        self._mean_loss = 0.0  # of the epoch so far
        self._recent_loss = 0.0  # of the last whole stretch
        self._mark = _Mark(epoch=-1)

    def _diverged(self, sign: str) -> DivergenceError:
        lr = self._settings.lr
        lower = lr / _SUGGESTED_LR_DIVISOR
        return DivergenceError(
            f"training diverged: {sign}; lower lr (--lr) from {lr:g}, for example to {lower:g}"
        )

    def check_loss(self, loop: EpochLoop, epoch_ended: bool = False) -> None:
        """Raises `DivergenceError` if the loop's loss is far above an untrained model's. The recent
        loss counts too, since a long epoch's mean hides a late rise. Figures from the middle of an
        epoch are rough, so they get more room."""
        now = _Mark(loop.epoch, loop.total(Total.LOSS), loop.total(Total.WEIGHT))
        if now.epoch != self._mark.epoch:
            self._mark = _Mark(now.epoch)
        stretch = now.weight - self._mark.weight
        if stretch >= _STRETCH:
            self._recent_loss = (now.loss - self._mark.loss) / stretch
            self._mark = now
        self._mean_loss = loop.loss
        limit = self._limit if epoch_ended else self._limit * _ROOM_WITHIN_EPOCH
        for loss in (self._mean_loss, self._recent_loss):
            if math.isnan(loss) or loss > limit:
                raise self._diverged(f"the loss is {loss:.3g}, far above an untrained model's")

    @property
    def is_worth_keeping(self) -> bool:
        """Whether the last losses that were checked would also pass at the end of an epoch."""
        return max(self._mean_loss, self._recent_loss) <= self._limit

    def has_learned(self, loss: float) -> bool:
        """Returns whether this loss is clearly below an untrained model's."""
        return loss < _LEARNED_LOSS * self._untrained_loss

    def check_parameters(self, parameters: Parameters, threads: int) -> None:
        """Raises `DivergenceError` if a component or an offset is huge or not a number."""

        def is_sound(rows: Floats) -> bool:
            parts = (rows[:, : parameters.dim], rows[:, OFFSET])
            return all(part.min() > -LARGEST and part.max() < LARGEST for part in parts)

        blocks = [block for matrix in parameters.matrices() for block in blocks_of(matrix)]
        if not all(map_on_threads(is_sound, blocks, threads)):
            raise self._diverged("vectors have grown without bound")
