"""Suggests the words that a user may have meant by an unknown one."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from lbl._base.errors import quoted

_MOST_SEARCHED = 300_000  # of the most frequent words, which takes under a second
_MOST_HINTS = 3
_LONGEST_WORD = 100  # characters; the rest is not compared
_MOST_LENGTH_GAP = 2
_MOST_UNSHARED_LETTERS = 3
_LEAST_RATIO = 0.7  # of difflib's
_PHRASE_LIKENESS = 1.9  # of a phrase that holds the word; the word itself would have 2


class _Hint(NamedTuple):
    """The best hint sorts first."""

    unlikeness: float
    rank: int  # by frequency
    word: str


def nearest_spellings(word: str, words: Iterable[str]) -> str:
    """Returns the end of an error's message, which names those of `words` that are spelled most
    like `word`, or an empty string. Of words that are equally near, the earlier wins."""
    plain = word[:_LONGEST_WORD].casefold()
    letters = set(plain)
    matcher = difflib.SequenceMatcher(b=plain)
    hints = []
    for rank, other in enumerate(itertools.islice(words, _MOST_SEARCHED)):
        if "_" in other and plain in other.casefold().split("_"):  # the word lives on in a phrase
            hints.append(_Hint(-_PHRASE_LIKENESS, rank, other))
            continue
        if abs(len(other) - len(plain)) > _MOST_LENGTH_GAP:
            continue
        if len(letters ^ set(other.casefold())) > _MOST_UNSHARED_LETTERS:
            continue
        matcher.set_seq1(other.casefold())
        if matcher.quick_ratio() >= _LEAST_RATIO and matcher.ratio() >= _LEAST_RATIO:
            # The quick ratio ignores order, so it favours letters that have only changed places.
            likeness = matcher.ratio() + matcher.quick_ratio()
            hints.append(_Hint(-likeness, rank, other))
    best = [quoted(hint.word) for hint in sorted(hints)[:_MOST_HINTS]]
    return f"; did you mean {' or '.join(best)}?" if best else ""
