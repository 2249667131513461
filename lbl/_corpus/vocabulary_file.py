"""Reads a vocabulary that the user gives: a mapping, or word2vec's file of words and counts."""

from __future__ import annotations

import numbers
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lbl._base.errors import DataError, quoted
from lbl._base.options import path
from lbl._corpus.vocabulary import Vocabulary
from lbl._text.labels import key_text
from lbl._text.small_files import read_lines, split_rows
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import CONTROL

_ENTRY = re.compile(r"[ \t]*(.+?)[ \t]+(\d{1,19})\s*")
_COUNT_IN_TABLE = re.compile(r"[,;]\W*\d")
_HEADER = re.compile(r"(?i)\s(count|freq)\w*\s*$")
_UNUSED_LINE_END = ("</s>", "0")  # word2vec's own entry, for a text without line ends
_COUNT_LIMIT = 2**56
_SHOWN_LENGTH = 60  # characters of a wrong line

_Entry = tuple[str, object, object]  # its place for messages, and an unchecked word and count


def _lines_of(name: str) -> list[tuple[str, str]]:
    """Returns the place and the text of each line that is not blank. Of a table with commas or
    semicolons, the text is the last two columns."""
    lines = [(place, line) for place, line in read_lines(name) if line.strip()]
    if not lines:
        return []
    _, last_line = lines[-1]
    if _ENTRY.fullmatch(last_line) or not _COUNT_IN_TABLE.search(last_line):
        return lines
    return [(place, " ".join(row[-2:])) for place, row in split_rows(lines, ",;", 2)]


def _entries_of_file(name: str) -> Iterator[_Entry]:
    for number, (place, line) in enumerate(_lines_of(name)):
        if entry := _ENTRY.fullmatch(line):
            word, count = entry.groups()
            if (word, count) != _UNUSED_LINE_END:
                yield place, word, int(count)
        elif not (number == 0 and _HEADER.search(line)):
            shown = line.strip()[:_SHOWN_LENGTH]
            raise DataError(f"{place}: expected a word and its count, not {shown!r}")


def _entries_of_mapping(counts: Mapping[object, object]) -> Iterator[_Entry]:
    for word, count in counts.items():
        yield f"vocabulary[{quoted(word)}]", key_text(word), count


class GivenCounts(NamedTuple):
    """The words and counts that a user has given, checked but still spelled as they were."""

    counts: Mapping[str, int]
    is_from_file: bool

    @classmethod
    def read(cls, given: object, rules: Rules) -> GivenCounts:
        """Returns the counts in a mapping or in the file at a path. Raises at a wrong entry."""
        if isinstance(given, Mapping):
            entries = _entries_of_mapping(given)
        else:
            entries = _entries_of_file(path("vocabulary, if not a mapping,", given))
        counts: Counter[str] = Counter()
        for place, word, count in entries:
            if not isinstance(word, str) or not _is_word(word, rules):
                raise DataError(f"{place}: a word must be text without whitespace")
            if not isinstance(count, numbers.Integral) or not 0 < int(count) < _COUNT_LIMIT:
                raise DataError(
                    f"{place}: a count must be a whole number above 0, not {quoted(count)}"
                )
            counts[word] += int(count)
        if not counts:
            raise DataError("the given vocabulary is empty")
        return cls(counts, is_from_file=not isinstance(given, Mapping))

    def vocabulary(self, rules: Rules) -> Vocabulary:
        """Returns the words in their normal forms under these rules. The counts of words with one
        normal form add up, as they do in the corpus."""
        normal_form = rules.imported if self.is_from_file else rules.normalize
        counts: Counter[str] = Counter()
        for word, count in self.counts.items():
            counts[normal_form(word)] += count
        return Vocabulary.from_counts(counts)


def _is_word(word: str, rules: Rules) -> bool:
    """Other tools split on ASCII's spaces alone, so their words may hold any other."""
    has_space = " " in word or "\t" in word
    if not word.strip(" \t") or CONTROL.search(word) or (has_space and not rules.keeps_spaces):
        return False
    return word.encode(errors="replace").decode() == word  # not if it has a lone surrogate
