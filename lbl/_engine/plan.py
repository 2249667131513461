"""Everything that the threads need to know, worked out from the settings and the counts."""

from __future__ import annotations

import math
import os
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles
from lbl._base.errors import UsageError
from lbl._engine import _kernels, noise
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._engine.window import Window

_MOST_CROWDING = 0.25  # how often a word of a block may expect to meet itself there
_MOST_REPEATS = 0.15  # a word expected more often than this in a block gets less than the rate
_MOST_UNMERGED = 32768  # words, in all threads' private rows together; more costs accuracy
_MOST_PRIVATE = 512  # rows; merging more costs as much as sharing them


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


def _shares(settings: TunedSettings, counts: Counts) -> Doubles:
    """How much of the work falls on each word, as observed or as noise, whichever is more."""
    observed = noise.observed_distribution(counts, settings.sample)
    return np.maximum(observed, noise.noise_distribution(counts, settings.noise_power))


def _block_shape(settings: TunedSettings, recipe: Recipe, counts: Counts) -> tuple[int, int]:
    """Lanes in a block, and centres from each: fewer where the same words keep recurring."""
    centres = max(8, int(_MOST_CROWDING / (_shares(settings, counts) ** 2).sum()))
    lanes = min(recipe.lanes, centres)
    return lanes, min(recipe.run, centres // lanes)


def starting_steps(settings: TunedSettings, recipe: Recipe, counts: Counts) -> Doubles:
    """Each word's pace, which is its share of SGD's rate; or its AdaGrad sum. A block adds up a
    word's gradients, which overshoots if they are many, so frequent words go slower."""
    block, shares = math.prod(_block_shape(settings, recipe, counts)), _shares(settings, counts)
    by_rarity = (9 / (1.5 + shares * len(shares))) ** recipe.pace_power
    paces: Doubles = np.minimum(by_rarity, _MOST_REPEATS / (block * shares))
    if settings.optimizer == "sgd":
        return paces
    # AdaGrad takes a root, and does not see that a word's many steps in one window point one way.
    return recipe.sum_start / paces * (1 + 100 * shares)


class Plan:
    """In a `frozen` plan only documents learn, at a steady rate."""

    def __init__(
        self,
        settings: TunedSettings,
        recipe: Recipe,
        counts: Counts,
        n_tokens: int,
        frozen: bool = False,
    ) -> None:
        self.instruction_set = instruction_set()
        self.model = settings.kind
        self.seed, self.epochs = settings.seed, settings.epochs
        self.left, self.right = settings.sides
        self.window = Window(settings)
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

        self.noise = settings.noise
        self.alias_table = noise.alias_table(noise.noise_distribution(counts, settings.noise_power))
        self.keep = noise.keep_table(noise.keep_probabilities(counts, settings.sample))
        self.group, self.group_noise = 1, settings.noise
        self.far_noise = self.group_noise  # of a prediction that stands for all far taps
        if settings.share_noise:
            wanted = settings.noise * recipe.noise_ratio
            far_words = self.window.weights.sum() - (self.left > 0) - (self.right > 0)
            is_shared = settings.share_positions and not self.model.predicts_word
            self.group, self.group_noise = recipe.group, 4 * math.ceil(wanted / 4)
            self.far_noise = 4 * math.ceil(wanted * max(1, is_shared * far_words) ** 0.8 / 4)

        taps = self.left + self.right
        predictions = self.window.predictions
        noise_work = self.group_noise * (1 if settings.share_noise else 8)
        work = (settings.dim + 32) * (taps + predictions * noise_work)  # for one centre
        # A chunk is a small part of a second's work, and of an epoch.
        most = max(1, min(1_000_000_000 // work, max(n_tokens // 256, 256)))
        lanes, run = _block_shape(settings, recipe, counts)
        self.lanes = min(lanes, most)
        self.strip_size = min(recipe.strip_size, most // self.lanes)
        self.strips = self.lanes * min(recipe.lane_strips, most // (self.lanes * self.strip_size))
        self.run = min(run, self.strip_size)
        self.block = self.lanes * self.run
        # A row whose windows lie in two of a lane's runs takes one step, after the second.
        self.defers_steps = self.model.predicts_word and self.window.slides and taps <= self.run
        self.n_strips = -(-n_tokens // self.strip_size)
        self.n_chunks = -(-self.n_strips // self.strips)
        self.margin = min(
            round((1.5 * max(settings.sides) + 16) / noise.kept_share(counts, settings.sample)),
            8192,
        )
        # Each thread trains its own copy of the most frequent words: of more, if merges are rarer.
        self.merge_every = _MOST_UNMERGED // min(settings.threads, 64)
        self.is_contended = settings.threads > 1 and not frozen
        rows = min(self.merge_every // 16, _MOST_PRIVATE)
        self.private_rows = rows if self.is_contended else 0
        self.position_sampling = recipe.position_sampling
