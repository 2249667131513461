"""Questions ignore letter case, by upper case as in gensim."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from lbl._base.arrays import Floats
from lbl._vectors.vectors import Vectors

Forms = dict[str, list[int]]  # the rows that spell each folded word, most frequent first


def fold(vectors: Vectors, word: str) -> str:
    """Returns the one spelling that all letter cases of a word share."""
    return vectors._rules.normalize(word).upper()


def forms_of(vectors: Vectors, limit: int | None = None) -> Forms:
    """Returns the rows that spell each folded word, among the first `limit` rows."""
    rows: Forms = {}
    for row, word in enumerate(vectors.words[:limit]):
        rows.setdefault(fold(vectors, word), []).append(row)
    return rows


def has_subwords(vectors: Vectors) -> bool:
    """Returns whether the vectors can build one for an unknown word."""
    return vectors._contents.ngram_table is not None


def built_from_spelling(vectors: Vectors, words: Iterable[str]) -> dict[str, Floats]:
    """Returns a vector for each of these unknown words that subwords can build, by folded word."""
    if not has_subwords(vectors):
        return {}
    is_lower_case = all(word == word.lower() for word in vectors.words)
    built: dict[str, Floats] = {}
    for word in dict.fromkeys(words):
        spelling = word.lower() if is_lower_case else word
        with suppress(KeyError):
            built.setdefault(fold(vectors, word), vectors[spelling])
    return built
