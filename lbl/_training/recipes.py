"""The tuned numbers behind the settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lbl._arrays import Counts
from lbl._settings import Settings
from lbl._training.noise import default_sample


@dataclass(frozen=True)
class Recipe:
    lr: float
    target_rate: float = 1.0
    bias_rate: float = 0.0
    position_rate: float = 0.03
    document_rate: float = 12.0
    vector_start: float = 0.01
    target_start: float = 0.0
    position_start: float = 1.0
    document_weight_start: float = 1.0
    position_noise: float = 0.0
    sum_start: float = 1e-3
    strips: int = 8
    run: int = 8
    group: int = 8
    noise_ratio: float = 1.2
    repeats: float = 0.15
    crowd: float = 0.25
    document_sum_start: float = 30.0
    mirror: bool = False
    private_rows: int = 256
    strip_size: int = 2048


def recipe_for(settings: Settings) -> Recipe:
    key = settings.model, settings.optimizer
    if key == ("ivlbl", "adagrad"):
        return Recipe(
            0.25, bias_rate=0.2, sum_start=1, noise_ratio=4, group=16, position_rate=0.001
        )
    if key == ("ivlbl", "sgd"):
        return Recipe(0.05, bias_rate=0.1, noise_ratio=4, group=16, position_rate=0.01)
    if key == ("vlbl", "sgd"):
        return Recipe(0.4, target_rate=0.3, bias_rate=0.03)
    if key == ("vlbl", "adagrad"):
        return Recipe(0.4, target_rate=0.6, bias_rate=0.15, sum_start=0.1)
    if key == ("skip-lbl", "adagrad"):
        return Recipe(0.2, sum_start=1, vector_start=0.05, position_rate=0.001, run=2, group=16)
    if key == ("skip-lbl", "sgd"):
        return Recipe(0.025, vector_start=0.05, position_rate=0.01, run=2, group=16)
    if key[1] == "adagrad":
        return Recipe(0.2, sum_start=5, position_rate=0.004, document_rate=1.5)
    return Recipe(0.025)


def tune(settings: Settings, counts: Counts) -> tuple[Settings, Recipe]:
    """Fill in the settings that were left to us."""
    names = ("optimizer", "position_weights", "window_weights")
    settings = replace(
        settings, **{name: getattr(settings.kind, name) for name in names if settings[name] is None}
    )
    recipe = recipe_for(settings)
    sample = default_sample(counts) if settings.sample is None else settings.sample
    return replace(settings, lr=settings.lr or recipe.lr, sample=sample), recipe
