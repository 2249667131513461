"""Distinct tokens with their counts, at a few bytes each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Bytes, Counts, Flags, Ids
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._tokens import _lines
from lbl._tokens._sentinels import DROPPED
from lbl._tokens._table import TokenTable

_TABLE_SHARE = 0.75  # of the free memory
_IDS_AT_ONCE = 1 << 18  # numpy makes a wider copy of the indices that it is given


def new_table() -> TokenTable:
    """Returns an empty table of tokens, which may grow to fill most of the free memory."""
    return TokenTable(int(free_memory() * _TABLE_SHARE))


def refuse_overflow(table: TokenTable) -> None:
    """Raises `OutOfMemoryError` if the table has had no room for some token."""
    if table.full:
        raise OutOfMemoryError(
            f"the corpus has more distinct tokens than memory holds: {len(table):,} of them fill "
            f'the {size_text(table.budget)} that can be spared; try tokenizer="words" and '
            "lowercase, or take ids and hashes out of the text"
        )


def through(ids: Ids, id_map: Ids) -> Ids:
    """Returns `id_map[ids]`, where DROPPED stays DROPPED."""
    padded = np.append(id_map, np.uint32(DROPPED))  # an id past the map is clipped to this entry
    mapped = np.empty_like(ids)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        some = slice(start, start + _IDS_AT_ONCE)
        padded.take(ids[some], out=mapped[some], mode="clip")
    return mapped


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """A list of distinct tokens, and how often each occurs. A token's number is its place in the
    list. The order means nothing, unless the list comes from `ranked`."""

    lines: Bytes  # UTF-8, with a line feed after each token
    counts: Counts

    @classmethod
    def of(cls, tokens: Sequence[str], counts: Counts) -> TokenCounts:
        """Returns these tokens with these counts. No token may hold a line feed."""
        lines = "\n".join([*tokens, ""]).encode()
        return cls(np.frombuffer(lines, np.uint8), counts)

    @classmethod
    def empty(cls) -> TokenCounts:
        """Returns a list without tokens."""
        return cls.of([], np.empty(0, np.int64))

    @classmethod
    def total(cls, parts: Iterable[TokenCounts]) -> TokenCounts:
        """Returns each token of any part once, with the sum of its counts."""
        table = new_table()
        for part in parts:
            table.add_lines(part.lines, part.counts)
            refuse_overflow(table)
        lines, counts, _ = table.drain()
        return cls(lines, counts)

    def __len__(self) -> int:
        return len(self.counts)

    def tokens(self) -> list[str]:
        """Returns the tokens as strings."""
        return str(self.lines.data, "utf-8").split("\n")[:-1]

    @property
    def starts(self) -> Counts:
        """Where each token's line begins, and where the last one ends."""
        return np.append(0, np.flatnonzero(self.lines == ord("\n")) + 1)

    def take(self, numbers: Counts) -> TokenCounts:
        """Returns the tokens with these numbers, in this order. No number may come twice."""
        return TokenCounts(_lines.take(self.lines, self.starts, numbers), self.counts[numbers])

    def most_common(self, count: int) -> list[tuple[str, int]]:
        """Returns the `count` most frequent tokens with their counts, most frequent first."""
        least = np.partition(self.counts, -count)[-count] if len(self) > count else 0
        candidates = self.select(self.counts >= least)  # with ties, these may be too many
        ranked, _ = candidates.ranked()
        top = ranked.select(np.arange(len(ranked)) < count)
        return list(zip(top.tokens(), top.counts.tolist(), strict=True))

    def select(self, chosen: Flags) -> TokenCounts:
        """Returns the tokens whose flag in `chosen` is set."""
        return TokenCounts(_lines.select(self.lines, chosen.view(np.uint8)), self.counts[chosen])

    def ranked(self) -> tuple[TokenCounts, Counts]:
        """Returns the tokens in a vocabulary's order, which is most frequent first and then by
        spelling, and the number that each token had before."""
        lines, order = _lines.rank(self.lines, self.counts)
        return TokenCounts(lines, self.counts[order]), order

    def places_in(self, other: TokenCounts) -> Ids:
        """Returns each token's number in `other`, or DROPPED for a token that `other` lacks."""
        return TokenIndex(other).places_of(self)

    def split(self, parts: int) -> Iterator[TokenCounts]:
        """Yields the list in so many consecutive parts, with about as many tokens in each."""
        starts = self.starts
        for part in range(parts):
            first = len(self) * part // parts
            stop = len(self) * (part + 1) // parts
            yield TokenCounts(self.lines[starts[first] : starts[stop]], self.counts[first:stop])

    def digest(self) -> int:
        """Returns a hash of the tokens and their counts, whatever their order."""
        return _lines.digest(self.lines, self.counts)


class TokenIndex:
    """Finds tokens' numbers in one list, in compiled code."""

    def __init__(self, tokens: TokenCounts) -> None:
        self._table = new_table()
        ids = self._table.add_lines(tokens.lines, tokens.counts)
        refuse_overflow(self._table)
        # The table has ids of its own, which this array maps to numbers in the list.
        self._numbers = np.empty(int(ids.max(initial=0)) + 1, np.uint32)
        self._numbers[ids] = np.arange(len(ids))

    def places_of(self, tokens: TokenCounts) -> Ids:
        """Returns each token's number in the list, or DROPPED for a token that the list lacks."""
        ids = self._table.find_lines(tokens.lines, len(tokens))
        return through(ids, self._numbers)
