"""Makes a parser's batches into records that can be scanned, and finds where documents begin."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbl._base.errors import DataError, UsageTypeError
from lbl._text.columns import Columns, Parsed
from lbl._text.conversion import Converter, Fault, Stretch
from lbl._text.faults import WrongType
from lbl._text.odd_columns import ColumnWatch
from lbl._text.options import CorpusOptions
from lbl._text.remarks import BROKEN_RECORD, EMPTY_FIELD, FIELDS, Remark
from lbl._text.values import Origin


class Records(NamedTuple):
    """Neighbouring records of one source, none of them broken."""

    name: str  # of the source
    unit: str  # that `columns.lines` counts: "line", "row" or "item"
    columns: Columns  # with UTF-8 for texts, and strings for ids and groups
    is_split: bool  # whether the texts are tokens, with a GAP between
    # Whether each begins a document, as neighbours with one id are one. It is empty for records
    # without ids, which each do, and for events, whose documents come later.
    begins_document: Sequence[bool]


class _Documents:
    """Follows the records of one source. Neighbours with the same id and group are one document."""

    def __init__(self) -> None:
        self._last_key: object = None

    def starts(self, columns: Columns) -> list[bool]:
        """Takes the next records. Returns for each whether it begins a document, or an empty list
        if they have no ids."""
        if not columns.ids:
            self._last_key = None
            return []
        keys = columns.ids
        if columns.groups:
            keys = list(zip(columns.ids, columns.groups, strict=True))
        keys_before = [self._last_key, *keys]
        self._last_key = keys[-1]
        return list(map(operator.ne, keys, keys_before))


def _has_any_text(texts: Sequence[bytes]) -> bool:
    # Nearly always the first one says, which saves unpacking the others.
    return bool(texts[0].strip()) or any(map(bytes.strip, texts))


class _Survey:
    """Judges by all of a source's records whether the right field was taken for the text."""

    def __init__(self, name: str, options: CorpusOptions, origin: Origin) -> None:
        self._name = name
        self._is_file = origin is Origin.FILE
        self._may_refuse = (
            options.format == "auto" and origin is not Origin.QUERY and not options.has_items
        )
        self._field: str | None = None  # as messages name it, if the source has fields
        self._has_records = False
        self._has_text = False
        self._watch = ColumnWatch()

    def see_remark(self, remark: Remark) -> None:
        if remark.kind == FIELDS:
            self._field = remark.subject

    def see_stretch(self, stretch: Stretch) -> None:
        self._has_records = True
        if not self._has_text:
            self._has_text = _has_any_text(stretch.columns.texts)
        if stretch.is_split:
            self._may_refuse = False
        self._watch.see(stretch.columns.texts)

    def conclusions(self) -> Iterator[Remark]:
        """Yields a remark if the field is always empty, and raises if it can hardly be text."""
        if self._field is None:
            return
        if self._may_refuse and (doubt := self._watch.doubt()):
            raise DataError(f"{self._name}: {self._field or 'the column'} {doubt}")
        if self._is_file and self._field and self._has_records and not self._has_text:
            yield Remark(EMPTY_FIELD, f"{self._field} is empty in every row of {self._name}")


def _origin(unit: str, options: CorpusOptions) -> Origin:
    if unit != "item":
        return Origin.FILE
    return Origin.QUERY if options._is_query else Origin.PROGRAM


def records(
    name: str, unit: str, parsed: Parsed, options: CorpusOptions, has_types: bool = True
) -> Iterator[Records | Remark]:
    """Takes what a parser gives for one file, or with the `unit` "item" for one source in memory.
    Yields the good records, the parser's remarks, and a remark for each broken record. A format
    `has_types` if it tells numbers from strings."""
    origin = _origin(unit, options)
    converter = Converter(options, origin, has_types)
    survey = _Survey(name, options, origin)
    documents = _Documents()
    for batch in parsed:
        if isinstance(batch, Remark):
            survey.see_remark(batch)
            yield batch._replace(subject=name)
            continue
        for stretch in converter.stretches(batch):
            if isinstance(stretch, Fault):
                message = f"{name}, {unit} {stretch.line}: {stretch.error}"
                if isinstance(stretch.error, WrongType) and origin is not Origin.FILE:
                    raise UsageTypeError(message)
                yield Remark(BROKEN_RECORD, message)
                continue
            # Events are gathered into documents later, from all sources.
            starts = [] if options.events else documents.starts(stretch.columns)
            survey.see_stretch(stretch)
            yield Records(name, unit, stretch.columns, stretch.is_split, starts)
    yield from survey.conclusions()
