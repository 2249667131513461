"""Runs of tokens that become one token."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Counts
from lbl._tokens.counts import TokenCounts
from lbl._tokens.tokenizer import is_punctuation

JOINT = "_"


def is_open_at(token: str, end: int) -> bool:
    """Whether a phrase may go on past this end of a token: 0 is its start, and -1 its end."""
    return token[end].isalnum() or (
        unicodedata.category(token[end])[0] not in "PS" and not is_punctuation(token)
    )


@dataclass(frozen=True, repr=False)
class Phrases:
    """They are joined from left to right. Where several begin at one token, the longest wins."""

    runs: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.runs)

    @functools.cached_property
    def known(self) -> tuple[frozenset[tuple[str, ...]], int]:
        return frozenset(self.runs), max(map(len, self.runs), default=0)

    def join(self, tokens: Sequence[str]) -> list[str]:
        """For one short text. A corpus is joined on its ids, in `lbl._corpus.phrase_joining`."""
        (known, longest), joined, at = self.known, [], 0
        while at < len(tokens):
            sizes = range(min(longest, len(tokens) - at), 1, -1)
            size = next((n for n in sizes if tuple(tokens[at : at + n]) in known), 1)
            joined.append(JOINT.join(tokens[at : at + size]))
            at += size
        return joined

    @functools.cached_property
    def numbered(self) -> tuple[TokenCounts, Counts, Counts]:
        """The distinct tokens; all runs end to end, as numbers of those; and where each starts."""
        numbers: dict[str, int] = {}
        members = [numbers.setdefault(token, len(numbers)) for run in self.runs for token in run]
        tokens = TokenCounts.of(list(numbers), np.zeros(len(numbers), np.int64))
        return tokens, np.array(members, np.int64), np.cumsum([0, *map(len, self.runs)])
