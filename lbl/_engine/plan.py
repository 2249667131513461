"""Everything that the threads need to know, worked out from the settings and the counts."""

from __future__ import annotations

import math
import os
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._base.errors import UsageError
from lbl._engine import _kernels, noise
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings

_MOST_CROWDING = 0.25  # how often a word of a block may expect to meet itself there
_MOST_REPEATS = 0.15  # a word expected more often than this in a block gets less than the rate
_MOST_UNMERGED = 32768  # words, in all threads' private rows together; more costs accuracy


def instruction_set() -> str:
    supported = _kernels.supported()
    name = os.environ.get("LBL_SIMD", "").lower() or supported[0]
    if name not in supported:
        raise UsageError(f"LBL_SIMD is {name!r}, but this CPU runs only {', '.join(supported)}")
    return name


class Rates(NamedTuple):
    context: float
    target: float
    bias: float
    position: float
    document: float


def window_weights(settings: TunedSettings) -> Floats:
    """How much each tap of the window counts. The centre's weight is 0."""
    left, right = settings.sides
    distance = np.abs(np.arange(-left, right + 1))
    fall = (distance - 1) / max(left, right) if settings.window_weights == "linear" else 0
    return np.where(distance > 0, 1 - fall, 0).astype(np.float32)


def _shares(settings: TunedSettings, counts: Counts) -> Doubles:
    """How much of the work falls on each word, as observed or as noise, whichever is more."""
    observed = noise.observed_distribution(counts, settings.sample)
    return np.maximum(observed, noise.noise_distribution(counts, settings.noise_power))


def _block_shape(settings: TunedSettings, recipe: Recipe, counts: Counts) -> tuple[int, int]:
    """Strips in a block, and centres from each: fewer where the same words keep recurring."""
    centres = max(8, int(_MOST_CROWDING / (_shares(settings, counts) ** 2).sum()))
    strips = min(recipe.strips, centres)
    return strips, min(recipe.run, centres // strips)


def paces(settings: TunedSettings, recipe: Recipe, counts: Counts) -> Doubles:
    """The share of SGD's rate that each word gets; AdaGrad's starting sum is divided by it. A block
    adds up a word's gradients, which overshoots if they are many, so frequent words go slower."""
    block = math.prod(_block_shape(settings, recipe, counts))
    return np.minimum(1, _MOST_REPEATS / (block * _shares(settings, counts)))


class Plan:
    """In a `frozen` plan only documents learn, at a steady rate. `first_document` is the row of
    the corpus's first."""

    def __init__(
        self,
        settings: TunedSettings,
        recipe: Recipe,
        counts: Counts,
        n_tokens: int,
        frozen: bool = False,
        first_document: int = 0,
    ) -> None:
        self.instruction_set = instruction_set()
        self.model = settings.kind
        self.seed, self.epochs = settings.seed, settings.epochs
        self.left, self.right = settings.sides
        self.window_weights = window_weights(settings)
        self.linear_window = settings.window_weights == "linear"
        self.position_weights = settings.position_weights
        self.adagrad = settings.optimizer == "adagrad"
        relative = (
            recipe.target_rate,
            recipe.bias_rate,
            recipe.position_rate,
            recipe.document_rate / recipe.lr_share,
        )
        self.rates = Rates(settings.lr, *(settings.lr * rate for rate in relative))
        if frozen:
            self.rates = Rates(0, 0, 0, 0, self.rates.document)
        self.frozen, self.decay = frozen, recipe.decay
        self.first_document = first_document

        self.noise = settings.noise
        self.alias_table = noise.alias_table(noise.noise_distribution(counts, settings.noise_power))
        self.keep = noise.keep_table(noise.keep_probabilities(counts, settings.sample))
        self.group, self.group_noise = 1, settings.noise
        if settings.share_noise:
            self.group = recipe.group
            self.group_noise = 4 * math.ceil(settings.noise * recipe.noise_ratio / 4)
        # Whether each context word has a prediction of its own, for its weights or its noise.
        self.predicts_positions = not self.model.predicts_word and (
            self.position_weights or not settings.share_noise
        )

        taps = self.left + self.right
        predictions = taps if self.predicts_positions else 1
        noise_work = self.group_noise * (1 if settings.share_noise else 8)
        work = (settings.dim + 32) * (taps + predictions * noise_work)  # for one centre
        # A chunk is a small part of a second's work, and of an epoch.
        most = max(1, min(1_000_000_000 // work, max(n_tokens // 256, 256)))
        strips, run = _block_shape(settings, recipe, counts)
        self.strips = min(strips, most)
        self.strip_size = min(recipe.strip_size, most // self.strips)
        self.run = min(run, self.strip_size)
        self.block = self.strips * self.run
        self.n_strips = -(-n_tokens // self.strip_size)
        self.n_chunks = -(-self.n_strips // self.strips)
        self.margin = min(
            round((3 * max(settings.sides) + 16) / noise.kept_share(counts, settings.sample)), 8192
        )
        # Each thread trains its own copy of the most frequent words: of more, if merges are rarer.
        self.merge_every = _MOST_UNMERGED // min(settings.threads, 64)
        self.private_rows = 0 if frozen else min(self.merge_every // 16, 256)
        self.position_sampling = recipe.position_sampling
