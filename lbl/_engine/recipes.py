"""The tuned numbers behind the settings, for each model and optimizer."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from lbl._base.arrays import Counts
from lbl._base.options import integer, real
from lbl._engine._kernels import LONGEST_RUN
from lbl._engine.noise import default_sample, kept_share
from lbl._engine.settings import Settings, TunedSettings


@dataclass(frozen=True)
class Recipe:
    """A model file keeps its recipe, so a field that is added needs a default."""

    lr: float
    # Other rates, as multiples of lr. Position weights always use SGD, and documents AdaGrad.
    target_rate: float = 1.0
    bias_rate: float = 0.0
    position_rate: float = 0.0
    document_rate: float = 0.0

    # Starting values. Untied targets and documents start at zero.
    vector_start: float = 0.03  # components are uniform within plus or minus this
    position_start: float = 1.0
    position_spread: float = 0.4  # the standard deviation around that, relative to it
    position_contrast: float = 0.0  # the share of components that start against their neighbours
    sum_start: float = 5.0  # AdaGrad's sum for a word; a large one tames the first steps
    document_sum_start: float = 30.0
    # Between epochs, word vectors shrink to this share of their length, in the middle of a run; it
    # follows the rate. Such weight decay keeps rare words from learning their contexts by heart.
    decay: float = 1.0

    # A block is `run` centres from each of `strips` places in the corpus.
    strips: int = 8
    strip_size: int = 2048  # tokens
    run: int = 8
    group: int = 8  # predictions that share noise words ...
    noise_ratio: float = 1.2  # ... of which there are k times this, rounded up to 4
    position_sampling: int = 7  # position weights learn from one run in so many

    # A run that continues a model on little text has only this share of the usual rate as its lr.
    # New documents get the whole of theirs.
    lr_share: float = 1.0


def checked_recipe(values: Mapping[str, Any]) -> Recipe:
    """From a file. The compiled loops trust these numbers."""
    limits = {"strips": 1024, "strip_size": 1 << 16, "run": LONGEST_RUN, "group": 1024}
    limits["position_sampling"] = 1 << 16
    positive = ("lr", "lr_share", "sum_start", "document_sum_start", "decay", "noise_ratio")
    highest = {"decay": 1, "noise_ratio": 100, "lr": math.inf}
    for name, value in values.items():
        if name in limits:
            integer(1, limits[name])(name, value)
        else:
            real(0, highest.get(name, 1e9), above=name in positive)(name, value)
    return Recipe(**values)


_TIED_SGD = Recipe(0.025, position_rate=0.03, document_rate=12)
_TIED_ADAGRAD = Recipe(0.2, position_rate=0.01, document_rate=1.5, decay=0.7)
# A centre stands for all its context words, so it needs more noise words, and a wider group.
_IVLBL = Recipe(0.3, strips=32, strip_size=512, run=4, group=32, noise_ratio=6)
_SKIP_LBL = Recipe(0.2, run=2, group=12, noise_ratio=0.8)

_RECIPES = {
    ("cbow-lbl", "sgd"): _TIED_SGD,
    ("cbow-lbl", "adagrad"): _TIED_ADAGRAD,
    ("d-cbow", "sgd"): _TIED_SGD,
    ("d-cbow", "adagrad"): replace(_TIED_ADAGRAD, noise_ratio=0.8),
    ("skip-lbl", "sgd"): replace(_SKIP_LBL, lr=0.025, position_rate=0.01, noise_ratio=1.2),
    ("skip-lbl", "adagrad"): replace(_SKIP_LBL, position_rate=0.001),
    ("vlbl", "sgd"): Recipe(0.4, target_rate=0.3, bias_rate=0.03, position_rate=0.0005),
    ("vlbl", "adagrad"): Recipe(0.5, 0.4, bias_rate=0.1, position_rate=0.001, sum_start=1),
    ("ivlbl", "sgd"): replace(_IVLBL, lr=0.05, bias_rate=0.1, position_rate=0.002),
    ("ivlbl", "adagrad"): replace(
        _IVLBL, target_rate=0.5, bias_rate=0.2, position_rate=0.0003, sum_start=1
    ),
}


# Starting values that learn more from language, and less from a small vocabulary or a graph. What
# they gain pays for fewer noise words, in wider groups.
_WIDE = {"group": 16, "noise_ratio": 0.8}
_APART = {"strips": 16, "strip_size": 1024}  # so that a wide group has no two from one strip
_BOLD = {"position_sampling": 21, "vector_start": 0.005, "sum_start": 12, "lr": 0.24}
_FOR_MUCH_TEXT: dict[tuple[str, str], dict[str, Any]] = {
    ("cbow-lbl", "adagrad"): _WIDE
    | _APART
    | _BOLD
    | {"position_spread": 0.3, "position_contrast": 0.06},
    ("d-cbow", "adagrad"): _WIDE | _BOLD | {"position_contrast": 0.09},
    ("skip-lbl", "adagrad"): _BOLD
    | {
        "position_contrast": 0.12,
        "noise_ratio": 0.4,
        "sum_start": 20,
        "lr": 0.28,
        "position_rate": 0.002,
    },
    ("vlbl", "sgd"): _APART | {"vector_start": 0.1, "group": 16},
    ("ivlbl", "adagrad"): {"noise_ratio": 3.6, "lr": 0.55, "sum_start": 10, "vector_start": 0.001},
}


# Rare words lose a little by the tied models' quick recipes, and they are what subwords are for.
_FOR_RARE_WORDS = {"position_spread": 0.7, "position_sampling": 21}

# Defaults for baskets and events.
FOR_ITEMS: dict[str, Any] = {"min_count": 1, "noise_power": 0.0, "epochs": 15}


def for_items(settings: Settings, named: Set[str]) -> Settings:
    return replace(settings, **{k: value for k, value in FOR_ITEMS.items() if k not in named})


def _is_much_text(settings: Settings, counts: Counts, sample: float) -> bool:
    """Words that subsampling thins out are the sign of language, as against ids or walks."""
    is_usual = settings.noise >= 10 and settings.prior == "noise" and max(settings.sides) <= 10
    is_usual &= settings.dim >= 50 and min(settings.sides) >= 2
    is_large = counts.sum() >= 5e6 and len(counts) >= 20_000
    return bool(is_usual and is_large and kept_share(counts, sample) < 0.8)


def _for_dim(recipe: Recipe, dim: int, optimizer: str) -> Recipe:
    """Recipes are for dim 100. In longer vectors, components and their gradients are smaller."""
    shrink = math.sqrt(100 / max(dim, 50))
    recipe = replace(recipe, vector_start=recipe.vector_start * shrink)
    if optimizer == "sgd":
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
        noise_ratio=recipe.noise_ratio * repeats**0.4,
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


def share_for_repeats(settings: Settings, repeats: float) -> float:
    """Of the default rate, where this share of the words come straight after themselves, beyond
    chance. In sorted text one row fills whole windows, and takes all their steps at once. In a
    tied model it is its own target too, and the steps feed on each other."""
    return 1 / (1 + 10 * repeats**2) if settings.kind.tied and repeats > 0.15 else 1


def _recipe_for(
    settings: Settings, optimizer: str, position_weights: bool, counts: Counts, sample: float
) -> Recipe:
    recipe, kind = _RECIPES[settings.model, optimizer], settings.kind
    if _is_much_text(settings, counts, sample) and position_weights == kind.position_weights:
        changes = _FOR_MUCH_TEXT.get((settings.model, optimizer), {})
        if settings.subwords and "position_contrast" in changes:
            changes = _FOR_RARE_WORDS if kind.predicts_word else {}
        recipe = replace(recipe, **changes)
    taps = sum(settings.sides)
    recipe = _for_dim(recipe, settings.dim, optimizer)
    if kind.has_documents and optimizer == "adagrad":
        recipe = _for_repeats(recipe, settings.epochs, int(counts.sum()))
    if settings.prior == "none":
        # Every score must sink to a log probability, which takes weights of both signs.
        recipe = replace(recipe, position_start=0.2, position_spread=3)
    if kind.predicts_word and not position_weights and optimizer == "sgd" and not settings.lr:
        recipe = _for_weak_gradients(recipe, settings)
    if kind.predicts_word:
        # Whatever the window, a prediction starts about as long as those that were tuned on.
        total = 10 if kind.tied else 2
        return replace(recipe, position_start=recipe.position_start * min(1, total / taps))
    if not kind.tied and position_weights:  # it then predicts as skip-lbl does
        shape = ("strips", "strip_size", "run", "group", "noise_ratio")
        return replace(recipe, **{name: getattr(_SKIP_LBL, name) for name in shape})
    return recipe


def tune(
    settings: Settings, counts: Counts, threads: int, repeats: float = 0
) -> tuple[TunedSettings, Recipe]:
    """Fill in the settings that were left to us."""
    values = dict(settings)
    for name in ("optimizer", "position_weights", "window_weights"):
        if values[name] is None:
            values[name] = getattr(settings.kind, name)
    sample = default_sample(counts) if settings.sample is None else settings.sample
    recipe = _recipe_for(settings, values["optimizer"], values["position_weights"], counts, sample)
    values.update(
        lr=settings.lr or recipe.lr * share_for_repeats(settings, repeats),
        sample=sample,
        threads=threads,
    )
    return TunedSettings(**values), recipe
