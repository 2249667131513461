"""Recognises columns in which each value may be a text, while all of them together cannot be."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lbl._base.threads import slices
from lbl._text.labels import AS_IT_IS, MISSING_MARKS

_NUMBER = re.compile(rb"\s*[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")  # -17, 1,234.5 or 2e-3
# [milk, eggs] or {milk,eggs}, as DuckDB and PostgreSQL write a list.
_BARE_LIST = re.compile(rb"\[[^][]*\]|\{[^{}]*\}")
_BLANKS = {b"", *map(str.encode, MISSING_MARKS)}
_LEAST_VALUES = 2
_TEXTS_AT_ONCE = 1000


class ColumnWatch:
    """Watches whether the texts of one source are all numbers, or all lists without quotes. The
    first ordinary text ends its work."""

    def __init__(self) -> None:
        self._n_values = 0
        self._are_numbers = True
        self._are_lists = True
        self._has_commas = False

    def see(self, texts: Sequence[bytes]) -> None:
        """Takes the source's next texts, as UTF-8."""
        for some in slices(len(texts), _TEXTS_AT_ONCE):
            if not (self._are_numbers or self._are_lists):
                return
            self._see_some(texts[some])

    def _see_some(self, texts: Sequence[bytes]) -> None:
        values = [text for text in texts if text.strip() not in _BLANKS]
        self._n_values += len(values)
        self._are_numbers = self._are_numbers and all(map(_NUMBER.fullmatch, values))
        self._are_lists = self._are_lists and all(map(_BARE_LIST.fullmatch, values))
        self._has_commas = self._has_commas or any(b"," in value for value in values)

    def doubt(self) -> str | None:
        """Returns what the column seems to hold and what to do, or None if it may be text."""
        if self._n_values < _LEAST_VALUES:
            return None
        if self._are_numbers:
            advice = "name the field with the text in text_field (--text-field), or set events"
            return f"holds nothing but numbers; {advice}; {AS_IT_IS}"
        if self._are_lists and self._has_commas:
            return f'holds lists without quotes; set separator="," (--separator); {AS_IT_IS}'
        return None
