"""Which field of an object, or which column of a table, holds the text, the id or the time."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from lbl._text.options import CorpusOptions


class Record(NamedTuple):
    text: str | bytes
    id: str | None
    line: int  # or the number of a row or an item
    is_split: bool = False  # into tokens, with a GAP between
    time: Any = None


class Broken(Exception):
    """A record cannot be read. Whoever knows its place reports it."""


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip("\ufeff").strip().casefold()


def find_field(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if plain_name(name) == plain_name(wanted)), None)


def possible_texts(names: Iterable[str], options: CorpusOptions) -> list[str]:
    """The fields that are not known to be something else."""
    taken = {"", "id", "unnamed: 0", "__index_level_0__"}  # the last two are pandas' index
    taken |= {plain_name(name) for name in (options.id_field, options.time_field) if name}
    return [name for name in names if plain_name(name) not in taken]


def guess_text_field(names: Sequence[str], options: CorpusOptions) -> str | None:
    """The field called `text`, or else the only one that is not an id or a time."""
    others = possible_texts(names, options)
    return find_field("text", names) or (others[0] if len(others) == 1 else None)


def choose_columns(names: Sequence[str], options: CorpusOptions) -> list[int]:
    """Of the text, and then of the id and the time if they are wanted. A `LookupError` says that
    the user must choose, and `Broken` that the table lacks what was chosen."""
    if not (text_field := options.text_field or guess_text_field(names, options)):
        raise LookupError(unclear(names))
    columns = []
    for wanted in filter(None, (text_field, options.id_field, options.time_field)):
        if (found := find_field(wanted, names)) is None:
            raise Broken(f"the header has no field {wanted!r}; {listed(names)}")
        if names.count(found) > 1:
            raise LookupError(f"two columns are called {found!r}; rename one")
        columns.append(names.index(found))
    return columns


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:40])
    return f"the fields are {shown or 'none'}" + (", ..." if len(names) > 40 else "")


def unclear(names: Sequence[str]) -> str:
    return f"say which field holds the text with text_field (--text-field); {listed(names)}"


def _is_text(cell: Any) -> bool:
    return (
        any(map(str.isalpha, cell))
        if isinstance(cell, str)
        else isinstance(cell, list) and bool(cell)
    )


class EmptyField:
    """Notices a text field that is empty throughout, while another is not."""

    def __init__(self, options: CorpusOptions) -> None:
        self.is_empty, self._options = True, options
        self._others: dict[str, None] = {}

    def see(self, has_text: bool, cells: Iterable[tuple[str, Any]]) -> None:
        if has_text:
            self.is_empty = False
        elif self.is_empty and len(self._others) < 40:
            filled = (name for name, cell in cells if _is_text(cell))
            self._others |= dict.fromkeys(possible_texts(filled, self._options))

    def messages(self, name: str, field: str) -> list[str]:
        others = ", ".join(repr(other[:40]) for other in self._others if other != field)
        mend = "name the field with the text in text_field (--text-field)"
        message = f"{field!r} is empty in every row of {name}, and {others} is not; {mend}"
        return [message] if self.is_empty and others else []
