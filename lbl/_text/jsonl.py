"""JSON Lines."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from lbl._base.errors import DataError
from lbl._io.blocks import Blocks, peek
from lbl._text import batches
from lbl._text.fields import Record, find_field, guess_text_field, listed, unclear
from lbl._text.lines import TOO_LONG, split_lines
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions

# Numbers stay as they were written. NaN is how pandas spells a missing text.
_decode = json.JSONDecoder(
    strict=False, parse_int=str.encode, parse_float=str.encode, parse_constant=lambda _: None
).decode
_SPREAD_JSON = re.compile(rb'\s*(\[\s*\{|\{\s*[\r\n]\s*")')


class _Broken(Exception):
    pass


def _parse(line: bytes) -> Any:
    try:
        return _decode(line.decode().removeprefix("\ufeff"))
    except RecursionError:
        raise _Broken("the JSON is nested too deep") from None
    except json.JSONDecodeError as error:
        raise _Broken(
            f"broken JSON ({error.msg}, column {error.pos + 1}); each line must be a whole record"
        ) from None


def _field(record: dict[str, Any], wanted: str) -> Any:
    name = wanted if wanted in record else find_field(wanted, list(record))
    if name is None:
        raise _Broken(f"the record has no field {wanted!r}; {listed(list(record))}")
    return record[name]


def _string(value: Any, what: str) -> str:
    if not isinstance(value, str | bytes):
        raise _Broken(f"{what} is not a string or a number")
    return value if isinstance(value, str) else value.decode()


def _text(value: Any, field: str) -> str:
    parts = [] if value is None else value if isinstance(value, list) else [value]
    return " ".join(_string(part, f"the field {field!r}") for part in parts)


def read_jsonl(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record | batches.RecordBatch]:
    head, blocks = peek(blocks, 4096)
    if _SPREAD_JSON.match(head):
        mend = "convert it to one object a line, as `jq -c '.[]'` does for an array"
        notes.problem(f"{name}, line 1", f"this is JSON, but not JSON Lines; {mend}", "file")
        return
    field, found, number = options.text_field, False, 0
    exact: tuple[str, str | None] | None = None  # the two fields, as the first record spelled them

    def one_by_one(blocks: Blocks) -> Iterator[Record]:
        nonlocal field, found, number, exact
        for line in split_lines(blocks):
            number += 1
            try:
                if line is None:
                    raise _Broken(TOO_LONG)
                if not line.removeprefix(codecs.BOM_UTF8).strip():
                    continue
                record = _parse(line)
                if not isinstance(record, dict):
                    raise _Broken("the record is not a JSON object; each line must hold one")
                if not (field := field or guess_text_field(list(record), options.id_field)):
                    raise DataError(unclear(f"{name}, line {number}", list(record)))
                text, id = _text(_field(record, field), field), None
                if not found:
                    found = True
                    chose(f"JSON Lines, with the text in {field!r}")
                    id_name = options.id_field and find_field(options.id_field, list(record))
                    exact = find_field(field, list(record)) or field, id_name or options.id_field
                if options.id_field and not (
                    id := _string(_field(record, options.id_field), "the id")
                ):
                    raise _Broken(f"the record's {options.id_field!r} is empty")
            except _Broken as fault:
                notes.problem(f"{name}, line {number}", str(fault))
            else:
                yield Record(text, id, number)

    stretches, size = batches.Stretches(blocks, quoted=False), 0
    for data in stretches:
        is_large = (size := size + len(data)) > batches.WORTH_LOADING
        if is_large and exact and (batch := batches.parse_json(data, number + 1, *exact)):
            number += len(batch.lines)
            yield batch
        else:
            yield from one_by_one(iter([data]))
    yield from one_by_one(stretches.rest())
