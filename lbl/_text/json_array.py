"""One JSON array of records, or objects that span several lines. One is in memory at a time."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from lbl._io.blocks import Blocks
from lbl._text import lines
from lbl._text.fields import Broken, Record
from lbl._text.jsonl import DECODER, JsonRecords
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions

_NOT_SPACE = re.compile("[^ \t\r\n\ufeff]")
_NEAR = 16  # characters; a value that is cut this near the text's end may only seem whole or broken


class _Text:
    def __init__(self, blocks: Blocks) -> None:
        self._pieces = codecs.iterdecode(blocks, "utf-8")
        self._text, self._at, self.line = "", 0, 1

    def _read_more(self) -> bool:
        """Doubles what is in hand, so that a long record is parsed only a few times."""
        pieces, size = [self._text[self._at :]], 0
        if len(pieces[0]) > lines.LONGEST_RECORD:
            raise Broken(lines.TOO_LONG)
        most = min(len(pieces[0]), lines.LONGEST_RECORD - len(pieces[0]))
        while size <= most and (piece := next(self._pieces, None)):
            pieces.append(piece)
            size += len(piece)
        if size:
            self._text, self._at = "".join(pieces), 0
        return size > 0

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self._at = place

    def ahead(self) -> str:
        """The next character but for space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def takes(self, character: str) -> bool:
        is_next = self.ahead() == character
        self._at += is_next
        return is_next

    def value(self) -> tuple[Any, int]:
        """With the line that it begins on."""
        self.ahead()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise Broken("the JSON is nested too deep") from None
            except json.JSONDecodeError as error:
                may_be_cut = "Unterminated" in error.msg or error.pos > len(self._text) - _NEAR
                if not (may_be_cut and self._read_more()):
                    self._move_to(error.pos)
                    raise Broken(f"broken JSON ({error.msg.removesuffix(' at')})") from None
            else:
                if end < len(self._text) - _NEAR or not self._read_more():
                    line = self.line
                    self._move_to(end)
                    return value, line


def _values(text: _Text) -> Iterator[tuple[Any, int]]:
    if not text.takes("["):
        while text.ahead():
            yield text.value()
        return
    while not text.takes("]"):
        if not text.ahead():
            raise Broken("the array is cut off")
        yield text.value()
        if not text.takes(",") and text.ahead() not in "]":
            raise Broken("broken JSON (a comma is missing after the record)")
    if text.ahead():
        raise Broken('more follows the array; for a record on each line, set format="jsonl"')


def read_json(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record]:
    text, records = _Text(blocks), JsonRecords(name, options, lambda how: chose(f"JSON, {how}"))
    try:
        for value, line in _values(text):
            try:
                yield records.record(value, line)
            except Broken as fault:
                notes.problem(f"{name}, line {line}", str(fault))
    except Broken as fault:  # nothing says where the next record begins
        notes.problem(f"{name}, line {text.line}", str(fault), "file")
    records.finish(notes)
