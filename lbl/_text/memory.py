"""Documents that a program hands over: strings, token lists, records, mappings and tables."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError, warn
from lbl._text import frames
from lbl._text.columns import Row, batched
from lbl._text.faults import Broken
from lbl._text.fields import Objects, Unclear
from lbl._text.labels import is_missing
from lbl._text.options import CorpusOptions
from lbl._text.records import Records, records
from lbl._text.remarks import BARE, FIELDS, Remark

_ADVICE = {
    os.PathLike: "to read files, pass a list that holds nothing but Path objects",
    bytes | bytearray: "decode it, or pass the open file",
    Number: "a sequence of tokens is one document, so put it in a list",
}


def _held(value: Any) -> Any:
    """Tokens as they are now: a generator may use one list again and again."""
    if type(value) is list:
        return tuple(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return value
    return tuple(frames.values_of(value))


def _is_tagged(value: Any) -> bool:
    """Whether it is like gensim's `TaggedDocument`."""
    return hasattr(value, "words") and hasattr(value, "tags")


def _rows(
    name: str, source: Any, options: CorpusOptions, numbers: Iterator[int]
) -> Iterator[Row | Remark]:
    columns = frames.columns_of(source, options)
    if len(columns) == 1 and _is_tagged(next(frames.cells(columns[0]), None)):
        source = columns[0]
    elif columns:
        yield Remark(FIELDS, "")
        texts, *others = map(frames.cells, columns)
        if options._group_field:
            others[-1] = frames.group_cells(columns[-1])
        yield from ((next(numbers), *row) for row in zip(map(_held, texts), *others, strict=True))
        return
    needs_fields = options.events or options._group_field
    keys = iter(source) if isinstance(source, Mapping) else None
    values, has_warned = frames.cells(source.values() if keys else source), False
    objects = Objects(options)
    for row in objects.rows((next(numbers), value) for value in values):
        if isinstance(row, Remark):
            yield row
            continue
        number, value, *others = row
        key = [next(keys)] if keys else []
        others = others or key
        is_field = len(row) > 2 or (bool(objects.fields) and isinstance(value, Number))
        if type(value) is not str and type(value) is not list:
            if frames.is_table(value):  # as the chunks of a large one come
                yield from _rows(name, value, options, numbers := itertools.count(number))
                continue
            if _is_tagged(value):
                value, tags = value.words, _held(value.tags)
                others = list(tags) if isinstance(tags, tuple) else [tags]
                if others[1:] and not has_warned:
                    has_warned = True
                    warn(f"{name}, item {number} has several tags; only the first is its id")
                del others[1:]
            for kind, advice in _ADVICE.items():
                if isinstance(value, kind) and not is_missing(value) and not is_field:
                    what = f"{type(value).__name__}, not a string or a list of tokens"
                    raise UsageTypeError(f"{name}, item {number} is {what}; {advice}")
        if len(row) == 2 and needs_fields and not isinstance(value, Broken):
            option = "by" if options._group_field else "events"
            raise UsageError(f"{option} cannot apply, as {name}, item {number} has no fields")
        yield number, _held(value), *others


def read_memory(name: str, source: Any, options: CorpusOptions) -> Iterator[Records | Remark]:
    if options.delimiter or not options.header:
        option = "delimiter" if options.delimiter else "header=False"
        raise UsageError(f"{option} cannot apply to {name}, which is no file")
    yield Remark(BARE, name)
    rows = _rows(name, source, options, itertools.count())
    try:
        yield from records(name, "item", batched(rows), options)
    except (Unclear, Broken) as fault:
        hint = '; id_field="index" takes a pandas index' * bool(options.id_field)
        item = f", item {fault.line}" if isinstance(fault, Unclear) and fault.line else ""
        raise UsageError(f"{name}{item}: {fault}{hint}") from None
