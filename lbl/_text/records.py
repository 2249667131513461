"""Every parser gives batches of values in columns. Here they become texts and ids."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lbl._base.errors import UsageTypeError
from lbl._text.options import CorpusOptions
from lbl._text.remarks import BROKEN_RECORD, EMPTY_FIELD, Remark
from lbl._text.values import Broken, WrongType, are_plain_texts, label, text_of
from lbl._tokens.tokenizer import CONTROL, GAP

_BATCH = 1 << 18  # characters, about


class Columns(NamedTuple):
    """A record that cannot be parsed has a `Broken` for its text."""

    lines: Sequence[int]  # or the numbers of rows or items
    texts: Sequence[Any]
    ids: Sequence[Any] = ()
    times: Sequence[Any] = ()

    def between(self, start: int, stop: int) -> Columns:
        return Columns._make(column[start:stop] for column in self)


Parsed = Iterator[Columns | Remark]
Row = tuple[Any, ...]  # a value for each of the first columns


class Records(NamedTuple):
    name: str
    unit: str  # that `lines` counts
    columns: Columns  # with UTF-8 for texts, and strings for ids
    is_split: bool  # into tokens, with a GAP between
    starts: Sequence[bool]  # whether each begins a document: neighbours with one id are one


def batched(rows: Iterable[Row | Remark]) -> Parsed:
    """The first batches are small, for whoever wants only the first records."""
    batch, size, most = list[Row](), 0, 1 << 8
    try:
        for row in rows:
            if isinstance(row, Remark):
                yield row
                continue
            if batch and (size > most or len(row) != len(batch[0])):
                yield Columns(*zip(*batch, strict=True))
                batch, size, most = [], 0, min(2 * most, _BATCH)
            batch.append(row)
            size += 16 + operator.length_hint(row[1])
    except Exception:  # what came before a fault is good
        yield from [Columns(*zip(*batch, strict=True))] if batch else []
        raise
    yield from [Columns(*zip(*batch, strict=True))] if batch else []


def _encoded(texts: Sequence[str], errors: str) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeError:
        if errors == "strict":
            mend = 'errors="repair" (--errors repair) replaces it'
            raise Broken(f"a lone surrogate is no character; {mend}") from None
        return [re.sub("[\ud800-\udfff]", "\ufffd", text).encode() for text in texts]


def _labels(values: Sequence[Any], what: str, are_events: bool) -> Sequence[str]:
    if set(map(type, values)) != {str} or not all(stripped := list(map(str.strip, values))):
        stripped = list(map(str.strip, values := [label(value, what) for value in values]))
    together = "".join(values := stripped if are_events else values)
    if together.isprintable():
        return values
    if are_events and CONTROL.search(together):
        raise Broken(f"{what} holds a line break or a control character")
    return [value.encode(errors="backslashreplace").decode() for value in values]  # a file's name


def _without_id(text: str, separator: str | None) -> tuple[str, str]:
    """The leading id, and the rest. A tab ends an id whatever the separator."""
    if separator is None:
        id, rest, *_ = *text.split(None, 1), "", ""
        return id, rest
    id, rest, *_ = *re.split(f"{re.escape(separator)}|\t", text.lstrip(" "), maxsplit=1), ""
    return re.sub('^"(.+)"$', r"\1", id.strip()), rest


def _as_text(
    columns: Columns, options: CorpusOptions, in_memory: bool
) -> tuple[Columns, Sequence[bool]]:
    """And whether each text is split. Raises for any record that is broken."""
    rules, texts, ids = options.rules, columns.texts, columns.ids
    splits: Sequence[bool] = [options.events] * len(texts)
    if options.leading_id:
        cut = ((t, False) if type(t) is str else text_of(t, rules, in_memory) for t in texts)
        pairs = [(*_without_id(t, GAP if s else options.separator), s) for t, s in cut]
        ids, texts = [p[0] for p in pairs], [t.split(GAP) if s else t for _, t, s in pairs]
    if options.events:
        texts = _labels(texts, "the item", True)
    elif rules.outside or not are_plain_texts(texts):
        texts, splits = zip(*(text_of(text, rules, in_memory) for text in texts), strict=True)
    ids = _labels(ids, "the group", True) if options._by else _labels(ids, "the id", options.events)
    if options._by and options.id_field:
        ids = list(map(GAP.join, zip(ids, _labels(columns.times, "the id", False), strict=True)))
    return columns._replace(texts=_encoded(texts, options.errors), ids=ids), splits


def _runs(
    columns: Columns, options: CorpusOptions, in_memory: bool
) -> Iterator[tuple[Columns | Broken, Any]]:
    """Runs of records, each with whether it is split; and between them faults, with their lines."""
    size, start = len(columns.lines), 0
    try:
        spelled, splits = _as_text(columns, options, in_memory)
    except Broken as fault:
        if size == 1:
            yield fault, columns.lines[0]
        else:
            yield from _runs(columns.between(0, size // 2), options, in_memory)
            yield from _runs(columns.between(size // 2, size), options, in_memory)
        return
    for is_split, run in itertools.groupby(splits):
        yield spelled.between(start, start := start + len(list(run))), is_split


def records(
    name: str, unit: str, parsed: Parsed, options: CorpusOptions
) -> Iterator[Records | Remark]:
    """Those of one file, or with the unit "item" of one source in memory."""
    last, fills, in_memory, field = None, set[bool](), unit == "item", ""
    for batch in parsed:
        if isinstance(batch, Remark):
            yield batch._replace(subject=name)
            field = batch.subject
            continue
        for run, detail in _runs(batch, options, in_memory):
            if isinstance(run, WrongType) and in_memory:
                raise UsageTypeError(f"{name}, item {detail}: {run}")
            if isinstance(run, Broken):
                yield Remark(BROKEN_RECORD, f"{name}, {unit} {detail}: {run}")
                continue
            starts = [True] * len(run.lines)
            if run.ids and not options.events and (options.id_field or not options._by):
                starts = list(map(operator.ne, run.ids, [last, *run.ids]))
            last = run.ids[-1] if run.ids else None
            fills.add(any(map(bytes.strip, run.texts)))
            yield Records(name, unit, run, detail, starts)
    if fills == {False} and field and not in_memory:
        yield Remark(EMPTY_FIELD, f"{field} is empty in every row of {name}")
