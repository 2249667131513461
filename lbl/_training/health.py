"""Notices a run that diverges, which often stays finite."""

from __future__ import annotations

import numpy as np

from lbl._arrays import Counts, Floats
from lbl._errors import LBLError
from lbl._settings import Settings
from lbl._threads import parallel_map
from lbl._training import noise
from lbl._training.parameters import OFFSET, Parameters, starting_offsets

_LARGEST = 1000  # healthy components stay within a few units


class DivergenceError(LBLError, ValueError, ArithmeticError):
    pass


class Health:
    def __init__(self, settings: Settings, counts: Counts) -> None:
        assert settings.sample is not None
        self._settings = settings
        observed = noise.observed_distribution(counts, settings.sample)
        drawn = settings.noise * noise.noise_distribution(counts, settings.noise_power)
        logits = starting_offsets(settings, counts)
        untrained_loss = (observed * np.logaddexp(0, -logits)).sum()
        untrained_loss += (drawn * np.logaddexp(0, logits)).sum()
        self._untrained_loss = float(untrained_loss)

    def _diverged(self, sign: str) -> DivergenceError:
        lr = self._settings.lr or 0
        return DivergenceError(
            f"training diverged: {sign}; lower lr (--lr) from {lr:g}, for example to {lr / 4:g}"
        )

    def check_loss(self, loss: float, finished: bool) -> None:
        """An epoch's first figures are rough, so they get more room."""
        if not loss <= self._untrained_loss * (2 if finished else 20):
            raise self._diverged(f"the loss is {loss:.3g}, far above an untrained model's")

    def has_learned(self, loss: float) -> bool:
        return loss < 0.99 * self._untrained_loss

    def check_parameters(self, parameters: Parameters, threads: int) -> None:
        def is_sound(rows: Floats) -> bool:
            parts = rows[:, : parameters.dim], rows[:, OFFSET]
            return all(part.min() > -_LARGEST and part.max() < _LARGEST for part in parts)

        step = (1 << 20) // parameters.stride
        blocks = [m[at : at + step] for m in parameters.matrices() for at in range(0, len(m), step)]
        if not all(parallel_map(is_sound, blocks, threads)):
            raise self._diverged("vectors have grown without bound")
