"""Document ids. Running numbers cost no memory until someone asks for them."""

from __future__ import annotations

import array
import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lbl._base.errors import DataError, quoted
from lbl._base.labels import Labels

_OWN_IDS = "each document needs its own, and the records of one document must be neighbours"


@dataclass(slots=True)
class Batch:
    """Neighbouring documents of one file. Either all have `ids` and `lines`, or none."""

    name: str
    count: int = 0
    ids: list[str] = field(default_factory=list)
    lines: array.array[int] = field(default_factory=lambda: array.array("q"))
    unit: str = "line"
    groups: list[str] = field(default_factory=list)  # only for `compare`, and never stored
    root: str = ""  # what the id of a file leaves out of its path

    def place(self, number: int) -> str:
        if not self.ids:
            return f"{self.name}, by its running number"
        return f"{self.name}, {self.unit} {self.lines[number]}" if self.lines else self.name


class DocumentIds:
    """A document without an id of its own is known by its row's number."""

    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self.batches = [batch for batch in batches if batch.count]
        self._count = sum(batch.count for batch in self.batches)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        row = 0
        for batch in self.batches:
            yield from batch.ids or map(str, range(row, row + batch.count))
            row += batch.count

    @property
    def are_numbers(self) -> bool:
        return not any(batch.ids for batch in self.batches)

    def first(self, count: int) -> Batch:
        """So many documents of a model that was loaded."""
        (stored,) = self.batches
        return Batch(stored.name, count, stored.ids[:count])

    @functools.cached_property
    def as_list(self) -> Labels:
        return Labels(self)

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self)}

    def find(self, id: str) -> int | None:
        if not self.are_numbers:
            return self._rows.get(id)
        is_number = id.isascii() and id.isdigit() and len(id) < 20 and str(int(id)) == id
        return int(id) if is_number and int(id) < len(self) else None

    def at(self, row: int) -> str:
        return str(row) if self.are_numbers else self.as_list[row]

    def _place(self, row: int) -> str:
        starts = itertools.accumulate((batch.count for batch in self.batches), initial=0)
        pairs = zip(self.batches, starts, strict=False)
        return next(batch.place(row - start) for batch, start in pairs if row < start + batch.count)

    def refuse_numbers_in_use(self) -> None:
        """A document without an id is a new one, so its running number must be free."""
        named, row = set[str](), 0
        for batch in self.batches:
            numbers = map(str, range(row, row + batch.count)) if named and not batch.ids else ()
            if taken := named.intersection(numbers):
                raise DataError(f"a document of {batch.name} needs an id, as {min(taken)} is taken")
            named.update(batch.ids)
            row += batch.count

    def refuse_repeats(self, advice: str = _OWN_IDS) -> None:
        seen: dict[str, int] = {}
        for row, id in enumerate(() if self.are_numbers else self):
            if (first := seen.setdefault(id, row)) != row:
                raise DataError(
                    f"the document id {quoted(id)} is used twice: at {self._place(first)}, and at "
                    f"{self._place(row)}; {advice}"
                )
