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


def new_table() -> TokenTable:
    return TokenTable(free_memory() * 3 // 4)


def refuse_overflow(table: TokenTable) -> None:
    if table.full:
        raise OutOfMemoryError(
            f"the corpus has more distinct tokens than memory holds: {len(table):,} of them fill "
            f'the {size_text(table.budget)} that can be spared; try tokenizer="words" and '
            "lowercase, or take ids and hashes out of the text"
        )


def through(ids: Ids, id_map: Ids) -> Ids:
    """`id_map[ids]`, where DROPPED stays DROPPED."""
    padded = np.append(id_map, np.uint32(DROPPED))
    mapped = np.empty_like(ids)
    for at in range(0, len(ids), step := 1 << 18):  # numpy widens the indices that it is given
        padded.take(ids[at : at + step], out=mapped[at : at + step], mode="clip")
    return mapped


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """A token's number is its place here. The order means nothing, unless it is `ranked`."""

    lines: Bytes  # UTF-8, with a line feed after each token
    counts: Counts

    @classmethod
    def of(cls, tokens: Sequence[str], counts: Counts) -> TokenCounts:
        return cls(np.frombuffer("\n".join([*tokens, ""]).encode(), np.uint8), counts)

    @classmethod
    def empty(cls) -> TokenCounts:
        return cls.of([], np.empty(0, np.int64))

    @classmethod
    def total(cls, parts: Iterable[TokenCounts]) -> TokenCounts:
        table = new_table()
        for part in parts:
            table.add_lines(part.lines, part.counts)
            refuse_overflow(table)
        return cls(*table.drain()[:2])

    def __len__(self) -> int:
        return len(self.counts)

    def tokens(self) -> list[str]:
        return str(self.lines.data, "utf-8").split("\n")[:-1]

    @property
    def starts(self) -> Counts:
        """Where each token's line begins, and where the last one ends."""
        return np.append(0, np.flatnonzero(self.lines == ord("\n")) + 1)

    def take(self, numbers: Counts) -> TokenCounts:
        """Returns these tokens, in this order."""
        return TokenCounts(_lines.take(self.lines, self.starts, numbers), self.counts[numbers])

    def most_common(self, count: int) -> list[tuple[str, int]]:
        least = np.partition(self.counts, -count)[-count] if len(self) > count else 0
        ranked, _ = self.select(self.counts >= least).ranked()
        top = ranked.select(np.arange(len(ranked)) < count)
        return list(zip(top.tokens(), top.counts.tolist(), strict=True))

    def select(self, chosen: Flags) -> TokenCounts:
        return TokenCounts(_lines.select(self.lines, chosen.view(np.uint8)), self.counts[chosen])

    def ranked(self) -> tuple[TokenCounts, Counts]:
        """In a vocabulary's order, and the number that each token had before."""
        lines, order = _lines.rank(self.lines, self.counts)
        return TokenCounts(lines, self.counts[order]), order

    def places_in(self, other: TokenCounts) -> Ids:
        """Each token's number in `other`, or DROPPED."""
        return TokenIndex(other).places_of(self)

    def split(self, parts: int) -> Iterator[TokenCounts]:
        starts = self.starts
        for part in range(parts):
            first, last = (len(self) * n // parts for n in (part, part + 1))
            yield TokenCounts(self.lines[starts[first] : starts[last]], self.counts[first:last])

    def digest(self) -> int:
        return _lines.digest(self.lines, self.counts)


class TokenIndex:
    """Finds tokens' numbers in one list, in compiled code."""

    def __init__(self, tokens: TokenCounts) -> None:
        self._table = new_table()
        ids = self._table.add_lines(tokens.lines, tokens.counts)
        refuse_overflow(self._table)
        self._numbers = np.empty(int(ids.max(initial=0)) + 1, np.uint32)
        self._numbers[ids] = np.arange(len(ids))

    def places_of(self, tokens: TokenCounts) -> Ids:
        """DROPPED for those that the list lacks."""
        return through(self._table.find_lines(tokens.lines, len(tokens)), self._numbers)
