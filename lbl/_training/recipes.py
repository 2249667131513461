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
    document_rate: float = 1.0
    document_adagrad: bool = False
    vector_start: float = 0.01
    target_start: float = 0.0
    position_start: float = 1.0
    document_weight_start: float = 1.0
    position_noise: float = 0.0
    sum_start: float = 1e-3
    strips: int = 8
    run: int = 8
    group: int = 8
    noise_ratio: float = 2.4
    private_rows: int = 256
    strip_size: int = 2048


def recipe_for(settings: Settings) -> Recipe:
    return replace(Recipe(0.025))


def tune(settings: Settings, counts: Counts) -> tuple[Settings, Recipe]:
    """Fill in the settings that were left to us."""
    names = ("optimizer", "position_weights", "window_weights")
    settings = replace(
        settings, **{name: getattr(settings.kind, name) for name in names if settings[name] is None}
    )
    recipe = recipe_for(settings)
    sample = default_sample(counts) if settings.sample is None else settings.sample
    return replace(settings, lr=settings.lr or recipe.lr, sample=sample), recipe
