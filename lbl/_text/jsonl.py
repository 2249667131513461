"""JSON Lines, and what it shares with a JSON array."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from lbl._io.blocks import Blocks, peek
from lbl._text import batches, wiki
from lbl._text.fields import Broken, EmptyField, Record
from lbl._text.lines import TOO_LONG, split_lines
from lbl._text.notes import Notes
from lbl._text.objects import Fields
from lbl._text.options import CorpusOptions
from lbl._text.values import list_text

# Numbers stay as they were written. NaN is how pandas spells a missing text.
DECODER = json.JSONDecoder(
    strict=False, parse_int=str.encode, parse_float=str.encode, parse_constant=lambda _: None
)
SPREAD_JSON = re.compile(rb'\s*(\[\s*(\{|\[)|[{[]\s*[\r\n]\s*")')


def _parse(line: bytes) -> Any:
    try:
        return DECODER.decode(line.decode().removeprefix("\ufeff"))
    except RecursionError:
        raise Broken("the JSON is nested too deep") from None
    except json.JSONDecodeError as error:
        raise Broken(
            f"broken JSON ({error.msg}, column {error.pos + 1}); each line must be a whole record"
        ) from None


def _string(value: Any, what: str) -> str:
    if not isinstance(value, str | bytes):
        raise Broken(f"{what} is not a string or a number")
    return value if isinstance(value, str) else value.decode()


class JsonRecords:
    """Makes records of one file's values. If the first is no object, but a text or a list of
    tokens, so may the others be."""

    def __init__(self, name: str, options: CorpusOptions, chose: Callable[[str], None]) -> None:
        self._name, self._options, self._chose = name, options, chose
        self.fields, self.empty = Fields(options), EmptyField(options)
        self._are_bare: bool | None = None
        self.is_escaped = False  # as WikiExtractor leaves its text

    def _begin(self, value: Any) -> None:
        if isinstance(value, dict):
            self._chose(f"with the text in {self.fields.wanted[0]!r}")
            is_wiki = value.keys() >= {"id", "url", "title", "text"}
            self.is_escaped = is_wiki and "?curid=" in str(value["url"])
        else:
            self._chose("with a text or a list of tokens for each document")
        self._are_bare = not isinstance(value, dict)

    def record(self, value: Any, line: int) -> Record:
        options, others = self._options, list[Any]()
        if isinstance(value, dict):
            text, *others = self.fields.of(value, lambda: f"{self._name}, line {line}")
            what = f"the field {self.fields.wanted[0]!r}"
        elif self._are_bare is False or options.text_field or options.id_field:
            raise Broken("the record is not a JSON object; each must be one")
        else:
            text, what = value, "the record"
        is_split = False
        if isinstance(text, list) and not options.events:
            tokens = [_string(token, what) for token in text]
            text, is_split = list_text(tokens, options.rules.keeps_spaces)
        text = "" if text is None else _string(text, what)
        if self._are_bare is None:
            self._begin(value)
        if self.empty.is_empty and isinstance(value, dict):
            self.empty.see(bool(text.strip()), value.items())
        if (id := _string(others[0], "the id") if others else None) == "":
            raise Broken(f"the record's {options.id_field!r} is empty")
        time = _string(others[1] or "", "the time") if others[1:] else None
        return Record(wiki.unescaped(text) if self.is_escaped else text, id, line, is_split, time)

    def finish(self, notes: Notes) -> None:
        notes.empty_fields += self.empty.messages(self._name, "".join(self.fields.wanted[:1]))


def read_jsonl(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record | batches.RecordBatch]:
    head, blocks = peek(blocks, 4096)
    if SPREAD_JSON.match(head):
        mend = 'set format="json" (--format json)'
        notes.problem(f"{name}, line 1", f"this is JSON, but not JSON Lines; {mend}", "file")
        return
    records, number = JsonRecords(name, options, lambda how: chose(f"JSON Lines, {how}")), 0

    def one_by_one(blocks: Blocks) -> Iterator[Record]:
        nonlocal number
        for line in split_lines(blocks):
            number += 1
            try:
                if line is None:
                    raise Broken(TOO_LONG)
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    yield records.record(_parse(line), number)
            except Broken as fault:
                notes.problem(f"{name}, line {number}", str(fault))

    def at_once(data: bytes) -> batches.RecordBatch | None:
        fields = records.fields
        if records.empty.is_empty or records.is_escaped or options.events:
            return None
        return batches.parse_json(data, number + 1, fields.wanted, fields.is_doubtful)

    stretches, size = batches.Stretches(blocks, quoted=False), 0
    for data in stretches:
        if (size := size + len(data)) > batches.WORTH_LOADING and (batch := at_once(data)):
            number += len(batch.lines)
            yield batch
        else:
            yield from one_by_one(iter([data]))
    yield from one_by_one(stretches.rest())
    records.finish(notes)
