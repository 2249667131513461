"""Everything that the threads need to know, worked out from the settings and the counts."""

from __future__ import annotations

import math
import os
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles
from lbl._base.errors import UsageError
from lbl._engine import _kernels, noise
from lbl._engine.recipe_tuning import TUNING
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._engine.window import Window

_NOISE_MULTIPLE = 4  # shared noise words come in multiples of this


def instruction_set() -> str:
    """Returns the name of the kernels to use: that in `LBL_SIMD`, or else the CPU's best."""
    supported = _kernels.supported()
    name = os.environ.get("LBL_SIMD", "").lower() or supported[0]
    if name not in supported:
        raise UsageError(f"LBL_SIMD is {name!r}, but this CPU runs only {', '.join(supported)}")
    return name


class Rates(NamedTuple):
    """The starting rate of each kind of parameter."""

    context: float
    target: float
    bias: float
    position: float
    document: float


class _BlockShape(NamedTuple):
    lanes: int
    run: int  # centres from each lane


def _rates(lr: float, recipe: Recipe, frozen: bool) -> Rates:
    document = lr * (recipe.document_rate / recipe.lr_share)
    if frozen:
        return Rates(context=0, target=0, bias=0, position=0, document=document)
    return Rates(
        context=lr,
        target=lr * recipe.target_rate,
        bias=lr * recipe.bias_rate,
        position=lr * recipe.position_rate,
        document=document,
    )


def _work_shares(settings: TunedSettings, counts: Counts) -> Doubles:
    """Returns each word's share of the work, as observed or as noise, whichever is more."""
    observed = noise.observed_distribution(counts, settings.sample)
    return np.maximum(observed, noise.noise_distribution(counts, settings.noise_power))


