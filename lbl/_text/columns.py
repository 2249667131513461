"""What every parser gives: batches of values in columns."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lbl._text.remarks import Remark

_BATCH = 1 << 18  # characters, about


class Columns(NamedTuple):
    """A record that cannot be parsed has a `Broken` for its text."""

    lines: Sequence[int]  # or the numbers of rows or items
    texts: Sequence[Any]
    ids: Sequence[Any] = ()
    times: Sequence[Any] = ()
    groups: Sequence[Any] = ()

    def between(self, start: int, stop: int) -> Columns:
        return Columns._make(column[start:stop] for column in self)


Parsed = Iterator[Columns | Remark]
Row = tuple[Any, ...]  # a value for each of the first columns


def batched(rows: Iterable[Row | Remark]) -> Parsed:
    """The first batches are small, for whoever wants only the first records."""
    batch, size, most = list[Row](), 0, 1 << 8
    try:
        for row in rows:
            if isinstance(row, Remark):
                yield row
                continue
            if batch and (size > most or len(row) != len(batch[0])):
                yield Columns(*zip(*batch, strict=True))
                batch, size, most = [], 0, min(2 * most, _BATCH)
            batch.append(row)
            size += 16 + operator.length_hint(row[1])
    except Exception:  # what came before a fault is good
        yield from [Columns(*zip(*batch, strict=True))] if batch else []
        raise
    yield from [Columns(*zip(*batch, strict=True))] if batch else []
