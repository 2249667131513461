"""Which tokens become words."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lbl._arrays import Bytes, Counts
from lbl._errors import DataError
from lbl._labels import Labels
from lbl._reading._table import TokenTable
from lbl._reading.tokenizer import Rules


def key_text(key: Any) -> Any:
    """An integer stands for its decimal string."""
    return str(int(key)) if isinstance(key, numbers.Integral) else key


class RareTokens(NamedTuple):
    """The tokens that did not become words. A model keeps them, for more text may add to them."""

    lines: Bytes  # UTF-8, with a line feed after each token
    counts: Counts


@dataclass(frozen=True)
class Vocabulary:
    words: Labels
    counts: Counts

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> Vocabulary:
        """Most frequent first, and ties in order of spelling, so that nothing depends on the
        order in which the text was read."""
        words = sorted(counts)
        values = np.fromiter(map(counts.__getitem__, words), np.int64, len(words))
        order = np.argsort(-values, kind="stable")
        return cls(Labels(words[i] for i in order.tolist()), values[order])

    def __len__(self) -> int:
        return len(self.words)

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def find(self, key: Any, rules: Rules) -> int | None:
        """A key's place, as given or else in normal form."""
        word = key_text(key)
        if not isinstance(word, str):
            return None
        place = self.index.get(word)
        return self.index.get(rules.normalize(word)) if place is None else place


def choose_vocabulary(table: TokenTable, min_count: int, max_vocab: int | None) -> Vocabulary:
    least = min_count
    if max_vocab is not None and max_vocab < len(counts := table.counts()):
        counts.partition(-max_vocab)
        least = max(least, int(counts[-max_vocab]))
    words, counts = table.ranked(least)
    vocabulary = Vocabulary(Labels(words[:max_vocab]), counts[:max_vocab])
    if not vocabulary:
        raise DataError(
            f"min_count={min_count} leaves no word: the most frequent is seen "
            f"{table.counts().max()} times; lower min_count (--min-count) or add text"
        )
    return vocabulary
