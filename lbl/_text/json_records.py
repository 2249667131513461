"""JSON Lines, one array of records, or objects that span lines. One is in memory at a time."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from operator import itemgetter
from typing import Any

from lbl._io.blocks import Blocks, Damaged, peek
from lbl._io.locations import suffix
from lbl._text import wiki
from lbl._text._json import ObjectSplitter
from lbl._text.columns import Columns, Parsed, batched
from lbl._text.faults import Broken
from lbl._text.fields import Objects, Unclear
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, blocks_of_lines, long_line_at
from lbl._text.options import CorpusOptions
from lbl._text.packed import columns_of

Values = Iterator[tuple[int, Any]]  # each after the line that it begins on
_DECODER: Any = json.JSONDecoder(strict=False, parse_float=Decimal)
_FAULTS = (ValueError, ArithmeticError, RecursionError)
SPREAD = re.compile(rb'\s*(\[\s*(\{|\[)|[{[]\s*[\r\n]\s*")')
_SPACES = " \t\r\n\ufeff"
_NOT_SPACE = re.compile(f"[^{_SPACES}]")
_NEAR = 16  # characters; a value that is cut this near the text's end may only seem whole or broken


def _fault(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deep"
    return f"broken JSON ({getattr(error, 'msg', 'a number is too large').removesuffix(' at')})"


def _decoded(lines: Iterable[tuple[int, bytes]]) -> Values:
    for number, data in lines:
        if line := data.decode().strip(_SPACES):
            try:
                yield number, _DECODER.decode(line)
            except _FAULTS as error:
                yield number, Broken(f"{_fault(error)}; each line must be a whole record")


def _stream(blocks: Blocks) -> Values:
    """An array's elements, or else values that follow each other."""
    text, at, line = "", 0, 1

    def read_more() -> bool:
        """Doubles what is in hand, so that a long record is parsed only a few times."""
        nonlocal text, at
        if len(text) - at > LONGEST_RECORD:
            raise Damaged(TOO_LONG, line)
        more = bytearray()
        while len(more) <= len(text) - at and (block := next(blocks, None)):
            more += block
        if more:
            text, at = text[at:] + more.decode(), 0
        return bool(more)

    def move_to(place: int) -> None:
        nonlocal at, line
        at, line = place, line + text.count("\n", at, place)

    def ahead() -> str:
        while not (found := _NOT_SPACE.search(text, at)):
            move_to(len(text))
            if not read_more():
                return ""
        move_to(found.start())
        return found[0]

    at = (is_array := ahead() == "[") + at
    while ahead() not in ("", "]" * is_array):
        try:
            value, end = _DECODER.raw_decode(text, at)
        except _FAULTS as error:
            place = getattr(error, "pos", at)
            if ("Unterminated" in str(error) or place > len(text) - _NEAR) and read_more():
                continue
            raise Damaged(_fault(error), line + text.count("\n", at, place)) from None
        if end > len(text) - _NEAR and read_more():
            continue
        yield line, value
        move_to(end)
        if is_array and ahead() not in ",]":
            raise Damaged("broken JSON (a comma is missing after the record)", line)
        at = (is_array and ahead() == ",") + at
    if is_array and not ahead():
        raise Damaged("the array is cut off", line)
    at += is_array
    if ahead():
        raise Damaged('more follows the array; for a record on each line, set format="jsonl"', line)


def _unescaped(values: Values) -> Values:
    """WikiExtractor's, which leaves its text as in HTML."""
    for line, value in values:
        if type(value) is dict and "?curid=" in str(value.get("url")) and "title" in value:
            keys = [key for key in ("title", "text") if type(value.get(key)) is str]
            value |= {key: wiki.unescaped(value[key]) for key in keys}
        yield line, value


def read_json(name: str, format: str, blocks: Blocks, options: CorpusOptions) -> Parsed:
    head, blocks = peek(blocks, 4096)
    objects = Objects(options, "JSON Lines" if format == "jsonl" else "JSON")
    if format == "jsonl":
        parsed = _lines(head, blocks, objects)
    else:
        parsed = batched(objects.rows(_unescaped(_stream(blocks))))
    if options.format == "auto" and suffix(name) == ".json" and head.lstrip().startswith(b"{"):
        first = list(itertools.islice(parsed, 3))  # a remark, and two batches
        texts = [text for batch in first if isinstance(batch, Columns) for text in batch.texts]
        if len(texts) == 1 and type(texts[0]) is list:
            raise Unclear(
                "its one object may hold columns, or one document; save a record for each row, or "
                f'for one document set format="{format}" (--format)'
            )
        parsed = itertools.chain(first, parsed)
    return parsed


def _lines(head: bytes, blocks: Blocks, objects: Objects) -> Parsed:
    if SPREAD.match(head):
        raise Damaged('this is JSON, but not JSON Lines; set format="json" (--format json)', 1)
    line = 1
    with long_line_at(lambda: line):
        for text in _first_line_apart(blocks_of_lines(blocks)):
            splitter = ObjectSplitter(objects.fields, [] if objects.is_settled else objects.keys)
            cells, odd, next_line = splitter.split(text, line)
            lines, columns = columns_of(cells)
            usual = Columns(lines, *columns) if columns else None  # type: ignore[arg-type]
            done = 0
            for before, run in itertools.groupby(odd, itemgetter(0)):
                if usual and before > done:
                    yield usual.between(done, before)
                done = before
                values = _decoded((number, text[start:stop]) for _, number, start, stop in run)
                yield from batched(objects.rows(_unescaped(values)))
            if usual and len(lines) > done:
                yield usual.between(done, len(lines))
            line = next_line


def _first_line_apart(texts: Iterator[bytes]) -> Iterator[bytes]:
    """The first record settles which fields are wanted."""
    first = next(texts, b"")
    end = first.find(b"\n") + 1
    yield from filter(None, (first[:end], first[end:]))
    yield from texts
