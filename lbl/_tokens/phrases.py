"""Runs of tokens that become one token."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts
from lbl._tokens.counts import TokenCounts
from lbl._tokens.tokenizer import is_punctuation

JOINT = "_"


def is_open_at(token: str, end: int) -> bool:
    """Returns whether a phrase may go on past one end of a token, as it may not past the comma of
    `York,`. `end` is 0 for the token's first character, and -1 for its last."""
    character = token[end]
    if character.isalnum():
        return True
    is_punctuation_or_symbol = unicodedata.category(character)[0] in "PS"
    return not is_punctuation_or_symbol and not is_punctuation(token)


class KnownRuns(NamedTuple):
    """Runs of tokens, in the form that is quickest to look up."""

    runs: frozenset[tuple[str, ...]]
    longest: int  # in tokens


class NumberedRuns(NamedTuple):
    """Runs of tokens, in the form that compiled code takes."""

    tokens: TokenCounts  # the distinct ones, with counts of 0
    numbers: Counts  # all runs end to end, as numbers of those tokens
    starts: Counts  # where each run starts in `numbers`, and where the last one ends


@dataclass(frozen=True, repr=False)
class Phrases:
    """The runs of tokens that one pass joins. A text is joined from left to right. Where several
    runs begin at one token, the longest wins."""

    runs: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.runs)

    @functools.cached_property
    def known(self) -> KnownRuns:
        """The runs as a set, and the length of the longest."""
        return KnownRuns(frozenset(self.runs), max(map(len, self.runs), default=0))

    def join(self, tokens: Sequence[str]) -> list[str]:
        """Returns the tokens of one short text, with each phrase as one token. A corpus is joined
        on its ids instead, in `lbl._corpus.phrase_joining`."""
        runs, longest = self.known
        joined = []
        start = 0
        while start < len(tokens):
            size = max(min(longest, len(tokens) - start), 1)
            while size > 1 and tuple(tokens[start : start + size]) not in runs:
                size -= 1
            joined.append(JOINT.join(tokens[start : start + size]))
            start += size
        return joined

    @functools.cached_property
    def numbered(self) -> NumberedRuns:
        """The runs with a number in place of each token."""
        number_of: dict[str, int] = {}
        numbers = [
            number_of.setdefault(token, len(number_of)) for run in self.runs for token in run
        ]
        tokens = TokenCounts.of(list(number_of), np.zeros(len(number_of), np.int64))
        starts = np.cumsum([0, *map(len, self.runs)])
        return NumberedRuns(tokens, np.array(numbers, np.int64), starts)
