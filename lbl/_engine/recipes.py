"""The tuned numbers behind the settings: one recipe for each model and optimizer.

Whatever adapts a recipe to the corpus or to a number among the settings is a continuous function,
so that a sweep over a setting compares like with like.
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
from lbl._engine.settings import Settings, TunedSettings


@dataclass(frozen=True)
class Recipe:
    """A model file keeps its recipe. A field that older files lack defaults to their value."""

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


def checked_recipe(values: Mapping[str, Any]) -> Recipe:
    """From a file. The compiled loops trust these numbers."""
    limits = {"lanes": 1024, "run": 256, "lane_strips": 64, "strip_size": 1 << 16, "group": 1024}
    limits["position_sampling"] = 1 << 16
    positive = ("lr", "lr_share", "sum_start", "document_sum_start", "decay", "noise_ratio")
    highest = {"decay": 1, "neighbour_share": 1, "noise_ratio": 100, "lr": math.inf}
    for name, value in values.items():
        if name in limits:
            integer(1, limits[name])(name, value)
        else:
            real(0, highest.get(name, 1e9), above=name in positive)(name, value)
    return Recipe(**values)


_BASE = Recipe(0, lane_strips=2, strip_size=1024)
_TIED_SGD = replace(_BASE, lr=0.025, position_rate=0.03, document_rate=12, noise_ratio=1.1)
_TIED = replace(
    _TIED_SGD,
    lr=0.24,
    position_rate=0.006,
    document_rate=1.5,
    vector_start=0.005,
    position_spread=0.3,
    position_contrast=0.075,
    sum_start=12,
    decay=0.7,
    noise_ratio=0.7,
)
_SKIP_LBL = replace(_BASE, run=16, lane_strips=4, strip_size=512, noise_ratio=0.26)
# A centre stands for all its context words, so it needs more noise words, and a wider group.
_IVLBL = replace(_BASE, lanes=16, run=14, strip_size=512, group=32, noise_ratio=3.1)

_RECIPES = {
    ("cbow-lbl", "sgd"): _TIED_SGD,
    ("cbow-lbl", "adagrad"): _TIED,
    ("d-cbow", "sgd"): _TIED_SGD,
    ("d-cbow", "adagrad"): replace(_TIED, position_contrast=0.09),
    ("skip-lbl", "sgd"): replace(
        _SKIP_LBL, lr=0.025, position_rate=0.01, run=8, group=8, noise_ratio=1.1
    ),
    ("skip-lbl", "adagrad"): replace(
        _SKIP_LBL,
        lr=0.36,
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
        lr=0.55,
        target_rate=0.5,
        bias_rate=0.2,
        position_rate=0.0003,
        vector_start=0.001,
        sum_start=10,
    ),
}

_EVENNESS_RAMP = 0.15, 0.3  # the tokens' perplexity, over their number
_MEDIAN_COUNT_RAMP = 10, 40
_NODES_RAMP = 25, 35  # of fewer tokens, each is near most others
_NARROW = 5  # words on each side
# Defaults for baskets and events.
FOR_ITEMS: dict[str, Any] = {
    "min_count": 1,
    "noise_power": 0.0,
    "epochs": 15,
    "window": _NARROW,
}


def for_items(settings: Settings, named: Set[str]) -> Settings:
    return replace(settings, **{k: value for k, value in FOR_ITEMS.items() if k not in named})


def _for_corpus(recipe: Recipe, settings: Settings, counts: Counts) -> Recipe:
    """Recipes are for a large corpus of language. Little text, or a small vocabulary such as a
    graph's, has no time to grow out of tiny vectors and no grammar for weights below zero. It is
    also quick to train, and so can afford more noise words."""
    small = 1 - 1 / (1 + (3e6 / int(counts.sum())) ** 2) / (1 + (1e4 / len(counts)) ** 2)
    return replace(
        recipe,
        lr=recipe.lr * (1 if settings.optimizer == "sgd" else 0.8**small),
        sum_start=recipe.sum_start * 0.3**small,
        vector_start=recipe.vector_start ** (1 - small) * 0.03**small,
        position_contrast=recipe.position_contrast * (1 - small),
        pace_power=recipe.pace_power * (1 - small),
        noise_ratio=recipe.noise_ratio * (1 + 0.7 * small),
    )


def _for_dim(recipe: Recipe, settings: Settings) -> Recipe:
    """Recipes are for dim 100. In longer vectors, components and their gradients are smaller."""
    shrink = math.sqrt(100 / max(settings.dim, 50))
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


def _for_repeats(recipe: Recipe, epochs: int, n_words: int) -> Recipe:
    """Over several epochs, document vectors and rare words learn each other by heart. Gentler first
    steps and more noise words hold that back. A small corpus needs its full steps all the same."""
    repeats = max(1, min(epochs, epochs * n_words / 60e6, 5))
    slower = repeats**-0.3
    return replace(
        recipe,
        lr=recipe.lr * slower,
        position_rate=recipe.position_rate / slower,
        position_spread=recipe.position_spread * repeats**0.25,
        sum_start=recipe.sum_start * repeats,
        document_sum_start=recipe.document_sum_start * repeats**1.5,
        noise_ratio=recipe.noise_ratio * repeats**0.3,
    )


def _for_weak_gradients(recipe: Recipe, settings: Settings) -> Recipe:
    """A mean over more words is shorter, and hands each a smaller gradient. Fewer noise words make
    it smaller too. AdaGrad makes up for that by itself, but under SGD the vectors barely grow."""
    boost = min(5, math.sqrt(max(1, sum(settings.sides) / 10) * max(1, 10 / settings.noise)))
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
    width = max(1, sum(settings.sides) / (10 if settings.kind.tied else 2))
    near = width**0.8 if settings.kind.tied else 1
    return replace(recipe, position_start=recipe.position_start / width, near_start=near)


def share_for_repeats(settings: Settings, repeats: float) -> float:
    """Of the default rate, where this share of the words come again at once, beyond chance. In
    sorted text, or on a walk to and fro, one row fills whole windows and takes all their steps at
    once. In a tied model it is its own target too, and the steps feed on each other."""
    return 1 / (1 + (12 if settings.kind.tied else 3) * max(repeats - 0.15, 0) ** 2)


def share_like_walks(counts: Counts, rare_counts: Counts) -> float:
    """From 0 for language to 1 for random walks, by the counts of the words and of all other
    tokens. Language has a few very frequent words and many rare ones. Walks have neither."""
    counts = np.concatenate([counts, rare_counts])
    shares = counts / counts.sum()
    evenness = np.exp(-(shares * np.log(shares)).sum()) / len(counts)
    is_even = np.interp(evenness, _EVENNESS_RAMP, (0, 1))
    is_many = np.interp(len(counts), _NODES_RAMP, (0, 1))
    return float(is_many * is_even * np.interp(np.median(counts), _MEDIAN_COUNT_RAMP, (0, 1)))


def _recipe_for(settings: Settings, counts: Counts) -> Recipe:
    kind, is_sgd = settings.kind, settings.optimizer == "sgd"
    recipe = _RECIPES[settings.model, "sgd" if is_sgd else "adagrad"]
    recipe = _for_dim(_for_corpus(recipe, settings, counts), settings)
    if kind.has_documents and not is_sgd:
        recipe = _for_repeats(recipe, settings.epochs, int(counts.sum()))
    if settings.prior == "none":
        # Every score must sink to a log probability, which takes weights of both signs.
        recipe = replace(recipe, position_start=0.2, position_spread=3)
    if kind.predicts_word:
        if is_sgd and not settings.position_weights:
            recipe = _for_weak_gradients(recipe, settings)
        return _for_window(recipe, settings)
    if not kind.tied and settings.position_weights:  # it then predicts as skip-lbl does
        return replace(recipe, lanes=8, run=8, group=12, noise_ratio=recipe.noise_ratio / 4.5)
    return recipe


def _default_window(settings: Settings, n_words: int) -> int:
    """With few distinct words, as in a small graph, one wide window is much like the next."""
    return round(_NARROW + (settings.kind.window - _NARROW) / (1 + (5000 / n_words) ** 2))


def tune(
    settings: Settings, counts: Counts, threads: int, repeats: float = 0
) -> tuple[TunedSettings, Recipe]:
    """Fill in the settings that were left to us."""
    settings = replace(settings, window=settings.window or _default_window(settings, len(counts)))
    settings = settings.with_the_models_defaults()
    recipe = _recipe_for(settings, counts)
    # Such a row would also take a step for each of its places in a run, from one stale prediction.
    shorter = round(recipe.run / (1 + (max(repeats - 0.03, 0) / 0.05) ** 2))
    recipe = replace(recipe, run=max(shorter, 4))
    tuned = {
        "lr": settings.lr or recipe.lr * share_for_repeats(settings, repeats),
        "sample": default_sample(counts) if settings.sample is None else settings.sample,
        "threads": threads,
        "refine": settings.refine is not False,
    }
    return TunedSettings(**{**settings, **tuned}), recipe
