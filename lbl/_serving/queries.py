"""The forms in which users give words and vectors to a query."""

from __future__ import annotations

import difflib
import itertools
import numbers
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from lbl._base import options
from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._text.labels import key_text

_MOST_SPELLINGS = 300_000  # of the most frequent words, which takes under a second


def nearest_spellings(word: str, words: Iterable[str]) -> str:
    """The end of an error's message. Of words that are equally near, the more frequent wins."""
    matcher, scored = difflib.SequenceMatcher(b=(plain := word[:100].casefold())), []
    letters = set(plain)
    for rank, other in enumerate(itertools.islice(words, _MOST_SPELLINGS)):
        if "_" in other and plain in other.casefold().split("_"):  # it lives on in a phrase
            scored.append((-1.9, rank, other))
        elif abs(len(other) - len(plain)) <= 2 and len(letters ^ set(other.casefold())) <= 3:
            matcher.set_seq1(other.casefold())
            if matcher.quick_ratio() >= 0.7 and (ratio := matcher.ratio()) >= 0.7:
                # Letters that have changed places are a slip of the hand.
                scored.append((-(ratio + matcher.quick_ratio()), rank, other))
    close = [quoted(other) for *_, other in sorted(scored)[:3]]
    return f"; did you mean {' or '.join(close)}?" if close else ""


def one_vector(given: Any, dim: int, or_else: str) -> Floats:
    with suppress(TypeError, ValueError):
        if np.isfinite(vector := np.asarray(given, np.float32).reshape(dim)).all():
            return vector
    raise UsageError(f"expected {or_else}, or {dim} finite numbers, not {quoted(given)}")


def is_word(given: Any) -> bool:
    return isinstance(given, str | numbers.Integral | uuid.UUID)


def _has_weight(term: Any) -> bool:
    is_pair = isinstance(term, tuple) and len(term) == 2
    is_term = is_pair and (is_word(term[0]) or not isinstance(term[0], numbers.Real))
    return is_term and isinstance(term[1], numbers.Real)


def _listed(given: Any) -> list[Any]:
    """One word or one vector stands for a list of it."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        return [key_text(given)]
    if is_word(given) or (
        _has_weight(given) and not all(isinstance(x, numbers.Integral) for x in given)
    ):
        return [given]
    items = list(given)
    is_vector = items and all(isinstance(x, numbers.Real) for x in items)
    return [given] if is_vector and not all(map(is_word, items)) else items


def signed_terms(word: Any, positive: Any, negative: Any) -> list[tuple[Any, float]]:
    """Each word or vector of a `most_similar` query, with its weight."""
    terms = [(term, 1.0) for term in (*_listed(word), *_listed(positive))]
    if not (terms := terms + [(term, -1.0) for term in _listed(negative)]):
        raise UsageError("most_similar needs a word, or positive or negative ones")
    check = options.real(-1e9, 1e9)
    return [
        (t[0], check("a word's weight", t[1])) if _has_weight(t) else (t, sign) for t, sign in terms
    ]


def collection(name: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise UsageTypeError(f"{name} takes a list of words, not {quoted(given)}")
    return list(given)


def unlearned(word: object) -> str:
    """Returns what to say of a word whose vector is all zeros."""
    return f"{quoted(word)} has a vector of zeros, as nothing was learned about it"
