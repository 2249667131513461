"""Documents that a program hands over: strings, token lists, records, mappings and tables."""

from __future__ import annotations

import itertools
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lbl._base.errors import UsageError, UsageTypeError, warn
from lbl._text import frames
from lbl._text.baskets import without_leading_id
from lbl._text.fields import Broken
from lbl._text.list_cells import are_lists, parse_list
from lbl._text.objects import Fields
from lbl._text.options import CorpusOptions
from lbl._text.values import is_missing, joined, label, list_text
from lbl._tokens.tokenizer import GAP

_NONE = object()  # as against a missing value, which is a fault


class Item(NamedTuple):
    text: str
    id: str | None
    number: int
    is_split: bool = False  # into tokens, with a GAP between
    time: Any = None
    fault: str = ""  # why it cannot be read


def _tokens(item: Any, place: str) -> list[str]:
    if isinstance(item, os.PathLike):
        mend = "to read files, pass a list that holds nothing but Path objects"
    elif isinstance(item, bytes | bytearray):
        mend = "decode it, or pass the open file"
    elif isinstance(item, Mapping):
        mend = "name a field that holds the text itself"
    elif isinstance(item, Iterable):
        tokens = item.tolist() if hasattr(item, "tolist") else list(frames.cells(item))
        return [token if isinstance(token, str) else _decimal(token, place) for token in tokens]
    else:
        mend = "a sequence of tokens is one document, so put it in a list"
    raise UsageTypeError(
        f"{place} is {type(item).__name__}, not a string or a list of tokens; {mend}"
    )


def _decimal(token: Any, place: str) -> str:
    if type(token) is int or (isinstance(token, numbers.Integral) and not isinstance(token, bool)):
        return str(token)
    raise UsageTypeError(
        f"{place}: a token must be a string or an integer, not {type(token).__name__}"
    )


class Documents:
    """One source's items. With `must_apply`, no other source could use the options that name
    fields, so an item that has none is an error."""

    def __init__(self, name: str, source: Any, options: CorpusOptions, must_apply: bool) -> None:
        self._name, self._source, self._options = name, source, options
        self._keeps_spaces = options.rules.keeps_spaces
        named = [field for field in ("text_field", "id_field") if options[field]]
        self._unused = " and ".join(named) if must_apply or options.events else ""
        self._columns = frames.columns_of(name, source, options)
        self._fields = Fields(options)
        self._has_lists = self._has_warned = False

    def __iter__(self) -> Iterator[Item]:
        """Tables may come one after another, as the chunks of a large one do."""
        count = 0
        for item in self._items():
            if isinstance(item, Item):
                yield item if item.number == count else item._replace(number=count)
                count += 1
            else:
                for row in Documents(self._name, item, self._options, False):
                    yield row._replace(number=count)
                    count += 1

    def _items(self) -> Iterator[Any]:
        absent = itertools.repeat(_NONE)
        rows: Iterable[tuple[Any, Any, Any]]
        if self._columns:
            cells = {role: frames.cells(column) for role, column in self._columns.items()}
            self._has_lists = are_lists(itertools.islice(frames.cells(self._columns["text"]), 60))
            rows = zip(
                cells["text"], cells.get("id", absent), cells.get("time", absent), strict=False
            )
        elif isinstance(self._source, Mapping):
            rows = zip(self._source.values(), self._source, absent, strict=False)
        else:
            rows = zip(frames.cells(self._source), absent, absent, strict=False)
        is_plain = not (self._unused or self._has_lists or self._options.leading_id)
        for number, (value, id, time) in enumerate(rows):
            if is_plain and id is _NONE and isinstance(value, str):
                yield Item(value, None, number)
                continue
            if id is _NONE and type(value) is not list and frames.is_table(value):
                yield value
                continue
            try:
                yield self._item(number, value, id, time)
            except Broken as fault:
                yield Item("", None, number, fault=str(fault))

    def _item(self, number: int, value: Any, id: Any, time: Any) -> Item:
        if not self._columns:
            value, id, time = self._unpacked(number, value, id)
        if self._options.events:
            text, is_split = label(value, "the item"), True
        else:
            text, is_split = self._text(value, number)
        if self._options.leading_id:
            id, text = without_leading_id(text, GAP if is_split else self._options.separator)
        name = None if id is _NONE else label(id, "the id")
        return Item(text, name, number, is_split, None if time is _NONE else time)

    def _unpacked(self, number: int, value: Any, id: Any) -> tuple[Any, Any, Any]:
        place = f"{self._name}, item {number}"
        if isinstance(value, Mapping):
            record = {str(name): cell for name, cell in value.items()}
            text, *others = self._fields.of(record, lambda: place)
            return text, others[0] if others else id, others[1] if others[1:] else _NONE
        if self._unused:
            raise UsageError(
                f"{self._unused} cannot apply, as {place} is {type(value).__name__} and has no "
                "fields; leave that out, or pass a DataFrame or dicts"
            )
        if not (hasattr(value, "words") and hasattr(value, "tags")):  # gensim's TaggedDocument
            return value, id, _NONE
        tags = (
            list(value.tags)
            if isinstance(value.tags, Iterable) and not isinstance(value.tags, str)
            else [value.tags]
        )
        if len(tags) > 1 and not self._has_warned:
            self._has_warned = True
            warn(f"{place} has several tags; a document has one id, so only the first is used")
        return value.words, tags[0] if tags else id, _NONE

    def _text(self, value: Any, number: int) -> tuple[str, bool]:
        if isinstance(value, str):
            tokens = parse_list(value) if self._has_lists else None
            return (value, False) if tokens is None else list_text(tokens, self._keeps_spaces)
        if isinstance(value, list | tuple):
            try:
                return joined(value, self._keeps_spaces), True
            except TypeError:
                pass  # not all are strings
        elif is_missing(value):
            return "", False
        elif (
            self._columns and isinstance(value, numbers.Real) and frames.is_table(self._source)
        ):  # a cell that looked like one
            return label(value, "the text"), False
        return joined(_tokens(value, f"{self._name}, item {number}"), self._keeps_spaces), True
