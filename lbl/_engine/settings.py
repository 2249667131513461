"""The settings of a `Trainer`."""

from __future__ import annotations

import os
import re
from argparse import ArgumentTypeError
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lbl._base.errors import UsageError, quoted
from lbl._base.options import (
    Record,
    checked,
    integer,
    one_of,
    option,
    path,
    real,
    switch,
    thread_count,
)
from lbl._engine.architectures import MODELS, Architecture
from lbl._text.options import CorpusOptions

WIDEST_WINDOW = 1000  # words on each side
_USUAL_NGRAM_LENGTHS = (3, 6)  # as fastText's
_LONGEST_NGRAM = 16

# What people who come from gensim type.
RENAMED = {
    "vector_size": "dim",
    "size": "dim",
    "negative": "noise",
    "ns_exponent": "noise_power",
    "workers": "threads",
    "random_state": "seed",
    "iter": "epochs",
    "max_final_vocab": "max_vocab",
}
_ALIASES = {
    **{theirs: f"here it is called {ours!r}" for theirs, ours in RENAMED.items()},
    "alpha": "leave it out, or set optimizer='sgd' with lr; under AdaGrad, lr is another thing",
    "freeze": "pass it to train()",
    "sg": "choose model='skip-lbl' or model='cbow-lbl'",
    "sentences": "pass the text to train()",
    **dict.fromkeys(CorpusOptions(), "it is an option of Corpus"),
}


def _check_window(name: str, value: object) -> int | tuple[int, int]:
    if not isinstance(value, tuple | list):
        return int(integer(1, WIDEST_WINDOW)(name, value))
    if len(value) != 2:
        raise UsageError(f"window must be one number or a pair (left, right), not {quoted(value)}")
    left, right = (integer(0, WIDEST_WINDOW)("each side of window", side) for side in value)
    if left + right == 0:
        raise UsageError("window must hold at least one word")
    return left, right


def _check_subwords(name: str, value: object) -> tuple[int, int] | None:
    if isinstance(value, bool | np.bool_):
        return _USUAL_NGRAM_LENGTHS if value else None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise UsageError(
            "subwords must be True, or a pair of n-gram lengths such as (3, 6), not "
            f"{quoted(value)}"
        )
    check = integer(1, _LONGEST_NGRAM)
    shortest, longest = (check("each length of subwords", length) for length in value)
    if shortest > longest:
        raise UsageError(f"subwords must have the shorter length first, not {quoted(value)}")
    return shortest, longest


def lengths(text: str) -> tuple[int, int]:
    """Returns the two n-gram lengths in the text of the flag --subwords."""
    match = re.fullmatch(r"(\d{1,9}), ?(\d{1,9})", text)
    if not match:
        raise ArgumentTypeError(f"give it alone, or two lengths such as 3,6; not {quoted(text)}")
    return int(match[1]), int(match[2])


def window(text: str) -> int | tuple[int, ...]:
    """Returns the number or the numbers in the text of the flag --window. argparse shows this
    function's name in its message."""
    if "," in text:
        return tuple(map(int, text.split(",")))
    return int(text)


