"""Decodes JSON with Python's own decoder: a line at a time, or as a stream of values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from lbl._io.blocks import Blocks, Damaged
from lbl._text.faults import Broken
from lbl._text.lines import LONGEST_RECORD, TOO_LONG

Values = Iterator[tuple[int, object]]  # each after the line that it begins on

_DECODER = json.JSONDecoder(strict=False, parse_float=Decimal)
_FAULTS = (ValueError, ArithmeticError, RecursionError)
_SPACES = " \t\r\n\ufeff"
_NOT_SPACE = re.compile(f"[^{_SPACES}]")
_NEAR = 16  # characters; a value that is cut this near the text's end may only seem whole or broken


def _message(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deep"
    if isinstance(error, json.JSONDecodeError):
        return f"broken JSON ({error.msg.removesuffix(' at')})"
    return "broken JSON (a number is too large)"


def values_of_lines(lines: Iterable[tuple[int, bytes]]) -> Values:
    """Takes numbered lines. Yields the value of each that is not blank, or else a `Broken`."""
    for number, data in lines:
        if line := data.decode().strip(_SPACES):
            try:
                yield number, _DECODER.decode(line)
            except _FAULTS as error:
                yield number, Broken(f"{_message(error)}; each line must be a whole record")


class _Cursor:
    """A place in a stream of JSON, of which little more than one value is in memory."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._text = ""
        self._at = 0  # in `_text`
        self.line = 1

    def _read_more(self) -> bool:
        """Doubles the text that lies ahead, so that a long record is parsed only a few times.
        Returns False at the end of the stream."""
        n_ahead = len(self._text) - self._at
        if n_ahead > LONGEST_RECORD:
            raise Damaged(TOO_LONG, self.line)
        more = bytearray()
        while len(more) <= n_ahead and (block := next(self._blocks, None)):
            more += block
        if not more:
            return False
        self._text = self._text[self._at :] + more.decode()
        self._at = 0
        return True

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self._at = place

    def ahead(self) -> str:
        """Passes over spaces. Returns the next character, or "" at the end of the stream."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def skip(self, mark: str) -> bool:
        """Passes over `mark` if it is the next character, and returns whether it was."""
        if self.ahead() != mark:
            return False
        self._at += 1
        return True

    def take_value(self) -> tuple[int, object]:
        """Passes over the value that begins right here. Returns its first line, and the value."""
        line = self.line
        while True:
            near_end = len(self._text) - _NEAR
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except _FAULTS as error:
                place = error.pos if isinstance(error, json.JSONDecodeError) else self._at
                may_be_cut = "Unterminated" in str(error) or place > near_end
                if may_be_cut and self._read_more():
                    continue
                self._move_to(place)
                raise Damaged(_message(error), self.line) from None
            if end > near_end and self._read_more():
                continue
            self._move_to(end)
            return line, value


def _elements(cursor: _Cursor) -> Values:
    """Yields the elements of an array whose opening bracket the cursor has passed."""
    while cursor.ahead() not in ("]", ""):
        yield cursor.take_value()
        if not cursor.skip(",") and cursor.ahead() not in ("]", ""):
            raise Damaged("broken JSON (a comma is missing after the record)", cursor.line)
    if not cursor.skip("]"):
        raise Damaged("the array is cut off", cursor.line)


def values_of_stream(blocks: Blocks) -> Values:
    """Yields the elements of the one array that the text is, or else the values that follow each
    other in the text. Broken JSON raises `Damaged`, since no later value can be found."""
    cursor = _Cursor(blocks)
    if cursor.skip("["):
        yield from _elements(cursor)
        if cursor.ahead():
            advice = 'for a record on each line, set format="jsonl"'
            raise Damaged(f"more follows the array; {advice}", cursor.line)
    else:
        while cursor.ahead():
            yield cursor.take_value()
