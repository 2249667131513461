"""Reads the documents that a program hands over: strings, token lists, records and tables."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Protocol, TypeGuard

from lbl._base.errors import UsageError, UsageTypeError, warn
from lbl._text import frames
from lbl._text.columns import Layout, Row, batched
from lbl._text.faults import Broken
from lbl._text.fields import Objects, Unclear
from lbl._text.labels import is_missing
from lbl._text.options import CorpusOptions
from lbl._text.records import Records, records
from lbl._text.remarks import BARE, FIELDS, Remark

# For the types that are often given as a document by mistake.
_ADVICE = {
    os.PathLike: "to read files, pass a list that holds nothing but Path objects",
    bytes | bytearray: "decode it, or pass the open file",
    Number: "a sequence of tokens is one document, so put it in a list",
}


class _Tagged(Protocol):
    """A document like gensim's `TaggedDocument`."""

    words: object
    tags: object


def _is_tagged(value: object) -> TypeGuard[_Tagged]:
    return hasattr(value, "words") and hasattr(value, "tags")


def _snapshot(value: object) -> object:
    """Returns a tuple for any collection of tokens, since a generator may fill one list again and
    again. Any other value stays."""
    if type(value) is list:
        return tuple(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return value
    return tuple(frames.values_of(value))


class _Reader:
    """Makes a row of each item of one source. The items take their numbers from `numbers`."""

    def __init__(self, name: str, options: CorpusOptions, numbers: Iterator[int]) -> None:
        self._name = name
        self._options = options
        self._numbers = numbers
        self._has_warned_of_tags = False

    def rows(self, source: object) -> Iterator[Row | Remark]:
        columns = frames.columns_of(source, self._options)
        if not columns:
            yield from self._item_rows(source)
        elif len(columns) == 1 and _is_tagged(next(frames.cells(columns[0]), None)):
            yield from self._item_rows(columns[0])
        else:
            yield from self._table_rows(columns)

    def _table_rows(self, columns: list[frames.Foreign]) -> Iterator[Row | Remark]:
        yield Remark(FIELDS, "")
        texts, *others = map(frames.cells, columns)
        if self._options._group_field:
            others[-1] = frames.group_cells(columns[-1])
        for values in zip(map(_snapshot, texts), *others, strict=True):
            yield next(self._numbers), *values

    def _item_rows(self, source: object) -> Iterator[Row | Remark]:
        """A mapping's values are the items, and its keys are their ids unless they have some."""
        keys = iter(source) if isinstance(source, Mapping) else None
        items = frames.cells(source.values() if isinstance(source, Mapping) else source)
        needs_fields = self._options.events or self._options._group_field
        objects = Objects(self._options)
        for row in objects.rows((next(self._numbers), item) for item in items):
            if isinstance(row, Remark):
                yield row
                continue
            number, text, *others = row
            has_other_fields = bool(others)
            if keys is not None:
                key = next(keys)
                others = others or [key]
            if type(text) is not str and type(text) is not list:
                if frames.is_table(text):
                    yield from self._chunk_rows(text, number)
                    continue
                is_field = has_other_fields or (bool(objects.fields) and isinstance(text, Number))
                if _is_tagged(text):
                    if not has_other_fields:
                        others = self._first_tag(text, number)
                    text = text.words
                if not is_field:
                    self._refuse_mistaken_type(text, number)
            if needs_fields and not has_other_fields and not isinstance(text, Broken):
                option = "by" if self._options._group_field else "events"
                raise UsageError(f"{option} cannot apply, as {self._place(number)} has no fields")
            yield number, _snapshot(text), *others

    def _chunk_rows(self, table: object, number: int) -> Iterator[Row | Remark]:
        """An item that is a table is a chunk of a large one. Its rows count as the items."""
        self._numbers = itertools.count(number)
        return _Reader(self._name, self._options, self._numbers).rows(table)

    def _first_tag(self, document: _Tagged, number: int) -> list[object]:
        """Returns a list of the document's first tag, which is empty if it has no tags."""
        tags = _snapshot(document.tags)
        if not isinstance(tags, tuple):
            return [tags]
        if len(tags) > 1 and not self._has_warned_of_tags:
            self._has_warned_of_tags = True
            warn(f"{self._place(number)} has several tags; only the first is its id")
        return list(tags[:1])

    def _refuse_mistaken_type(self, text: object, number: int) -> None:
        for kind, advice in _ADVICE.items():
            if isinstance(text, kind) and not is_missing(text):
                what = f"{type(text).__name__}, not a string or a list of tokens"
                raise UsageTypeError(f"{self._place(number)} is {what}; {advice}")

    def _place(self, number: int) -> str:
        return f"{self._name}, item {number}"


def read_memory(name: str, source: object, options: CorpusOptions) -> Iterator[Records | Remark]:
    """Yields the records of a table, a mapping or any iterable of documents, and remarks on them.
    Messages call the source `name`."""
    if options.delimiter or not options.header:
        option = "delimiter" if options.delimiter else "header=False"
        raise UsageError(f"{option} cannot apply to {name}, which is no file")
    yield Remark(BARE, name)
    rows = _Reader(name, options, itertools.count()).rows(source)
    try:
        yield from records(name, "item", batched(rows, Layout.of(options)), options)
    except (Unclear, Broken) as fault:
        item = f", item {fault.line}" if isinstance(fault, Unclear) and fault.line else ""
        hint = '; id_field="index" takes a pandas index' if options.id_field else ""
        raise UsageError(f"{name}{item}: {fault}{hint}") from None
