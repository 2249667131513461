"""Converts a parser's values: texts to UTF-8, and ids and groups to strings.

A whole batch is converted at once, which is quick. If a record in it is broken, each half is tried
by itself, until the broken records stand alone.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbl._text.columns import Column, Columns
from lbl._text.faults import Broken
from lbl._text.labels import AS_IT_IS, as_written, group_label, is_missing, normal_labels
from lbl._text.options import CorpusOptions
from lbl._text.packed import Packed, unpacked
from lbl._text.values import Origin, are_plain_texts, text_of
from lbl._text.written_values import BEGINNINGS, written_bytes, written_list
from lbl._tokens.tokenizer import CONTROL, GAP


class Stretch(NamedTuple):
    """Neighbouring records that have been converted."""

    columns: Columns
    is_split: bool  # whether their texts are tokens, with a GAP between


class Fault(NamedTuple):
    """A record that cannot be converted."""

    error: Broken
    line: int


def _encoded(texts: Sequence[str], repairs: bool) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeError:
        if not repairs:
            advice = 'errors="repair" (--errors repair) replaces it'
            raise Broken(f"a lone surrogate is no character; {advice}") from None
        return [re.sub("[\ud800-\udfff]", "\ufffd", text).encode() for text in texts]


def _id_and_rest(text: str, separator: str | None) -> tuple[str, str]:
    """Returns the id that leads a text, and the rest. A tab ends an id whatever the separator."""
    if separator is None:
        parts = text.split(None, 1)
        leading_id = parts[0] if parts else ""
    else:
        parts = re.split(f"{re.escape(separator)}|\t", text.lstrip(" "), maxsplit=1)
        leading_id = re.sub('^"(.+)"$', r"\1", parts[0].strip())
    rest = parts[1] if len(parts) > 1 else ""
    return leading_id, rest


def _is_written_list(item: str) -> bool:
    """Only a list with quotes counts. A pair of numbers, as a place on a grid, may be one item."""
    return len(written_list(item) or ()) > 1 and ("'" in item or '"' in item)


class Converter:
    """Converts one source's values. A format `has_types` if it tells numbers from strings."""

    def __init__(self, options: CorpusOptions, origin: Origin, has_types: bool) -> None:
        self._options = options
        self._origin = origin
        self._has_types = has_types

    def stretches(self, columns: Columns) -> Iterator[Stretch | Fault]:
        """Yields a batch's records in order: stretches of good ones, and each broken one alone."""
        size = len(columns.lines)
        try:
            converted, are_split = self._converted(columns)
        except Broken as error:
            if size == 1:
                yield Fault(error, columns.lines[0])
            else:
                yield from self.stretches(columns.between(0, size // 2))
                yield from self.stretches(columns.between(size // 2, size))
            return
        if not are_split:
            yield Stretch(converted, is_split=False)
            return
        start = 0
        for is_split, alike in itertools.groupby(are_split):
            stop = start + len(list(alike))
            yield Stretch(converted.between(start, stop), is_split)
            start = stop

    def _converted(self, columns: Columns) -> tuple[Columns, Sequence[bool]]:
        """Returns the converted batch, and for each text whether it is split into tokens. Those
        flags are left out for texts that stay packed. Raises `Broken` if any record is broken."""
        ids = unpacked(columns.ids)
        groups = self._groups(unpacked(columns.groups))
        times = unpacked(columns.times)
        texts = columns.texts
        are_split: Sequence[bool] = ()
        if not self._can_stay_packed(texts):
            texts = unpacked(texts)
            if self._options.leading_id:
                ids, texts = self._ids_and_rests(texts)
            texts, are_split = self._texts(texts)
        return Columns(columns.lines, texts, self._ids(ids), times, groups), are_split

    def _can_stay_packed(self, texts: Column) -> bool:
        """Whether the texts are a packed column that can go to the scanner as it is."""
        rules = self._options.rules
        if not isinstance(texts, Packed) or self._options.events or rules.external:
            return False
        doubtful = (texts[number].decode() for number in texts.beginning_with(BEGINNINGS))
        return all(text_of(text, rules, self._origin) == (text, False) for text in doubtful)

    def _texts(self, texts: Column) -> tuple[list[bytes], Sequence[bool]]:
        """Returns each text as UTF-8, and for each whether it is split into tokens."""
        options = self._options
        are_split: Sequence[bool]
        if options.events:
            texts = self._items(texts)
            are_split = [True] * len(texts)
        elif options.rules.external or not are_plain_texts(texts):
            spelled = (text_of(text, options.rules, self._origin) for text in texts)
            texts, are_split = zip(*spelled, strict=True)
        else:
            are_split = [False] * len(texts)
        repairs = options.errors != "strict" or self._origin is Origin.QUERY
        return _encoded(texts, repairs), are_split

    def _ids_and_rests(self, texts: Column) -> tuple[list[str], list[str | list[str]]]:
        """Returns the id that leads each text, and what is left of each: a string or tokens."""
        ids = []
        rests: list[str | list[str]] = []
        for text in texts:
            is_split = False
            if type(text) is not str:
                text, is_split = text_of(text, self._options.rules, self._origin)
            leading_id, rest = _id_and_rest(text, GAP if is_split else self._options.separator)
            ids.append(leading_id)
            rests.append(rest.split(GAP) if is_split else rest)
        return ids, rests

    def _meanings(self, cells: Column, what: str) -> Sequence[object]:
        """Returns what the cells stand for, such as a `Broken` for `NULL`. A user who names the
        format says that every string is meant as it stands."""
        if self._options.format == "auto":
            return as_written(cells, what, self._has_types)
        return cells

    def _one_line_labels(self, cells: Column, what: str) -> list[str]:
        labels = list(map(str.strip, normal_labels(self._meanings(cells, what), what)))
        together = "".join(labels)
        if not together.isprintable() and CONTROL.search(together):
            raise Broken(f"{what} holds a line break or a control character")
        return labels

    def _items(self, cells: Column) -> Sequence[str]:
        """Returns the one token of each event."""
        items = self._one_line_labels(cells, "the item")
        if self._options.format == "auto" and not are_plain_texts(items):
            if any(map(_is_written_list, items)):
                raise Broken(f"the item is a list, but an event has one; {AS_IT_IS}")
            items = list(map(written_bytes, items))
        if self._options.rules.distinct_spaces:  # a stored model's items are spelled as given
            pairs = zip(cells, items, strict=True)
            return [cell if type(cell) is str else item for cell, item in pairs]
        return items

    def _ids(self, cells: Column) -> Sequence[str]:
        if self._options.events:
            return self._one_line_labels(cells, "the id")
        if self._options.id_field or self._options.leading_id:
            cells = self._meanings(cells, "the id")
        return normal_labels(cells, "the id")

    def _groups(self, cells: Column) -> list[str]:
        """Returns the name of each record's group, or "" where an optional group is missing."""
        groups = []
        for cell, meaning in zip(cells, self._meanings(cells, "the group"), strict=True):
            if not self._options._groups_are_optional:
                groups.append(group_label(meaning))
            elif is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
                groups.append("")
            else:  # a group such as NA is left out too, unless the user names it
                groups.append(group_label(cell if isinstance(meaning, Broken) else meaning))
        return groups
