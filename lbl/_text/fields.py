"""Finds the fields of an object, or the columns of a table, that the options ask for."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lbl._io.blocks import Damaged
from lbl._text.columns import Row
from lbl._text.faults import Broken
from lbl._text.options import CorpusOptions
from lbl._text.remarks import FIELDS, Remark

MOST_WORDS_IN_SHORT_NAME = 2  # a longer name may be a text itself
_MOST_NAMES_SHOWN = 40
_LONGEST_NAME_SHOWN = 40
_NAMES_OF_IDS = ("", "id", "unnamed: 0", "__index_level_0__")  # most are a saved pandas index


class Unclear(Damaged):
    """Only the user can say how this is to be read, so it is never skipped."""


def plain_name(name: str) -> str:
    """Returns a field's name without what may differ between its spellings: case, Unicode's form,
    a byte order mark and the spaces around it."""
    return unicodedata.normalize("NFC", name).strip("\ufeff").strip().casefold()


def find_field(wanted: str, names: Sequence[str]) -> str | None:
    """Returns the one of `names` that is `wanted`, or else the first with the same `plain_name`,
    or else None."""
    if wanted in names:
        return wanted
    return next((name for name in names if plain_name(name) == plain_name(wanted)), None)


def listed(names: Sequence[str]) -> str:
    """Returns the clause of a message that tells the user which fields there are."""
    shown = [repr(name[:_LONGEST_NAME_SHOWN]) for name in names[:_MOST_NAMES_SHOWN]]
    if len(names) > _MOST_NAMES_SHOWN:
        shown.append("...")
    return f"the fields are {', '.join(shown) or 'none'}"


def chosen(field: str, names: Sequence[str], how: str) -> Remark:
    """Returns the remark that the text is taken from `field`, which is one of `names`. `how` begins
    the line for the log, and is empty if there is to be none."""
    subject = f"{field!r} ({listed(names)})"  # for the warning if the field turns out to be empty
    return Remark(FIELDS, subject, f"{how} in {field!r}" if how else "")


def _text_field(names: Sequence[str], options: CorpusOptions) -> str:
    if named := options.text_field or find_field("text", names):
        return named
    taken = {*_NAMES_OF_IDS, *map(plain_name, options.other_fields)}
    left = [name for name in names if plain_name(name) not in taken]
    if len(left) == 1 and 1 <= len(left[0].split()) <= MOST_WORDS_IN_SHORT_NAME:
        return left[0]
    raise Unclear(f"say which field holds the text with text_field (--text-field); {listed(names)}")


def choose_columns(names: Sequence[str], options: CorpusOptions, owner: str) -> list[int]:
    """Returns the place in `names` of the text, and then of each of `options.other_fields`.

    Unless the options name it, the text is the field called `text`, or else the only one that is
    nothing else. A missing field raises `Broken`, whose message calls the record or table `owner`.
    """
    columns = []
    for wanted in (_text_field(names, options), *options.other_fields):
        found = find_field(wanted, names)
        if found is None:
            raise Broken(f"{owner} has no field {wanted!r}; {listed(names)}")
        if names.count(found) > 1:
            raise Unclear(f"two columns are called {found!r}; rename one")
        columns.append(names.index(found))
    return columns


class Objects:
    """Picks the wanted fields out of one source's records, which each bring their own names.

    `format` is a file's, as the log calls it, and is empty for a source in memory.
    """

    def __init__(self, options: CorpusOptions, format: str = "") -> None:
        self._options = options
        self._format = format
        self._text_name = ""  # the plain name of the text's field, once a record has had one
        self.keys: list[Hashable] = []  # all those of the last record
        self.fields: list[Hashable] = []  # the wanted keys, as the last record spelled them

    @property
    def is_settled(self) -> bool:
        """Whether the fields go by their exact names, whatever other fields a record has."""
        return self.fields == [self._options.text_field, *self._options.other_fields]

    def rows(self, values: Iterable[tuple[int, object]]) -> Iterator[Row | Remark]:
        """Takes records, each after its line. Yields a row for each, and a remark on the text's
        field. A record that is no mapping is itself the text, unless a file must have objects."""
        for line, value in values:
            if type(value) is not dict and not isinstance(value, Mapping):
                needs_objects = self._format and (self.fields or self._options.has_fields)
                if needs_objects and not isinstance(value, Broken):
                    value = Broken("the record is not a JSON object; each must be one")
                yield line, value
                continue
            try:
                keys = [*value]
                if (keys != self.keys or not keys) and (remark := self._choose_fields(keys)):
                    yield remark
                yield line, *map(value.__getitem__, self.fields)
            except Broken as fault:
                yield line, fault
            except Unclear as doubt:
                raise Unclear(str(doubt), line) from None

    def _choose_fields(self, keys: list[Hashable]) -> Remark | None:
        """Sets `keys` and `fields` for a record with these keys. For the first record, it returns a
        remark on the text's field."""
        names = list(map(str, keys))
        columns = choose_columns(names, self._options, "the record")
        self.keys = keys
        self.fields = [keys[column] for column in columns]
        text_name = names[columns[0]]
        if self._text_name:
            if self._text_name != plain_name(text_name):
                rivals = f"{self._text_name!r} or {text_name!r}"
                raise Unclear(f"say in text_field (--text-field) if it is {rivals}")
            return None
        self._text_name = plain_name(text_name)
        if self._text_name == "text":  # a later record that lacks it is broken, and no new guess
            self._options = replace(self._options, text_field="text")
        return chosen(text_name, names, f"{self._format}, with the text" if self._format else "")