@dataclass(frozen=True)
class Settings(Record):
    """What the user asked for. `None` asks for a tuned default."""

    model: str = option("cbow-lbl", one_of(*MODELS), ", ".join(MODELS))
    dim: int = option(100, integer(1, 4096), "numbers in a vector", int)
    window: int | tuple[int, int] | None = option(
        None, _check_window, "context words on each side, or LEFT,RIGHT", window
    )
    noise: int = option(10, integer(1, 1000), "noise words for each predicted word", int)
    noise_power: float = option(0.75, real(-1, 2), "draw noise by count to this power", float)
    share_noise: bool = option(True, switch, "let groups of predictions share noise", bool)
    window_weights: str | None = option(
        None, one_of("flat", "linear"), "flat, or linear: near words count for more"
    )
    prior: str = option(
        "noise",
        one_of("noise", "none"),
        "tied models: P(w|h) is Pn(w) exp(s) (noise) or exp(s) (none)",
    )
    position_weights: bool | None = option(
        None, switch, "learn a weight vector for each place in the window", bool
    )
    share_positions: bool | None = option(
        None, switch, "one weight vector for all places but the two beside the centre", bool
    )
    optimizer: str | None = option(None, one_of("sgd", "adagrad"), "sgd or adagrad")
    lr: float | None = option(
        None, real(0, above=True), "the context vectors' starting rate, which falls linearly", float
    )
    epochs: int = option(5, integer(1, 10**9), "passes over the corpus", int)
    sample: float | None = option(
        None, real(0, 1), "subsample words more frequent than this share; 0 is off", float
    )
    min_count: int = option(5, integer(0, 2**62), "drop words seen fewer times", int)
    max_vocab: int | None = option(None, integer(1), "keep only this many frequent words", int)
    threads: int | None = option(
        None, thread_count, "threads; by default, the CPUs that this process may use", int
    )
    seed: int = option(1, integer(0, 2**64 - 1), "with one thread, fixes every bit", int)
    work_dir: str | None = option(
        None, path, "folder for the token cache, 4 bytes a word; by default, the temporary one"
    )
    refine: bool | None = option(
        None, switch, "steady the vectors in a last pass over the text", bool
    )
    subwords: tuple[int, int] | None = option(
        None,
        _check_subwords,
        "use spelling, for rare and unseen words: n-grams of 3 to 6 characters, or MIN,MAX",
        lengths,
        alone=True,
    )

    @property
    def architecture(self) -> Architecture:
        """The model's row in the table of models."""
        return MODELS[self.model]

    @property
    def sides(self) -> tuple[int, int]:
        """The words in a window to the left and to the right of its centre."""
        window = self.window or self.architecture.window
        return window if isinstance(window, tuple) else (window, window)

    def with_the_models_defaults(self) -> Settings:
        """Returns these settings with the defaults filled in that depend on the model alone."""
        names = ("window_weights", "position_weights", "share_positions", "optimizer")
        defaults = {name: getattr(self.architecture, name) for name in names if self[name] is None}
        return replace(self, **defaults)


@dataclass(frozen=True)
class TunedSettings(Settings):
    """What a run uses, and its model keeps: every default is filled in."""

    window: int | tuple[int, int] = field(kw_only=True)
    window_weights: str = field(kw_only=True)
    position_weights: bool = field(kw_only=True)
    share_positions: bool = field(kw_only=True)
    optimizer: str = field(kw_only=True)
    refine: bool = field(kw_only=True)
    lr: float = field(kw_only=True)
    sample: float = field(kw_only=True)
    threads: int = field(kw_only=True)


def comparable(settings: Settings) -> dict[str, object]:
    """Returns the settings as a dict that is the same after a trip through JSON. Pairs are lists,
    and a window is always its two sides."""
    values: dict[str, object] = dict(settings)
    if settings.window:
        values["window"] = list(settings.sides)
    if settings.subwords:
        values["subwords"] = list(settings.subwords)
    return values


def _refuse_text_as_model(model: object) -> None:
    """A `Trainer`'s first argument is the model, where a user may put the text or its file."""
    is_name = isinstance(model, str) and (model in MODELS or not os.path.isfile(model))
    if not is_name:
        raise UsageError(
            f"model must be one of {', '.join(MODELS)}, not {quoted(model)}; the text goes to "
            "train(), as in Trainer().train(text)"
        )


def check_settings(given: Mapping[str, object]) -> Settings:
    """Returns the `Settings` for a user's keywords. It raises an error for an unknown name, a bad
    value, or values that do not go together."""
    _refuse_text_as_model(given.get("model", ""))
    settings = checked(Settings, given, _ALIASES)
    if settings.architecture.tied and settings.position_weights is False:
        raise UsageError(
            f"{settings.model} needs position_weights, as they are all that tells a word's two "
            "roles apart; vlbl and ivlbl train without them"
        )
    if settings.share_positions and not settings.with_the_models_defaults().position_weights:
        raise UsageError("share_positions needs position_weights (--position-weights) to be on")
    if not settings.architecture.tied and settings.prior != "noise":
        raise UsageError(f"prior is for the tied models; {settings.model} learns a bias instead")
    return settings
