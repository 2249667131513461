"""The `word count` file of word2vec and gensim."""

from __future__ import annotations

import numbers
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lbl._base.errors import DataError, quoted
from lbl._base.options import path
from lbl._corpus.vocabulary import Vocabulary
from lbl._text.labels import key_text
from lbl._text.small_files import read_lines, split_rows
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import CONTROL

_ENTRY = re.compile(r"[ \t]*(.+?)[ \t]+(\d{1,19})\s*")


def _in_file(name: str) -> Iterator[tuple[str, str, int]]:
    lines = [(place, line) for place, line in read_lines(name) if line.strip()]
    if lines and not _ENTRY.fullmatch(lines[-1][1]) and re.search(r"[,;]\W*\d", lines[-1][1]):
        lines = [(place, " ".join(row[-2:])) for place, row in split_rows(lines, ",;", 2)]
    for number, (place, line) in enumerate(lines):
        if entry := _ENTRY.fullmatch(line):
            if entry.groups() != ("</s>", "0"):  # word2vec's own, for a text without line ends
                yield place, entry[1], int(entry[2])
        elif number or not re.search(r"(?i)\s(count|freq)\w*\s*$", line):  # or it is a header
            raise DataError(f"{place}: expected a word and its count, not {line.strip()[:60]!r}")


class GivenCounts(NamedTuple):
    counts: Mapping[str, int]
    is_from_file: bool

    @classmethod
    def read(cls, given: Any, rules: Rules) -> GivenCounts:
        """From a file or a mapping."""
        entries: Iterator[tuple[str, Any, Any]]
        if isinstance(given, Mapping):
            entries = ((f"vocabulary[{quoted(w)}]", key_text(w), n) for w, n in given.items())
        else:
            entries = _in_file(path("vocabulary, if not a mapping,", given))
        counts: Counter[str] = Counter()
        for place, word, count in entries:
            if not isinstance(word, str) or not _is_word(word, rules):
                raise DataError(f"{place}: a word must be text without whitespace")
            if not isinstance(count, numbers.Integral) or not 0 < int(count) < 2**56:
                raise DataError(
                    f"{place}: a count must be a whole number above 0, not {quoted(count)}"
                )
            counts[word] += int(count)
        if not counts:
            raise DataError("the given vocabulary is empty")
        return cls(counts, not isinstance(given, Mapping))

    def vocabulary(self, rules: Rules) -> Vocabulary:
        """Words with one normal form add up, as they do in the corpus."""
        normal: Counter[str] = Counter()
        for word, count in self.counts.items():
            normal[rules.imported(word) if self.is_from_file else rules.normalize(word)] += count
        return Vocabulary.from_counts(normal)


def _is_word(word: str, rules: Rules) -> bool:
    """Other tools split on ASCII's spaces alone, so their words may hold any other."""
    has_space = " " in word or "\t" in word
    if not word.strip(" \t") or CONTROL.search(word) or (has_space and not rules.keeps_spaces):
        return False
    return word.encode(errors="replace").decode() == word
