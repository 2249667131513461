"""Questions ignore letter case, by upper case as in gensim."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from lbl._base.arrays import Floats
from lbl._vectors.vectors import Vectors


def fold(vectors: Vectors, word: str) -> str:
    return vectors._rules.normalize(word).upper()


def forms_of(vectors: Vectors, limit: int | None = None) -> dict[str, list[int]]:
    """The rows that spell each folded word, most frequent first."""
    rows: dict[str, list[int]] = {}
    for row, word in enumerate(vectors.words[:limit]):
        rows.setdefault(fold(vectors, word), []).append(row)
    return rows


def has_subwords(vectors: Vectors) -> bool:
    return vectors._contents.ngram_table is not None


def built_from_spelling(vectors: Vectors, words: Iterable[str]) -> dict[str, Floats]:
    """For those of these unknown words that subwords can build, by folded word."""
    built: dict[str, Floats] = {}
    if has_subwords(vectors):
        is_lower = all(word == word.lower() for word in vectors.words)
        for word in dict.fromkeys(words):
            with suppress(KeyError):
                built.setdefault(fold(vectors, word), vectors[word.lower() if is_lower else word])
    return built
