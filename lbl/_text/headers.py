"""Finds a table's delimiter and header from its first rows."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lbl._text.decoding import HEAD
from lbl._text.fields import Unclear, find_field
from lbl._text.options import CorpusOptions
from lbl._text.packed import unpacked

_MOST_TITLE_ROWS = 20
_MOST_WORDS_IN_NAME = 4
_STAND_IN = "\x1e"  # for a delimiter of several characters


class Header(NamedTuple):
    separator: str
    line: int = 0  # the header's last, or 0 if there is none
    names: list[str] = []  # noqa: RUF012
    quotes: bool | None = None  # whether fields may be quoted, if the user has said
    rival: Header | None = None  # a row above, which may be the real header

    @property
    def _has_stand_in(self) -> bool:
        return len(self.separator.encode()) > 1

    @property
    def mark(self) -> str:
        """The one byte between fields, once the text is `spelled`."""
        return _STAND_IN if self._has_stand_in else self.separator

    def spelled(self, text: bytes) -> bytes:
        """Returns the text with `mark` between its fields, and with spaces for NUL."""
        text = text.replace(b"\0", b" ") if b"\0" in text else text
        return (
            text.replace(self.separator.encode(), self.mark.encode())
            if self._has_stand_in
            else text
        )

    def restored(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Returns the cells with any separator in them as it was."""
        if not self._has_stand_in:
            return cells
        return [
            c.replace(_STAND_IN, self.separator) if type(c) is str else c for c in unpacked(cells)
        ]


def _width(row: Header) -> int:
    """Without the empty cells that spreadsheets pad rows with."""
    return max((place + 1 for place, cell in enumerate(row.names) if cell.strip()), default=0)


def _rows(text: bytes, table: Header) -> list[Header]:
    lines = io.StringIO(table.spelled(text).decode(errors="ignore"), newline="")
    quoting: Any = csv.QUOTE_NONE if table.quotes is False else csv.QUOTE_MINIMAL
    # Unlike the splitter, this takes any text under any delimiter, as a guess must.
    reader = csv.reader(lines, delimiter=table.mark, skipinitialspace=True, quoting=quoting)
    rows: list[Header] = []
    with suppress(csv.Error):
        found = (Header(table.separator, reader.line_num, row) for row in reader)
        rows += itertools.islice(filter(_width, found), 60)
    return rows


def _rival(rows: list[Header], header: Header, field: str, may_be_data: bool) -> Header | None:
    """Returns a row above the header that reads as names, if it has the text's `field` and rows of
    its own, or if the header `may_be_data` and rows of its width run down to it without a gap."""
    above = [row for row in rows if row.line < header.line]
    first = header
    for row in reversed(above) if may_be_data else ():
        if _width(row) != _width(header) or row.line < first.line - 1:
            break
        first = row
    with_field = [
        row
        for row, below in itertools.pairwise(above)
        if _width(row) == _width(below) > 1 and find_field(field, row.names)
    ]
    for row in [*with_field, *([first] if first is not header else [])]:
        names = [name for name in row.names if name.strip()]
        most_words = _MOST_WORDS_IN_NAME if len(names) > 1 else 2
        if all(len(name.split()) <= most_words and re.search(r"[^\W\d]", name) for name in names):
            return row
    return None


def _best(rows: list[Header], options: CorpusOptions, least: int) -> tuple[Any, Header]:
    """The header under one delimiter, and its rank against those under the others."""

    def has(row: Header, *names: str | None) -> bool:
        return all(find_field(name, row.names) is not None for name in names if name)

    def evidence(row: Header) -> int:
        """A cell that says "text" may be data, unless the user named it or "id" is beside it."""
        return has(row, text) * (bool(options.text_field) + has(row, options.id_field or "id"))

    text, widths = options.text_field or "text", Counter(map(_width, rows))
    usual = max(widths, key=lambda width: (widths[width], width))
    if not options.header:
        width = max(len(row.names) for row in rows if _width(row) == usual)
        header = Header(rows[0].separator, 0, list(map(str, range(1, width + 1))))
        has_all = has(header, options.text_field, *options.other_fields)
        return (has_all, usual >= least, widths[usual] / len(rows)), header
    top = rows[:_MOST_TITLE_ROWS]
    header = max([row for row in top if _width(row) >= usual] or top, key=evidence)  # not a title
    near = [row for row in top if row.line < header.line] + top[1:2] * (usual == 1)
    header = next((row for row in (header, *near) if has(row, text)), header)
    may_be_data = options.has_fields and evidence(header) < 2
    header = header._replace(rival=_rival(top, header, text, may_be_data))
    alike = sum(len(r.names) == len(header.names) or _width(r) == _width(header) for r in rows)
    is_wide = _width(header) >= least
    return (evidence(header), is_wide, alike / len(rows), has(header, text), -header.line), header


def find_header(
    head: bytes, options: CorpusOptions, marks: str = ",\t;|", least: int = 2
) -> Header | None:
    """Of delimiters that suit the rows equally well, the first is taken. Without a header, a tab
    is, since text seldom has one, and any other tie is an error."""
    declared = re.match(rb"sep=([\t -~])[\r\n]", head)  # as Excel reads it
    only = declared[1].decode() if declared else options.delimiter
    tried = [only] if only else [*marks, *" " * options.events]  # events are no prose
    quotes = {"csv": True, "tsv": False}.get(options.format)
    tables = (_rows(head[:HEAD], Header(mark, quotes=quotes))[bool(declared) :] for mark in tried)
    if not (choices := [_best(rows, options, least) for rows in tables if rows]):
        return None
    best = [header for rank, header in choices if rank == max(rank for rank, _ in choices)]
    if not options.header:
        best = [h for h in best if h.separator == "\t"] or best
        best = [h for h in best if h.separator not in (" ", options.separator)] or best
        if best[1:] and best[1].names[1:]:
            rivals = f"{best[0].separator!r} or {best[1].separator!r} may stand between the fields"
            raise Unclear(f"{rivals}; say which with delimiter (--delimiter)", 1)
    return best[0]._replace(line=max(best[0].line, bool(declared)), quotes=quotes)
