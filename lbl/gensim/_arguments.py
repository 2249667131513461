"""gensim's arguments, and what becomes of each."""

from __future__ import annotations

import inspect
import numbers
import os
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lbl import LBLError, Trainer
from lbl._base.errors import UsageError, UsageTypeError, suggestion
from lbl._base.options import integer
from lbl.gensim._types import Arguments

# Any other value than these would change the result in a way that lbl cannot follow.
_ONLY = {
    "max_vocab_size": (None, "max_final_vocab limits the vocabulary"),
    "trim_rule": (None, "leave the tokens out of the text"),
    "sorted_vocab": (1, "words are always in order of frequency"),
    "null_word": (0, "no window is padded"),
    "word_ngrams": (1, "gensim does not support that either"),
    "keep_raw_vocab": (False, "count the tokens with collections.Counter"),
    "dv": (None, "take the model's own dv"),
    "dv_mapfile": (None, "save dv, and load it with mmap"),
}
_RANGES = {
    "vector_size": integer(1, 4096),
    "window": integer(0, 1000),
    "min_count": integer(0),
    "epochs": integer(1),
    "max_final_vocab": integer(0),
    "min_n": integer(0, 16),
    "max_n": integer(0, 16),
    "bucket": integer(0, 2**31 - 1),
}


class UnsupportedError(LBLError, AttributeError):
    """A method or an attribute of gensim's that lbl does not have."""


def named(
    title: str, theirs: Sequence[type], values: Sequence[object], keywords: Mapping[str, object]
) -> tuple[Arguments, Arguments]:
    """Returns the arguments of a constructor that were given, and gensim's defaults for all.
    `theirs` has gensim's class, and then any to which that hands on its keywords."""
    signatures = [inspect.signature(kind) for kind in theirs]
    defaults = {
        name: parameter.default
        for signature in reversed(signatures)
        for name, parameter in signature.parameters.items()
        if parameter.kind is not parameter.VAR_KEYWORD
    }
    for name in keywords:
        if name not in defaults:
            raise UsageTypeError(f"{title} has no argument {name!r}{suggestion(name, defaults)}")
    given = signatures[0].bind(*values, **keywords).arguments
    given |= given.pop("kwargs", {})
    return given, defaults


def check(arguments: Arguments) -> None:
    """Refuses by name what cannot be honoured."""
    for name, value in arguments.items():
        if name in _ONLY and value != _ONLY[name][0]:
            raise UsageError(f"lbl cannot honour {name}={value!r}; {_ONLY[name][1]}")
        if name in _RANGES and value is not None:
            is_whole_float = name in ("min_count", "max_final_vocab") and isinstance(value, float)
            _RANGES[name](name, int(value) if is_whole_float else value)


def storable(value: object) -> object:
    """Returns an argument's value for JSON, or None if it only told gensim how to work."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | numbers.Real) else None


def trainer(arguments: Arguments, model: str, **settings: Any) -> Trainer:
    """Returns a `Trainer` for the arguments that a program has set."""
    if arguments.get("window"):
        settings["window"] = arguments["window"]
    if "ns_exponent" in arguments:
        settings["noise_power"] = arguments["ns_exponent"]
    if (arguments.get("workers") or 0) > 0:
        settings["threads"] = min(arguments["workers"], os.cpu_count() or 1)
    seed = arguments.get("seed", 1)
    settings["seed"] = secrets.randbits(64) if seed is None else seed
    return Trainer(model, progress=False, **settings)
