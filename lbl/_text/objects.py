"""Records that each bring their own field names: JSON objects, and dicts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from lbl._base.errors import DataError
from lbl._text.fields import (
    Broken,
    find_field,
    guess_text_field,
    listed,
    plain_name,
    possible_texts,
    unclear,
)
from lbl._text.options import CorpusOptions


def _words(value: Any) -> int:
    return len(value.split()) if isinstance(value, str) else 0


class Fields:
    """A text field that was guessed from the first record stays open to doubt."""

    def __init__(self, options: CorpusOptions) -> None:
        self._options = options
        self.wanted: list[str] = []  # the text's, the id's and the time's, as first spelled
        self.is_doubtful = False

    def _choose(self, names: list[str], place: Callable[[], str]) -> list[str]:
        options = self._options
        if not (text := options.text_field or guess_text_field(names, options)):
            raise DataError(f"{place()}: {unclear(names)}")
        self.is_doubtful = not options.text_field and plain_name(text) != "text"
        given = filter(None, (text, options.id_field, options.time_field))
        return [find_field(name, names) or name for name in given]

    def _refuse_rivals(self, record: Mapping[str, Any], place: Callable[[], str]) -> None:
        own = self.wanted[0]
        for name in possible_texts(record, self._options):
            is_longer = _words(record[name]) > max(_words(record.get(own)), 1)
            if plain_name(name) != plain_name(own) and (plain_name(name) == "text" or is_longer):
                raise DataError(
                    f"{place()}: the first record has only {own!r}, but this one has {name!r} too; "
                    "say which holds the text with text_field (--text-field)"
                )

    def of(self, record: Mapping[str, Any], place: Callable[[], str]) -> list[Any]:
        """The text, and the id and the time if they are wanted."""
        self.wanted = self.wanted or self._choose(list(record), place)
        if self.is_doubtful:
            self._refuse_rivals(record, place)
        values = []
        for wanted in self.wanted:
            if (name := wanted if wanted in record else find_field(wanted, list(record))) is None:
                raise Broken(f"the record has no field {wanted!r}; {listed(list(record))}")
            values.append(record[name])
        return values
