"""The forms in which users give words and vectors to a query."""

from __future__ import annotations

import numbers
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeGuard, TypeVar, overload

import numpy as np

from lbl._base import options
from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._text.labels import key_text

T = TypeVar("T")

_LARGEST_WEIGHT = 1e9


def one_vector(given: object, dim: int, or_else: str) -> Floats:
    """Returns a user's value as a vector of `dim` finite numbers, or raises `UsageError`.
    `or_else` tells the message what else the user could have given."""
    with suppress(TypeError, ValueError):
        vector = np.asarray(given, np.float32).reshape(dim)
        if np.isfinite(vector).all():
            return vector
    raise UsageError(f"expected {or_else}, or {dim} finite numbers, not {quoted(given)}")


def is_word(given: object) -> bool:
    """Returns whether a value is of a type that stands for one word."""
    return isinstance(given, str | numbers.Integral | uuid.UUID)


def _has_weight(term: object) -> TypeGuard[tuple[object, object]]:
    """Returns whether this is a pair of a word or a vector, and its weight."""
    if not isinstance(term, tuple) or len(term) != 2:
        return False
    first, weight = term
    is_component = isinstance(first, numbers.Real) and not is_word(first)
    return not is_component and isinstance(weight, numbers.Real)


def _listed(given: object) -> list[object]:
    """Returns the terms in one argument. One word or one vector stands for a list of it."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        return [key_text(given)]
    if is_word(given):
        return [given]
    items = list(given)
    if all(isinstance(item, numbers.Integral) for item in items):  # integers are words
        return items
    is_vector = all(isinstance(item, numbers.Real) for item in items)
    return [given] if is_vector or _has_weight(given) else items


def _weighted(term: object, sign: float) -> tuple[object, float]:
    """Returns a term's word or vector, with its own weight if it has one, or else with `sign`."""
    if not _has_weight(term):
        return term, sign
    word_or_vector, weight = term
    check = options.real(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    return word_or_vector, check("a word's weight", weight)


def signed_terms(word: object, positive: object, negative: object) -> list[tuple[object, float]]:
    """Takes the arguments of `most_similar`, and returns each word or vector with its weight."""
    added = _listed(word) + _listed(positive)
    subtracted = _listed(negative)
    if not added and not subtracted:
        raise UsageError("most_similar needs a word, or positive or negative ones")
    terms = [_weighted(term, 1.0) for term in added]
    terms += [_weighted(term, -1.0) for term in subtracted]
    return terms


@overload
def collection(name: str, given: Iterable[T]) -> list[T]: ...
@overload
def collection(name: str, given: object) -> list[object]: ...
def collection(name: str, given: object) -> Sequence[object]:
    """Returns the items of the argument `name`, which must be iterable and not a bare string."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise UsageTypeError(f"{name} takes a list of words, not {quoted(given)}")
    return list(given)


def unlearned(word: object) -> str:
    """Returns what to say of a word whose vector is all zeros."""
    return f"{quoted(word)} has a vector of zeros, as nothing was learned about it"
