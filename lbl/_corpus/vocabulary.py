"""Chooses which tokens of a corpus become a model's words, and in what order."""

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
        """Returns the vocabulary of all these tokens, most frequent first."""
        ranked, _ = tokens.ranked()
        return cls(ranked)

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> Vocabulary:
        """Returns the vocabulary of all the mapping's words, most frequent first."""
        return cls.of(TokenCounts.of(list(counts), np.fromiter(counts.values(), np.int64)))

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def counts(self) -> Counts:
        """The count of each word."""
        return self.tokens.counts

    @functools.cached_property
    def words(self) -> Labels:
        """The words, in the order of their vectors."""
        return Labels(self.tokens.tokens())

    @functools.cached_property
    def index(self) -> dict[str, int]:
        """The place of each word."""
        return {word: place for place, word in enumerate(self.words)}

    def places_of(self, tokens: TokenCounts) -> Ids:
        """Returns each token's place among the words, or DROPPED. Once `index` is made, a few
        tokens take no longer for a large vocabulary."""
        if len(tokens) >= len(self):
            return tokens.places_in(self.tokens)
        return np.array([self.index.get(token, DROPPED) for token in tokens.tokens()], np.uint32)


@dataclass(frozen=True)
class VocabularyRule:
    """Says how to choose the words.

    If a vocabulary is `given`, the words are exactly those. Otherwise they are the most frequent
    tokens of the text. `earlier` has the words and the rare tokens of a model that is continued:
    its words all stay, and the counts of both are added to those of the text.
    """

    min_count: int
    max_vocab: int | None
    given: Vocabulary | None = None
    earlier: tuple[Vocabulary, TokenCounts] | None = None
    keeps_rows: bool = False  # of the earlier words, which the new ones then follow


class Choice(NamedTuple):
    """The words that were chosen, and what becomes of each token of the corpus."""

    vocabulary: Vocabulary
    rare_tokens: TokenCounts  # the others; a checkpoint keeps them, for more text may add to them
    places: Ids  # of the corpus's tokens among the words, or DROPPED


def _most_frequent(tokens: TokenCounts, allowed: Flags, room: int | None) -> Flags:
    """Returns flags for the most frequent of the allowed tokens, as many as there is room for."""
    if room is None or np.count_nonzero(allowed) <= room:
        return allowed
    chosen = np.zeros_like(allowed)
    if room > 0:
        least_count = np.partition(tokens.counts[allowed], -room)[-room]
        is_contender = allowed & (tokens.counts >= least_count)
        _, order = tokens.select(is_contender).ranked()  # which settles ties
        chosen[np.flatnonzero(is_contender)[order[:room]]] = True
    return chosen


def _refuse_no_words(tokens: TokenCounts, is_word: Flags, min_count: int) -> None:
    if not is_word.any():
        raise DataError(
            f"min_count={min_count} leaves no word: the most frequent is seen "
            f"{tokens.counts.max()} times; lower min_count (--min-count) or add text"
        )


def _fresh_choice(seen: TokenCounts, rule: VocabularyRule) -> Choice:
    is_word = _most_frequent(seen, seen.counts >= rule.min_count, rule.max_vocab)
    _refuse_no_words(seen, is_word, rule.min_count)
    words, order = seen.select(is_word).ranked()
    places = np.full(len(seen), DROPPED, np.uint32)
    places[np.flatnonzero(is_word)[order]] = np.arange(len(order))
    return Choice(Vocabulary(words), seen.select(~is_word), places)


def _continued_choice(
    seen: TokenCounts, old_words: Vocabulary, old_rare_tokens: TokenCounts, rule: VocabularyRule
) -> Choice:
    tokens = TokenCounts.total([seen, old_words.tokens, old_rare_tokens])
    is_old = old_words.places_of(tokens) != DROPPED
    is_seen = tokens.places_in(seen) != DROPPED  # a new word must be in the text, to be trained
    may_enter = ~is_old & is_seen & (tokens.counts >= rule.min_count)
    room = None if rule.max_vocab is None else rule.max_vocab - len(old_words)
    is_word = is_old | _most_frequent(tokens, may_enter, room)
    _refuse_no_words(tokens, is_word, rule.min_count)
    words, _ = tokens.select(is_word).ranked()
    if rule.keeps_rows:
        old_places = old_words.places_of(words)  # DROPPED is the largest, so new words come last
        words = words.take(old_places.argsort(kind="stable"))
    vocabulary = Vocabulary(words)
    return Choice(vocabulary, tokens.select(~is_word), vocabulary.places_of(seen))


def choose_vocabulary(seen: TokenCounts, rule: VocabularyRule) -> Choice:
    """Takes the counts of a corpus. Returns the words that the rule chooses, with the `places` that
    `encode` needs to rewrite the corpus."""
    if rule.given is not None:
        places = rule.given.places_of(seen)
        return Choice(rule.given, seen.select(places == DROPPED), places)
    if rule.earlier is not None:
        old_words, old_rare_tokens = rule.earlier
        return _continued_choice(seen, old_words, old_rare_tokens, rule)
    return _fresh_choice(seen, rule)
