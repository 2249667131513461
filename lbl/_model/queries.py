"""Questions to a set of word vectors, with gensim's arithmetic."""

from __future__ import annotations

import difflib
import itertools
import numbers
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from lbl._base import options
from lbl._base.arrays import Floats
from lbl._base.errors import UnknownKeyError, UsageError, UsageTypeError, quoted, warn
from lbl._corpus.vocabulary import key_text
from lbl._model.neighbours import Neighbours, normalized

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
    wrong = UsageError(f"expected {or_else}, or {dim} finite numbers, not {quoted(given)}")
    try:
        vector = np.asarray(given, np.float32).reshape(dim)
    except (TypeError, ValueError):
        raise wrong from None
    if not np.isfinite(vector).all():
        raise wrong
    return vector


def _is_word(given: Any) -> bool:
    return isinstance(given, str | numbers.Integral | uuid.UUID)


def _has_weight(term: Any) -> bool:
    is_pair = isinstance(term, tuple) and len(term) == 2
    is_term = is_pair and (_is_word(term[0]) or not isinstance(term[0], numbers.Real))
    return is_term and isinstance(term[1], numbers.Real)


def _listed(given: Any) -> list[Any]:
    """One word or one vector stands for a list of it."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        return [key_text(given)]
    if _is_word(given) or (
        _has_weight(given) and not all(isinstance(x, numbers.Integral) for x in given)
    ):
        return [given]
    items = list(given)
    is_vector = items and all(isinstance(x, numbers.Real) for x in items)
    return [given] if is_vector and not all(map(_is_word, items)) else items


class WordSpace:
    """`find` gives a word's row if it has one, and `vector` its vector, or raises a `KeyError`."""

    def __init__(
        self,
        words: Sequence[str],
        vectors: Floats,
        find: Callable[[Any], int | None],
        vector: Callable[[Any], Floats],
    ) -> None:
        self.words, self._neighbours = words, Neighbours(vectors)
        self.find, self.vector, self._dim = find, vector, vectors.shape[1]

    def _direction(self, given: Any) -> Floats:
        """A word counts with unit length, and a vector as it is."""
        if _is_word(given := key_text(given)):
            return normalized(self.vector(given)[None]).ravel()
        return one_vector(given, self._dim, "a word")

    def most_similar(
        self, word: Any, positive: Any, negative: Any, topn: Any, restrict: Any = None
    ) -> list[tuple[str, float]]:
        count = options.integer(0)("topn", topn)
        among = options.optional(options.integer(0), "restrict", restrict) or None
        terms = [(term, 1.0) for term in (*_listed(word), *_listed(positive))]
        if not (terms := terms + [(term, -1.0) for term in _listed(negative)]):
            raise UsageError("most_similar needs a word, or positive or negative ones")
        total, own = np.zeros(self._dim, np.float32), []
        for term, weight in terms:
            if _has_weight(term):
                term, weight = term[0], options.real(-1e9, 1e9)("a word's weight", term[1])
            total += np.float32(weight) * self._direction(term)
            if _is_word(term) and (row := self.find(term)) is not None:
                own.append(row)
        rows, cosines = self._neighbours.nearest(total, count, own, among)
        return list(zip(map(self.words.__getitem__, rows), cosines, strict=True))

    def similarity(self, a: Any, b: Any) -> float:
        first, second = normalized(np.array([self._direction(a), self._direction(b)]))
        return float(np.clip(first @ second, -1, 1))

    def doesnt_match(self, words: Any) -> Any:
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise UsageTypeError(f"doesnt_match takes a list of words, not {quoted(words)}")
        known, units, errors = [], [], []
        for word in words:
            try:
                units.append(self._direction(word))
                known.append(word)
            except UnknownKeyError as error:
                errors.append(error)
        if not known:
            raise UsageError(
                "none of the words has a vector" + "".join(f": {e}" for e in errors[:1])
            )
        if errors:
            warn(f"doesnt_match leaves out {len(errors):,} word(s): {errors[0]}")
        return known[int(np.argmin(np.array(units) @ np.mean(units, axis=0)))]
