"""The `word count` file of word2vec and gensim."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from lbl._base.errors import DataError, quoted
from lbl._base.options import path
from lbl._corpus.vocabulary import Vocabulary, key_text
from lbl._io.output import write
from lbl._text.small_files import read_lines
from lbl._tokens.tokenizer import SEPARATOR, Rules


def write_counts(name: str, vocabulary: Vocabulary) -> None:
    with write(name) as file:
        for word, count in zip(vocabulary.words, vocabulary.counts.tolist(), strict=True):
            file.write(f"{word} {count}\n".encode())


def _entries(given: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(given, Mapping):
        yield from ((f"vocabulary[{quoted(word)}]", key_text(word), n) for word, n in given.items())
        return
    for place, line in read_lines(path("vocabulary, if not a mapping,", given)):
        match line.split():
            case [word, count] if count.isdecimal() and len(count) < 20:
                yield place, word, int(count)
            case [_, *_]:
                raise DataError(
                    f"{place}: expected a word and its count, not {line.strip()[:60]!r}"
                )


def read_counts(given: Any) -> dict[str, int]:
    """From a file or a mapping."""
    counts: dict[str, int] = {}
    for place, word, count in _entries(given):
        if not isinstance(word, str) or not word or SEPARATOR.search(word) or _is_broken(word):
            raise DataError(f"{place}: a word must be text without whitespace")
        if not isinstance(count, numbers.Integral) or not 0 < int(count) < 2**56:
            raise DataError(f"{place}: a count must be a whole number above 0, not {quoted(count)}")
        counts[word] = counts.get(word, 0) + int(count)
    if not counts:
        raise DataError("the given vocabulary is empty")
    return counts


def given_vocabulary(counts: Mapping[str, int], rules: Rules) -> Vocabulary:
    """Words with one normal form add up, as they do in the corpus."""
    normal: Counter[str] = Counter()
    for word, count in counts.items():
        normal[rules.normalize(word)] += count
    return Vocabulary.from_counts(normal)


def _is_broken(word: str) -> bool:
    return word.encode(errors="replace").decode() != word
