"""Turns a parser's values into texts, ids and groups."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lbl._base.errors import DataError, UsageTypeError
from lbl._text.columns import Columns, Parsed
from lbl._text.faults import Broken, WrongType
from lbl._text.labels import (
    AS_IT_IS,
    as_written,
    group_label,
    is_missing,
    normal_labels,
)
from lbl._text.odd_columns import ColumnWatch
from lbl._text.options import CorpusOptions
from lbl._text.packed import Packed, unpacked
from lbl._text.remarks import BROKEN_RECORD, EMPTY_FIELD, FIELDS, Remark
from lbl._text.values import Origin, are_plain_texts, text_of
from lbl._text.written_values import BEGINNINGS, written_bytes, written_list
from lbl._tokens.tokenizer import CONTROL, GAP


class Records(NamedTuple):
    name: str
    unit: str  # that `lines` counts
    columns: Columns  # with UTF-8 for texts, and strings for ids
    is_split: bool  # into tokens, with a GAP between
    # Whether each begins a document, as neighbours with one id are one. Empty if they all do.
    starts: Sequence[bool]


class _Run(NamedTuple):
    columns: Columns
    is_split: bool


class _Fault(NamedTuple):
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


def _without_id(text: str, separator: str | None) -> tuple[str, str]:
    """The leading id, and the rest. A tab ends an id whatever the separator."""
    if separator is None:
        id, rest, *_ = *text.split(None, 1), "", ""
        return id, rest
    id, rest, *_ = *re.split(f"{re.escape(separator)}|\t", text.lstrip(" "), maxsplit=1), ""
    return re.sub('^"(.+)"$', r"\1", id.strip()), rest


def _is_written_list(item: str) -> bool:
    """A pair of numbers, such as a place on a grid, may well be one item."""
    return len(written_list(item) or ()) > 1 and ("'" in item or '"' in item)


class _Converter:
    """Turns the values of one source into texts, ids and groups."""

    def __init__(self, options: CorpusOptions, origin: Origin, has_types: bool) -> None:
        self._has_types = has_types
        self._options = options
        self._origin = origin

    def _values(self, cells: Sequence[Any], what: str) -> Sequence[Any]:
        """Naming the format says that every string is meant as it stands."""
        return as_written(cells, what, self._has_types) if self._options.format == "auto" else cells

    def _one_line_labels(self, cells: Sequence[Any], what: str) -> list[str]:
        labels = list(map(str.strip, normal_labels(self._values(cells, what), what)))
        together = "".join(labels)
        if not together.isprintable() and CONTROL.search(together):
            raise Broken(f"{what} holds a line break or a control character")
        return labels

    def _items(self, cells: Sequence[Any]) -> Sequence[str]:
        items = self._one_line_labels(cells, "the item")
        if self._options.format == "auto" and not are_plain_texts(items):
            if any(map(_is_written_list, items)):
                raise Broken(f"the item is a list, but an event has one; {AS_IT_IS}")
            items = list(map(written_bytes, items))
        if self._options.rules.distinct_spaces:  # a stored model's items are spelled as given
            return [cell if type(cell) is str else i for cell, i in zip(cells, items, strict=True)]
        return items

    def _ids(self, cells: Sequence[Any]) -> Sequence[str]:
        if self._options.events:
            return self._one_line_labels(cells, "the id")
        if self._options.id_field or self._options.leading_id:
            cells = self._values(cells, "the id")
        return normal_labels(cells, "the id")

    def _groups(self, cells: Sequence[Any]) -> list[str]:
        """An empty string stands for no group."""
        groups = []
        for cell, value in zip(cells, self._values(cells, "the group"), strict=True):
            if not self._options._groups_are_optional:
                groups.append(group_label(value))
            elif is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
                groups.append("")
            else:  # a group such as NA is left out too, unless the user names it
                groups.append(group_label(cell if isinstance(value, Broken) else value))
        return groups

    def _with_leading_ids(self, texts: Sequence[Any]) -> tuple[list[str], list[Any]]:
        ids, rests = [], list[Any]()
        for value in texts:
            text, is_split = value, False
            if type(value) is not str:
                text, is_split = text_of(value, self._options.rules, self._origin)
            id, rest = _without_id(text, GAP if is_split else self._options.separator)
            ids.append(id)
            rests.append(rest.split(GAP) if is_split else rest)
        return ids, rests

    def _converted(self, columns: Columns) -> tuple[Columns, Sequence[bool]]:
        """And whether each text is split, or nothing if none is. Raises if a record is broken."""
        options = self._options
        ids = unpacked(columns.ids)
        groups = self._groups(unpacked(columns.groups))
        columns = columns._replace(times=unpacked(columns.times), groups=groups)
        if self._are_own_texts(columns.texts):
            return columns._replace(ids=self._ids(ids)), ()
        texts: Sequence[Any] = unpacked(columns.texts)
        splits: Sequence[bool] = [options.events] * len(texts)
        if options.leading_id:
            ids, texts = self._with_leading_ids(texts)
        if options.events:
            texts = self._items(texts)
        elif options.rules.external or not are_plain_texts(texts):
            spelled = (text_of(text, options.rules, self._origin) for text in texts)
            texts, splits = zip(*spelled, strict=True)
        repairs = options.errors != "strict" or self._origin is Origin.QUERY
        return columns._replace(texts=_encoded(texts, repairs), ids=self._ids(ids)), splits

    def _are_own_texts(self, texts: Sequence[Any]) -> bool:
        """Whether a packed column can go to the scanner as it is."""
        options = self._options
        if not isinstance(texts, Packed) or options.events or options.rules.external:
            return False
        doubtful = (texts[number].decode() for number in texts.beginning_with(BEGINNINGS))
        return all(text_of(text, options.rules, self._origin) == (text, False) for text in doubtful)

    def runs(self, columns: Columns) -> Iterator[_Run | _Fault]:
        """Yields the records in order: stretches of good ones, and each broken one by itself."""
        size = len(columns.lines)
        try:
            converted, splits = self._converted(columns)
        except Broken as error:
            if size == 1:
                yield _Fault(error, columns.lines[0])
            else:
                yield from self.runs(columns.between(0, size // 2))
                yield from self.runs(columns.between(size // 2, size))
            return
        if not splits:
            yield _Run(converted, False)
        start = 0
        for is_split, alike in itertools.groupby(splits):
            stop = start + len(list(alike))
            yield _Run(converted.between(start, stop), is_split)
            start = stop


def _with_groups_apart(columns: Columns, options: CorpusOptions) -> Columns:
    """A parser fills the columns from the left, and the group's field is the last."""
    if not options._group_field:
        return columns
    if options.id_field:
        return columns._replace(times=(), groups=columns.times)
    return columns._replace(ids=(), groups=columns.ids)


