"""Which tokens become words."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.errors import DataError
from lbl._base.labels import Labels
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A model's words. They only become Python's strings once somebody asks for `words`."""

    tokens: TokenCounts

    @classmethod
    def of(cls, tokens: TokenCounts) -> Vocabulary:
        ranked, _ = tokens.ranked()
        return cls(ranked)

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> Vocabulary:
        return cls.of(TokenCounts.of(list(counts), np.fromiter(counts.values(), np.int64)))

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def counts(self) -> Counts:
        return self.tokens.counts

    @functools.cached_property
    def words(self) -> Labels:
        return Labels(self.tokens.tokens())

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def places_of(self, tokens: TokenCounts) -> Ids:
        """Each token's place, or DROPPED. A short text does not feel the vocabulary's size."""
        if len(tokens) >= len(self):
            return tokens.places_in(self.tokens)
        return np.array([self.index.get(token, DROPPED) for token in tokens.tokens()], np.uint32)


@dataclass(frozen=True)
class VocabularyRule:
    """The words are exactly those `given`. Or else they are an `earlier` model's, and the most
    frequent tokens of the text that fit beside them, counted with that model's rare ones."""

    min_count: int
    max_vocab: int | None
    given: Vocabulary | None = None
    earlier: tuple[Vocabulary, TokenCounts] | None = None
    keeps_rows: bool = False  # of the earlier words, which the new ones then follow


def _most_frequent(tokens: TokenCounts, allowed: Flags, room: int | None) -> Flags:
    if room is None or np.count_nonzero(allowed) <= room:
        return allowed
    chosen = np.zeros_like(allowed)
    if room > 0:
        contenders = allowed & (tokens.counts >= np.partition(tokens.counts[allowed], -room)[-room])
        chosen[np.flatnonzero(contenders)[tokens.select(contenders).ranked()[1][:room]]] = True
    return chosen


class Choice(NamedTuple):
    vocabulary: Vocabulary
    rare_tokens: TokenCounts  # the others; a checkpoint keeps them, for more text may add to them
    places: Ids  # of the corpus's tokens among the words, or DROPPED


def choose_vocabulary(seen: TokenCounts, rule: VocabularyRule) -> Choice:
    if rule.given is not None:
        places = rule.given.places_of(seen)
        return Choice(rule.given, seen.select(places == DROPPED), places)
    tokens = seen
    is_word, room = np.zeros(len(tokens), bool), rule.max_vocab
    may_enter = ~is_word
    if rule.earlier is not None:
        words, rare = rule.earlier
        tokens = TokenCounts.total([tokens, words.tokens, rare])
        is_word, room = words.places_of(tokens) != DROPPED, room and room - len(words)
        may_enter = ~is_word & (tokens.places_in(seen) != DROPPED)  # only if it will be trained
    is_word |= _most_frequent(tokens, (tokens.counts >= rule.min_count) & may_enter, room)
    if not is_word.any():
        raise DataError(
            f"min_count={rule.min_count} leaves no word: the most frequent is seen "
            f"{tokens.counts.max()} times; lower min_count (--min-count) or add text"
        )
    ranked, order = tokens.select(is_word).ranked()
    vocabulary = Vocabulary(ranked)
    if rule.keeps_rows and rule.earlier is not None:
        rows = rule.earlier[0].places_of(ranked).argsort(kind="stable")  # DROPPED is the largest
        vocabulary = Vocabulary(ranked.take(rows))
    if tokens is seen:
        places = np.full(len(seen), DROPPED, np.uint32)
        places[np.flatnonzero(is_word)[order]] = np.arange(len(order))
    else:
        places = vocabulary.places_of(seen)
    return Choice(vocabulary, tokens.select(~is_word), places)