def _block_shape(recipe: Recipe, work_shares: Doubles) -> _BlockShape:
    """Returns the recipe's shape, or a smaller one where the same words keep recurring."""
    chance_of_same_word = (work_shares**2).sum()
    centres = max(TUNING.fewest_centres, int(TUNING.most_crowding / chance_of_same_word))
    lanes = min(recipe.lanes, centres)
    return _BlockShape(lanes, min(recipe.run, centres // lanes))


def starting_steps(settings: TunedSettings, recipe: Recipe, counts: Counts) -> Doubles:
    """Returns each word's pace, which is its share of SGD's rate; or under AdaGrad its starting
    sum. A block adds up a word's gradients, which overshoots if they are many, so frequent words go
    slower."""
    shares = _work_shares(settings, counts)
    shape = _block_shape(recipe, shares)
    times_the_mean = shares * len(shares)
    by_rarity = (TUNING.pace_scale / (TUNING.pace_offset + times_the_mean)) ** recipe.pace_power
    expected_in_block = shape.lanes * shape.run * shares
    paces: Doubles = np.minimum(by_rarity, TUNING.most_in_block / expected_in_block)
    if settings.optimizer == "sgd":
        return paces
    # AdaGrad takes a root, and does not see that a word's many steps in one window point one way.
    return recipe.sum_start / paces * (1 + TUNING.sum_per_share * shares)


def _rounded_up(noise_words: float) -> int:
    return _NOISE_MULTIPLE * math.ceil(noise_words / _NOISE_MULTIPLE)


class Plan:
    """The sizes, rates and tables that the compiled workers read, for a text of `n_tokens`. In a
    `frozen` plan only documents learn, at a steady rate. docs/design.md explains chunks, strips,
    lanes, blocks, runs and groups."""

    def __init__(
        self,
        settings: TunedSettings,
        recipe: Recipe,
        counts: Counts,
        n_tokens: int,
        frozen: bool = False,
    ) -> None:
        self.instruction_set = instruction_set()
        self.model = settings.architecture
        self.seed = settings.seed
        self.epochs = settings.epochs
        self.left, self.right = settings.sides
        self.window = Window(settings)
        self.position_weights = settings.position_weights
        self.position_sampling = recipe.position_sampling
        self.adagrad = settings.optimizer == "adagrad"
        self.rates = _rates(settings.lr, recipe, frozen)
        self.frozen = frozen
        self.decay = recipe.decay
        self._plan_noise(settings, recipe, counts)
        self._plan_subsampling(settings, counts)
        self._plan_chunks(settings, recipe, counts, n_tokens)
        self._plan_merging(settings.threads)

    def _plan_noise(self, settings: TunedSettings, recipe: Recipe, counts: Counts) -> None:
        """Sets how noise words are drawn, and how many predictions share how many of them."""
        self.noise = settings.noise
        self.alias_table = noise.alias_table(noise.noise_distribution(counts, settings.noise_power))
        self.group = 1
        self.group_noise = settings.noise
        self.far_noise = settings.noise  # of a prediction that stands for all far taps
        if not settings.share_noise:
            return
        wanted = settings.noise * recipe.noise_ratio
        self.group = recipe.group
        self.group_noise = _rounded_up(wanted)
        self.far_noise = self.group_noise
        if settings.share_positions and not self.model.predicts_word:
            near_words = min(self.left, 1) + min(self.right, 1)
            far_words = self.window.weights.sum() - near_words
            self.far_noise = _rounded_up(wanted * max(1, far_words) ** TUNING.far_noise_power)

    def _plan_subsampling(self, settings: TunedSettings, counts: Counts) -> None:
        """Sets which words are kept, and how far beyond a strip its windows may then reach."""
        self.keep = noise.keep_table(noise.keep_probabilities(counts, settings.sample))
        kept_words = TUNING.margin_per_side_word * max(settings.sides) + TUNING.extra_margin
        tokens = round(kept_words / noise.kept_share(counts, settings.sample))
        self.margin = min(tokens, TUNING.widest_margin)

    def _largest_chunk(self, settings: TunedSettings, n_tokens: int) -> int:
        """Returns so many tokens as are a small part of a second's work, and of an epoch."""
        noise_rows = self.group_noise
        if not settings.share_noise:
            noise_rows *= TUNING.unshared_noise_cost
        rows_per_centre = self.left + self.right + self.window.predictions * noise_rows
        work_per_centre = (settings.dim + TUNING.row_overhead) * rows_per_centre
        by_time = TUNING.most_chunk_work // work_per_centre
        by_epoch = max(n_tokens // TUNING.chunks_in_epoch, TUNING.small_chunk)
        return max(1, min(by_time, by_epoch))

    def _plan_chunks(
        self, settings: TunedSettings, recipe: Recipe, counts: Counts, n_tokens: int
    ) -> None:
        """Sets how the text is cut into chunks, and a chunk into blocks."""
        most_tokens = self._largest_chunk(settings, n_tokens)
        shape = _block_shape(recipe, _work_shares(settings, counts))
        self.lanes = min(shape.lanes, most_tokens)
        self.strip_size = min(recipe.strip_size, most_tokens // self.lanes)
        lane_strips = min(recipe.lane_strips, most_tokens // (self.lanes * self.strip_size))
        self.strips = self.lanes * lane_strips  # in a chunk
        self.run = min(shape.run, self.strip_size)
        self.block = self.lanes * self.run
        # A row whose windows lie in two of a lane's runs takes one step, after the second.
        window_fits_run = self.left + self.right <= self.run
        self.defers_steps = self.model.predicts_word and self.window.slides and window_fits_run
        self.n_strips = math.ceil(n_tokens / self.strip_size)
        self.n_chunks = math.ceil(self.n_strips / self.strips)

    def _plan_merging(self, threads: int) -> None:
        """Each thread trains its own copy of the most frequent words: of more words, if merges are
        rarer."""
        self.merge_every = TUNING.most_unmerged // min(threads, TUNING.most_merging_threads)
        self.is_contended = threads > 1 and not self.frozen
        rows = min(self.merge_every // TUNING.words_per_private_row, TUNING.most_private_rows)
        self.private_rows = rows if self.is_contended else 0
