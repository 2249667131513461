"""The tuned numbers behind the settings: one recipe for each model and optimizer.

Whatever adapts a recipe to the corpus or to a number among the settings is a continuous function,
so that a sweep over a setting compares like with like. recipe_tuning.py has those
functions' numbers.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.options import integer, real
from lbl._engine.noise import default_sample
from lbl._engine.recipe_tuning import TUNING
from lbl._engine.settings import Settings, TunedSettings


@dataclass(frozen=True)
class Recipe:
    """The numbers that training needs besides the settings. A model file keeps its recipe, and a
    field that older files lack defaults to the value that they were trained with."""

    lr: float
    # Other rates, as multiples of lr. Position weights always use SGD, and documents AdaGrad.
    target_rate: float = 1.0
    bias_rate: float = 0.0
    position_rate: float = 0.0
    document_rate: float = 0.0
    # Under SGD, a word's rate falls with its frequency to this power, much as AdaGrad's would.
    pace_power: float = 0.0

    # Starting values. Untied targets and documents start at zero.
    vector_start: float = 0.03  # components are uniform within plus or minus this
    position_start: float = 1.0
    near_start: float = 1.0  # the two places beside the centre have this many times that
    position_spread: float = 0.4  # the standard deviation around that, relative to it
    position_contrast: float = 0.0  # the share of components that start below zero there
    sum_start: float = 5.0  # AdaGrad's sum for a word; a large one tames the first steps
    document_sum_start: float = 30.0
    # Between epochs, word vectors shrink to this share of their length, in the middle of a run; it
    # follows the rate. Such weight decay keeps rare words from learning their contexts by heart.
    decay: float = 1.0

    # A block is `run` centres from each of `lanes` places in the corpus.
    lanes: int = 8
    run: int = 30
    lane_strips: int = 1  # a chunk has so many strips for each lane
    strip_size: int = 2048  # tokens
    group: int = 16  # predictions that share noise words ...
    noise_ratio: float = 0.7  # ... of which there are k times this, rounded up to 4
    position_sampling: int = 11  # position weights learn from one run in so many

    # A run that continues a model on little text has only this share of the usual rate as its lr.
    # New documents get the whole of theirs.
    lr_share: float = 1.0

    # How far the tokens are like the nodes of walks, which refining treats in another way.
    neighbour_share: float = 0.0


_HIGHEST_INTEGERS = {
    "lanes": 1024,
    "run": 256,
    "lane_strips": 64,
    "strip_size": 1 << 16,
    "group": 1024,
    "position_sampling": 1 << 16,
}
_HIGHEST_REALS = {"decay": 1, "neighbour_share": 1, "noise_ratio": 100, "lr": math.inf}
_HIGHEST_OTHER_REAL = 1e9
_ABOVE_ZERO = ("lr", "lr_share", "sum_start", "document_sum_start", "decay", "noise_ratio")


def checked_recipe(values: Mapping[str, Any]) -> Recipe:
    """Returns the recipe with the `values` from a file. It raises an error for a number that is out
    of bounds, since the compiled loops trust these numbers."""
    for name, value in values.items():
        if name in _HIGHEST_INTEGERS:
            check = integer(1, _HIGHEST_INTEGERS[name])
        else:
            highest = _HIGHEST_REALS.get(name, _HIGHEST_OTHER_REAL)
            check = real(0, highest, above=name in _ABOVE_ZERO)
        check(name, value)
    return Recipe(**values)


_BASE = Recipe(lr=0, lane_strips=2, strip_size=1024)
_TIED_SGD = replace(_BASE, lr=0.025, position_rate=0.03, document_rate=12, noise_ratio=1)
_TIED = replace(
    _TIED_SGD,
    lr=0.25,
    position_rate=0.006,
    document_rate=1.5,
    vector_start=0.005,
    position_spread=0.3,
    position_contrast=0.08,
    sum_start=12,
    decay=0.7,
    noise_ratio=0.7,
)
_SKIP_LBL = replace(_BASE, run=16, lane_strips=4, strip_size=512, noise_ratio=0.25)
# A centre stands for all its context words, so it needs more noise words, and a wider group.
_IVLBL = replace(_BASE, lanes=16, run=14, strip_size=512, group=32, noise_ratio=3)

_RECIPES = {
    ("cbow-lbl", "sgd"): _TIED_SGD,
    ("cbow-lbl", "adagrad"): _TIED,
    ("d-cbow", "sgd"): _TIED_SGD,
    ("d-cbow", "adagrad"): _TIED,
    ("skip-lbl", "sgd"): replace(
        _SKIP_LBL, lr=0.025, position_rate=0.01, run=8, group=8, noise_ratio=1
    ),
    ("skip-lbl", "adagrad"): replace(
        _SKIP_LBL,
        lr=0.35,
        position_rate=0.002,
        vector_start=0.005,
        position_contrast=0.15,
        sum_start=20,
    ),
    ("vlbl", "sgd"): replace(
        _BASE,
        lr=0.4,
        target_rate=0.3,
        bias_rate=0.03,
        position_rate=0.0005,
        vector_start=0.1,
        pace_power=0.5,
    ),
    ("vlbl", "adagrad"): replace(
        _BASE, lr=0.5, target_rate=0.4, bias_rate=0.1, position_rate=0.001, sum_start=1
    ),
    ("ivlbl", "sgd"): replace(_IVLBL, lr=0.05, bias_rate=0.1, position_rate=0.002),
    ("ivlbl", "adagrad"): replace(
        _IVLBL,
        lr=0.5,
        target_rate=0.5,
        bias_rate=0.2,
        position_rate=0.0003,
        vector_start=0.001,
        sum_start=10,
    ),
}

# Defaults for baskets and events. `benchmarks/recommending.py` chose them.
FOR_ITEMS: dict[str, Any] = {
    "min_count": 1,
    "noise_power": 0.0,
    "epochs": 15,
    "window": 5,
    "noise": 50,
}


def for_items(settings: Settings, named: Set[str]) -> Settings:
    """Returns the settings with the defaults for items, but for those that the user has `named`."""
    defaults = {name: value for name, value in FOR_ITEMS.items() if name not in named}
    if not settings.architecture.predicts_word:
        defaults.pop("noise", None)  # those models already draw noise for each word of a window
    return replace(settings, **defaults)


def _smallness(counts: Counts) -> float:
    """Returns 0 for a large corpus with a large vocabulary, and up to 1 as either gets small."""
    for_words = 1 + (TUNING.half_small_words / int(counts.sum())) ** 2
    for_vocabulary = 1 + (TUNING.half_small_vocabulary / len(counts)) ** 2
    return 1 - 1 / for_words / for_vocabulary


def _for_corpus(recipe: Recipe, settings: Settings, counts: Counts) -> Recipe:
    """Recipes are for a large corpus of language. Little text, or a small vocabulary such as a
    graph's, has no time to grow out of tiny vectors and no grammar for weights below zero. It is
    also quick to train, and so can afford more noise words."""
    small = _smallness(counts)
    large = 1 - small
    if settings.optimizer != "sgd":
        recipe = replace(recipe, lr=recipe.lr * TUNING.small_lr_factor**small)
    return replace(
        recipe,
        sum_start=recipe.sum_start * TUNING.small_sum_factor**small,
        vector_start=recipe.vector_start**large * TUNING.small_vector_start**small,
        position_contrast=recipe.position_contrast * large,
        pace_power=recipe.pace_power * large,
        noise_ratio=recipe.noise_ratio * (1 + TUNING.small_extra_noise * small),
    )


def _for_dim(recipe: Recipe, settings: Settings) -> Recipe:
    """Recipes are for the usual dim. Longer vectors have smaller components and gradients."""
    shrink = math.sqrt(TUNING.usual_dim / max(settings.dim, TUNING.least_dim))
    recipe = replace(recipe, vector_start=recipe.vector_start * shrink)
    if settings.optimizer == "sgd":
        return recipe
    # AdaGrad sizes its steps by the component. These keep the steps of whole vectors as they were.
    return replace(
        recipe,
        lr=recipe.lr * shrink,
        sum_start=recipe.sum_start * shrink**2,
        document_sum_start=recipe.document_sum_start * shrink**2,
        bias_rate=recipe.bias_rate / shrink,
        position_rate=recipe.position_rate / shrink,
    )


def _for_epochs(recipe: Recipe, epochs: int, n_words: int) -> Recipe:
    """Over several epochs, document vectors and rare words learn each other by heart. Gentler first
    steps and more noise words hold that back. A small corpus needs its full steps all the same."""
    by_size = epochs * n_words / TUNING.full_repeat_words
    repeats = max(1, min(epochs, by_size, TUNING.most_repeats))
    slower = repeats**TUNING.repeat_lr_power
    return replace(
        recipe,
        lr=recipe.lr * slower,
        position_rate=recipe.position_rate / slower,
        position_spread=recipe.position_spread * repeats**TUNING.repeat_spread_power,
        sum_start=recipe.sum_start * repeats,
        document_sum_start=recipe.document_sum_start * repeats**TUNING.repeat_document_sum_power,
        noise_ratio=recipe.noise_ratio * repeats**TUNING.repeat_noise_power,
    )


def _for_no_prior(recipe: Recipe) -> Recipe:
    """Every score must sink to a log probability, which takes position weights of both signs."""
    return replace(
        recipe,
        position_start=TUNING.no_prior_position_start,
        position_spread=TUNING.no_prior_position_spread,
    )


def _for_weak_gradients(recipe: Recipe, settings: Settings) -> Recipe:
    """A mean over more words is shorter, and hands each a smaller gradient. Fewer noise words make
    it smaller too. AdaGrad makes up for that by itself, but under SGD the vectors barely grow."""
    for_window = max(1, sum(settings.sides) / TUNING.unboosted_taps)
    for_noise = max(1, TUNING.unboosted_noise / settings.noise)
    boost = min(TUNING.most_boost, math.sqrt(for_window * for_noise))
    return replace(
        recipe,
        lr=recipe.lr * boost,
        target_rate=recipe.target_rate / math.sqrt(boost),
        bias_rate=recipe.bias_rate / boost,
        vector_start=recipe.vector_start * boost,
    )


def _for_window(recipe: Recipe, settings: Settings) -> Recipe:
    """Whatever the window, a prediction of a word starts about as long as those that were tuned
    on. The words beside the centre give up less of their weight than the others."""
    taps = sum(settings.sides)
    if settings.architecture.tied:
        width = max(1, taps / TUNING.full_weight_taps_tied)
        near_start = width**TUNING.near_power
    else:
        width = max(1, taps / TUNING.full_weight_taps_untied)
        near_start = 1
    return replace(recipe, position_start=recipe.position_start / width, near_start=near_start)


def _for_positional_predictions(recipe: Recipe) -> Recipe:
    """With position weights, ivlbl makes several predictions for a centre, as skip-lbl does."""
    return replace(
        recipe,
        lanes=TUNING.positional_lanes,
        run=TUNING.positional_run,
        group=TUNING.positional_group,
        noise_ratio=recipe.noise_ratio / TUNING.positional_noise_divisor,
    )


def _for_repeated_words(recipe: Recipe, repeats: float) -> Recipe:
    """A word that comes again at once takes a step for each of its places in a run, all from one
    stale prediction. Shorter runs have fewer such steps."""
    excess = max(repeats - TUNING.harmless_repeats_for_run, 0)
    shorter = round(recipe.run / (1 + (excess / TUNING.run_halving_repeats) ** 2))
    return replace(recipe, run=max(shorter, TUNING.shortest_run))


def share_for_repeats(settings: Settings, repeats: float) -> float:
    """Returns the share of the default rate that is safe, where the share `repeats` of the words
    come again at once, beyond chance.

    In sorted text, or on a walk to and fro, one row fills whole windows and takes all their steps
    at once. In a tied model it is its own target too, and the steps feed on each other."""
    damping = (
        TUNING.repeat_damping_tied if settings.architecture.tied else TUNING.repeat_damping_untied
    )
    excess = max(repeats - TUNING.harmless_repeats_for_lr, 0)
    return 1 / (1 + damping * excess**2)


def share_like_walks(counts: Counts, rare_counts: Counts) -> float:
    """Takes the counts of the words and of all other tokens, and returns from 0 for language to 1
    for random walks. Language has a few very frequent words and many rare ones. Walks have
    neither."""
    counts = np.concatenate([counts, rare_counts])
    shares = counts / counts.sum()
    perplexity = np.exp(-(shares * np.log(shares)).sum())
    by_evenness = np.interp(perplexity / len(counts), TUNING.evenness_ramp, (0, 1))
    by_number = np.interp(len(counts), TUNING.nodes_ramp, (0, 1))
    by_count = np.interp(np.median(counts), TUNING.median_count_ramp, (0, 1))
    return float(by_number * by_evenness * by_count)


def _recipe_for(settings: Settings, counts: Counts) -> Recipe:
    architecture = settings.architecture
    is_sgd = settings.optimizer == "sgd"
    recipe = _RECIPES[settings.model, "sgd" if is_sgd else "adagrad"]
    recipe = _for_corpus(recipe, settings, counts)
    recipe = _for_dim(recipe, settings)
    if architecture.has_documents and not is_sgd:
        recipe = _for_epochs(recipe, settings.epochs, int(counts.sum()))
    if settings.prior == "none":
        recipe = _for_no_prior(recipe)
    if architecture.predicts_word:
        if is_sgd and not settings.position_weights:
            recipe = _for_weak_gradients(recipe, settings)
        recipe = _for_window(recipe, settings)
    elif not architecture.tied and settings.position_weights:
        recipe = _for_positional_predictions(recipe)
    return recipe


def _default_window(settings: Settings, n_words: int) -> int:
    """With few distinct words, as in a small graph, one wide window is much like the next."""
    widening = settings.architecture.window - TUNING.narrow_window
    divisor = 1 + (TUNING.half_wide_vocabulary / n_words) ** 2
    return round(TUNING.narrow_window + widening / divisor)


def tune(
    settings: Settings, counts: Counts, threads: int, repeats: float = 0
) -> tuple[TunedSettings, Recipe]:
    """Returns the settings with every default filled in, and the recipe, for a corpus whose words
    have these counts. `repeats` is the share of the words that come again at once, beyond
    chance."""
    settings = replace(settings, window=settings.window or _default_window(settings, len(counts)))
    settings = settings.with_the_models_defaults()
    recipe = _for_repeated_words(_recipe_for(settings, counts), repeats)
    tuned = {
        "lr": settings.lr or recipe.lr * share_for_repeats(settings, repeats),
        "sample": default_sample(counts) if settings.sample is None else settings.sample,
        "threads": threads,
        "refine": settings.refine is not False,
    }
    return TunedSettings(**{**settings, **tuned}), recipe
