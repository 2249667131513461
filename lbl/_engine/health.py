"""Notices a run that diverges, which often stays finite."""

from __future__ import annotations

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


class DivergenceError(LBLError, ValueError, ArithmeticError):
    pass


class Health:
    """A model that has `learned_elsewhere` may begin by being confidently wrong."""

    def __init__(
        self, settings: TunedSettings, counts: Counts, learned_elsewhere: bool = False
    ) -> None:
        self._settings = settings
        observed = noise.observed_distribution(counts, settings.sample)
        drawn = settings.noise * noise.noise_distribution(counts, settings.noise_power)
        logits = starting_offsets(settings, counts)
        untrained_loss = (observed * np.logaddexp(0, -logits)).sum()
        untrained_loss += (drawn * np.logaddexp(0, logits)).sum()
        self._untrained_loss = float(untrained_loss)
        self._limit = self._untrained_loss * (10 if learned_elsewhere else 2)
        self._mark = self._recent = self._mean = 0.0
        self._mark_weight, self._epoch = 0.0, -1

    def _diverged(self, sign: str) -> DivergenceError:
        lr = self._settings.lr
        return DivergenceError(
            f"training diverged: {sign}; lower lr (--lr) from {lr:g}, for example to {lr / 4:g}"
        )

    def check_loss(self, loop: EpochLoop, epoch_ended: bool = False) -> None:
        """The recent loss counts too, since a long epoch's mean hides a late rise. Figures from
        the middle of an epoch are rough, so they get more room."""
        loss, weight = loop.total(Total.LOSS), loop.total(Total.WEIGHT)
        if loop.epoch != self._epoch:
            self._epoch, self._mark, self._mark_weight = loop.epoch, 0, 0
        if weight - self._mark_weight >= _STRETCH:
            self._recent = (loss - self._mark) / (weight - self._mark_weight)
            self._mark, self._mark_weight = loss, weight
        self._mean = loop.loss
        for seen in (self._mean, self._recent):
            if not seen <= self._limit * (1 if epoch_ended else 10):
                raise self._diverged(f"the loss is {seen:.3g}, far above an untrained model's")

    @property
    def is_worth_keeping(self) -> bool:
        return max(self._mean, self._recent) <= self._limit

    def has_learned(self, loss: float) -> bool:
        return loss < 0.99 * self._untrained_loss

    def check_parameters(self, parameters: Parameters, threads: int) -> None:
        def is_sound(rows: Floats) -> bool:
            parts = rows[:, : parameters.dim], rows[:, OFFSET]
            return all(part.min() > -LARGEST and part.max() < LARGEST for part in parts)

        blocks = [block for matrix in parameters.matrices() for block in blocks_of(matrix)]
        if not all(map_on_threads(is_sound, blocks, threads)):
            raise self._diverged("vectors have grown without bound")
