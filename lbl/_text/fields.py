"""Which field of an object, or which column of a table, holds the text, the id or the time."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lbl._io.blocks import Damaged
from lbl._text.columns import Row
from lbl._text.faults import Broken
from lbl._text.options import CorpusOptions
from lbl._text.remarks import FIELDS, Remark


class Unclear(Damaged):
    """Only the user can say how this is to be read, so it is never skipped."""


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip("\ufeff").strip().casefold()


def find_field(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if plain_name(name) == plain_name(wanted)), None)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:40])
    return f"the fields are {shown or 'none'}" + (", ..." if len(names) > 40 else "")


def chosen(field: str, names: Sequence[str], how: str) -> Remark:
    """Its subject is for the case that the field turns out to be empty."""
    return Remark(FIELDS, f"{field!r} ({listed(names)})", how and f"{how} in {field!r}")


def choose_columns(names: Sequence[str], options: CorpusOptions, owner: str) -> list[int]:
    """Of the text, and then of the id and the time if they are wanted. Unless it is named, the
    text is the field called `text`, or else the only one that is not an id or a time."""
    others = options.other_fields
    if not (text := options.text_field or find_field("text", names)):
        taken = {"", "id", "unnamed: 0", "__index_level_0__", *map(plain_name, others)}
        text, *rivals = [name for name in names if plain_name(name) not in taken] or [""]
        if rivals or not 0 < len(text.split()) < 3:  # a longer name may be a text itself
            advice = "say which field holds the text with text_field (--text-field)"
            raise Unclear(f"{advice}; {listed(names)}")
    columns = []
    for wanted in (text, *others):
        if (found := find_field(wanted, names)) is None:
            raise Broken(f"{owner} has no field {wanted!r}; {listed(names)}")
        if names.count(found) > 1:
            raise Unclear(f"two columns are called {found!r}; rename one")
        columns.append(names.index(found))
    return columns


class Objects:
    """One source's records that each bring their own field names. Other values pass as texts,
    unless the source is a file in this `format` that has objects."""

    def __init__(self, options: CorpusOptions, format: str = "") -> None:
        self._options, self._format = options, format
        self._text = ""
        self.keys: list[Any] = []  # of the last record
        self.fields: list[Any] = []  # as the last record spelled them

    @property
    def is_settled(self) -> bool:
        """Whether the fields go by their exact names, whatever other fields a record has."""
        return self.fields == [self._options.text_field, *self._options.other_fields]

    def rows(self, values: Iterable[tuple[int, Any]]) -> Iterator[Row | Remark]:
        for line, value in values:
            if type(value) is not dict and not isinstance(value, Mapping):
                needs_objects = self._format and (self.fields or self._options.has_fields)
                if needs_objects and not isinstance(value, Broken):
                    value = Broken("the record is not a JSON object; each must be one")
                yield line, value
                continue
            try:
                if self.keys != (keys := [*value]) or not keys:
                    yield from self._choose(keys)
                yield line, *map(value.__getitem__, self.fields)
            except Broken as fault:
                yield line, fault
            except Unclear as doubt:
                raise Unclear(str(doubt), line) from None

    def _choose(self, keys: list[Any]) -> Iterator[Remark]:
        columns = choose_columns(names := list(map(str, keys)), self._options, "the record")
        self.keys, self.fields, text = keys, [keys[n] for n in columns], names[columns[0]]
        if self._text and self._text != plain_name(text):
            raise Unclear(f"say in text_field (--text-field) if it is {self._text!r} or {text!r}")
        if not self._text:
            self._text = plain_name(text)
            yield chosen(text, names, self._format and f"{self._format}, with the text")
            if self._text == "text":
                self._options = replace(self._options, text_field="text")