def records(
    name: str, unit: str, parsed: Parsed, options: CorpusOptions, has_types: bool = True
) -> Iterator[Records | Remark]:
    """Yields the records of one file, or with the unit "item" of one source in memory, and remarks
    on them. A format `has_types` if it tells numbers from strings."""
    origin = Origin.FILE
    if unit == "item":
        origin = Origin.QUERY if options._is_query else Origin.PROGRAM
    converter = _Converter(options, origin, has_types)
    survey = _Survey(name, options, origin)
    last_owner = None
    for batch in parsed:
        if isinstance(batch, Remark):
            survey.see_remark(batch)
            yield batch._replace(subject=name)
            continue
        for run in converter.runs(_with_groups_apart(batch, options)):
            if isinstance(run, _Fault):
                place = f"{name}, {unit} {run.line}"
                if isinstance(run.error, WrongType) and origin is not Origin.FILE:
                    raise UsageTypeError(f"{place}: {run.error}")
                yield Remark(BROKEN_RECORD, f"{place}: {run.error}")
                continue
            columns = run.columns
            starts: list[bool] = []
            owners: Sequence[object] = columns.ids
            if columns.ids and columns.groups:
                owners = list(zip(columns.ids, columns.groups, strict=True))
            if owners and not options.events:
                starts = list(map(operator.ne, owners, [last_owner, *owners]))
            last_owner = owners[-1] if owners else None
            survey.see_run(run)
            yield Records(name, unit, columns, run.is_split, starts)
    yield from survey.conclusions()


def _has_any_text(texts: Sequence[bytes]) -> bool:
    """Nearly always, the first one says."""
    return bool(texts[0].strip()) or any(map(bytes.strip, texts))


class _Survey:
    """Judges the text's field by all of a source's records."""

    def __init__(self, name: str, options: CorpusOptions, origin: Origin) -> None:
        self._name = name
        self._is_file = origin is Origin.FILE
        self._may_refuse = options.format == "auto" and origin is not Origin.QUERY
        self._may_refuse = self._may_refuse and not options.has_items
        self._field: str | None = None  # as messages name it, if the source has fields
        self._has_records = False
        self._has_text = False
        self._watch = ColumnWatch()

    def see_remark(self, remark: Remark) -> None:
        if remark.kind == FIELDS:
            self._field = remark.subject

    def see_run(self, run: _Run) -> None:
        self._has_records = True
        self._has_text = self._has_text or _has_any_text(run.columns.texts)
        self._may_refuse = self._may_refuse and not run.is_split
        self._watch.see(run.columns.texts)

    def conclusions(self) -> Iterator[Remark]:
        if self._field is None:
            return
        if self._may_refuse and (doubt := self._watch.doubt()):
            raise DataError(f"{self._name}: {self._field or 'the column'} {doubt}")
        if self._is_file and self._field and self._has_records and not self._has_text:
            yield Remark(EMPTY_FIELD, f"{self._field} is empty in every row of {self._name}")
