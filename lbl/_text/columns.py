"""What every parser gives: batches of records, with their values in columns."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from lbl._base.arrays import Counts
from lbl._text.options import CorpusOptions
from lbl._text.remarks import Remark

# The size of a batch is about that of its texts, in characters or tokens.
_FIRST_BATCH = 1 << 8
_LARGEST_BATCH = 1 << 18
_SIZE_OF_EMPTY_ROW = 16

Column = Sequence[Any]  # a source's unchecked values, until `records` has converted them
Row = tuple[Any, ...]  # a record's line, and then its values in the order of a `Layout`
_OddRow = TypeVar("_OddRow", bound=tuple[int, ...])


class Columns(NamedTuple):
    """A batch of records. A column that the records lack is empty. A record that cannot be parsed
    has a `Broken` for its text."""

    lines: Sequence[int]  # or the numbers of rows or items
    texts: Column = ()
    ids: Column = ()
    times: Column = ()
    groups: Column = ()

    def between(self, start: int, stop: int) -> Columns:
        """Returns the records from number `start` up to, but without, number `stop`."""
        return Columns._make(column[start:stop] for column in self)


Parsed = Iterator[Columns | Remark]


class Layout(NamedTuple):
    """Says what each of a record's values is. A parser finds the text first, and then the values of
    `CorpusOptions.other_fields`."""

    fields: tuple[str, ...]  # of `Columns`, one for each value

    @classmethod
    def of(cls, options: CorpusOptions) -> Layout:
        """Returns the layout of the records that are read under `options`."""
        if not options._group_field:
            return WITHOUT_GROUPS
        if options.id_field:
            return cls(("texts", "ids", "groups"))
        return cls(("texts", "groups"))

    def columns(self, lines: Sequence[int] | Counts, values: Iterable[Column]) -> Columns:
        """Returns a batch with each column of `values` in its own field. The records may lack the
        last of the layout's fields."""
        named = dict(zip(self.fields, values, strict=False))
        return Columns(lines, **named)  # type: ignore[arg-type]

    def of_rows(self, rows: Sequence[Row]) -> Columns:
        """Returns one or more rows of the same length as a batch."""
        lines, *values = zip(*rows, strict=True)
        return self.columns(lines, values)


# A record may have an id without `id_field`: a mapping's key, a tag, or that of a <doc>.
WITHOUT_GROUPS = Layout(("texts", "ids", "times"))


def batched(rows: Iterable[Row | Remark], layout: Layout = WITHOUT_GROUPS) -> Parsed:
    """Yields the rows in batches, and each remark as soon as it comes. The first batches are small,
    for a caller that wants only the first records."""
    batch: list[Row] = []
    size = 0
    full_size = _FIRST_BATCH
    try:
        for row in rows:
            if isinstance(row, Remark):
                yield row
                continue
            if batch and (size > full_size or len(row) != len(batch[0])):
                yield layout.of_rows(batch)
                batch = []
                size = 0
                full_size = min(2 * full_size, _LARGEST_BATCH)
            batch.append(row)
            size += _SIZE_OF_EMPTY_ROW + operator.length_hint(row[1])
    except Exception:
        if batch:  # what came before a fault is good
            yield layout.of_rows(batch)
        raise
    if batch:
        yield layout.of_rows(batch)


def interleaved(usual: Columns, odd: Iterable[_OddRow]) -> Iterator[Columns | list[_OddRow]]:
    """Puts what a compiled splitter has found back in the file's order. Yields stretches of the
    `usual` rows, and between them lists of neighbouring `odd` ones. Each odd row is a tuple that
    begins with the number of usual rows before it."""
    n_done = 0
    for n_before, neighbours in itertools.groupby(odd, operator.itemgetter(0)):
        if n_before > n_done:
            yield usual.between(n_done, n_before)
        n_done = n_before
        yield list(neighbours)
    if len(usual.lines) > n_done:
        yield usual.between(n_done, len(usual.lines))
