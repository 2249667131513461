"""The ids of a corpus's documents. Running numbers cost no memory until someone asks for them."""

from __future__ import annotations

import array
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lbl._base.errors import DataError, quoted
from lbl._base.labels import Labels

_OWN_IDS = "each document needs its own, and the records of one document must be neighbours"
_MOST_DIGITS = 19  # of a running number


@dataclass(slots=True)
class Batch:
    """Neighbouring documents of one file. Either all have `ids` and `lines`, or none."""

    name: str  # of the file
    count: int = 0
    ids: list[str] = field(default_factory=list)
    lines: array.array[int] = field(default_factory=lambda: array.array("q"))
    unit: str = "line"  # what `lines` counts
    groups: list[str] = field(default_factory=list)  # only for `compare`, and never stored
    root: str = ""  # what the id of a file leaves out of its path

    def place(self, number: int) -> str:
        """Returns where the batch's document of this number was read, for a message."""
        if not self.ids:
            return f"{self.name}, by its running number"
        return f"{self.name}, {self.unit} {self.lines[number]}" if self.lines else self.name


class DocumentIds:
    """The id of each document, by its row. A document without an id of its own is known by its
    *running number*, which is its row."""

    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self.batches = [batch for batch in batches if batch.count]
        self._count = sum(batch.count for batch in self.batches)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for batch, rows in self._batches_with_rows():
            yield from batch.ids or map(str, rows)

    def _batches_with_rows(self) -> Iterator[tuple[Batch, range]]:
        start = 0
        for batch in self.batches:
            yield batch, range(start, start + batch.count)
            start += batch.count

    @property
    def are_numbers(self) -> bool:
        """Whether all documents are known by their running numbers."""
        return not any(batch.ids for batch in self.batches)

    def first(self, count: int) -> Batch:
        """Returns the first so many documents of a model that was loaded, which has one batch."""
        (stored,) = self.batches
        return Batch(stored.name, count, stored.ids[:count])

    @functools.cached_property
    def as_list(self) -> Labels:
        """All ids, in the order of their rows."""
        return Labels(self)

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self)}

    def find(self, id: str) -> int | None:
        """Returns the row of the document with this id, or None if there is none."""
        if not self.are_numbers:
            return self._rows.get(id)
        if not (id.isascii() and id.isdigit() and len(id) <= _MOST_DIGITS):
            return None
        row = int(id)
        has_leading_zeros = str(row) != id
        return None if has_leading_zeros or row >= len(self) else row

    def at(self, row: int) -> str:
        """Returns the id of the document in this row."""
        return str(row) if self.are_numbers else self.as_list[row]

    def _place(self, row: int) -> str:
        for batch, rows in self._batches_with_rows():
            if row in rows:
                return batch.place(row - rows.start)
        raise IndexError(row)

    def refuse_numbers_in_use(self) -> None:
        """Raises if the running number of a document without an id is an earlier document's id.
        Such a document is a new one, so its number must be free."""
        named: set[str] = set()
        for batch, rows in self._batches_with_rows():
            if batch.ids:
                named.update(batch.ids)
            elif named and (taken := named.intersection(map(str, rows))):
                raise DataError(f"a document of {batch.name} needs an id, as {min(taken)} is taken")

    def refuse_repeats(self, advice: str = _OWN_IDS) -> None:
        """Raises if two documents have one id. The message ends with the `advice`."""
        if self.are_numbers:
            return
        first_rows: dict[str, int] = {}
        for row, id in enumerate(self):
            first = first_rows.setdefault(id, row)
            if first != row:
                raise DataError(
                    f"the document id {quoted(id)} is used twice: at {self._place(first)}, and at "
                    f"{self._place(row)}; {advice}"
                )
