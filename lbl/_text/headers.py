"""Finds a table's delimiter and header from its first rows.

The rows are read under each delimiter that is possible, and the best header is chosen for each.
Until then every row is held as a `Header`, since any of them may turn out to be the one.
"""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lbl._text.decoding import HEAD
from lbl._text.fields import MOST_WORDS_IN_SHORT_NAME, Unclear, find_field
from lbl._text.options import CorpusOptions
from lbl._text.packed import unpacked

DELIMITERS = ",\t;|"
_ROWS_TO_JUDGE_BY = 60
_MOST_TITLE_ROWS = 20
_MOST_WORDS_IN_NAME = 4  # in a row of several names
_FULL_EVIDENCE = 2  # the most that `_evidence` gives
_STAND_IN = "\x1e"  # for a delimiter of several bytes
_DECLARATION = re.compile(rb"sep=([\t -~])[\r\n]")  # a first line that tells Excel the delimiter
_LETTER = re.compile(r"[^\W\d]")


class Header(NamedTuple):
    """How a table is written, and what its columns are called."""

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
        if b"\0" in text:
            text = text.replace(b"\0", b" ")
        if self._has_stand_in:
            text = text.replace(self.separator.encode(), self.mark.encode())
        return text

    def restored(self, cells: Sequence[object]) -> Sequence[object]:
        """Returns cells of the `spelled` text, with any separator in them as it was before."""
        if not self._has_stand_in:
            return cells
        return [
            cell.replace(_STAND_IN, self.separator) if type(cell) is str else cell
            for cell in unpacked(cells)
        ]


class _Rank(NamedTuple):
    """How well a delimiter suits the rows. More is better, and an earlier field counts first."""

    evidence: int  # that the wanted fields are there
    is_wide_enough: bool
    share_of_alike_rows: float
    has_text_field: bool = False
    earliness: int = 0  # minus the header's line


class _Choice(NamedTuple):
    header: Header
    rank: _Rank


def _width(row: Header) -> int:
    """Returns the number of cells, without the empty ones that spreadsheets pad rows with."""
    return max((place + 1 for place, cell in enumerate(row.names) if cell.strip()), default=0)


def _usual_width(rows: list[Header]) -> int:
    counts = Counter(map(_width, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _first_rows(text: bytes, table: Header) -> list[Header]:
    """Returns the first rows that are not blank, under the delimiter and quotes of `table`."""
    lines = io.StringIO(table.spelled(text).decode(errors="ignore"), newline="")
    # Unlike the splitter, this takes any text under any delimiter, as a guess must.
    reader = csv.reader(
        lines,
        delimiter=table.mark,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if table.quotes is False else csv.QUOTE_MINIMAL,
    )
    found = (Header(table.separator, reader.line_num, cells) for cells in reader)
    rows: list[Header] = []
    with suppress(csv.Error):  # the rows before it stay
        rows.extend(itertools.islice(filter(_width, found), _ROWS_TO_JUDGE_BY))
    return rows


def _has_field(row: Header, name: str) -> bool:
    return find_field(name, row.names) is not None


def _evidence(row: Header, options: CorpusOptions) -> int:
    """Counts the signs that a row with the text's field is the header. A cell that says "text" may
    be data, unless the user named it or the id's field is beside it."""
    if not _has_field(row, options.text_field or "text"):
        return 0
    signs = [bool(options.text_field), _has_field(row, options.id_field or "id")]
    return signs.count(True)


def _reads_as_names(row: Header) -> bool:
    names = [name for name in row.names if name.strip()]
    most_words = _MOST_WORDS_IN_NAME if len(names) > 1 else MOST_WORDS_IN_SHORT_NAME
    return all(len(name.split()) <= most_words and _LETTER.search(name) for name in names)


def _top_of_block(above: list[Header], header: Header) -> Header:
    """Returns the highest row from which rows of the header's width run down to the header without
    a gap. That may be the header itself."""
    top = header
    for row in reversed(above):
        if _width(row) != _width(header) or row.line < top.line - 1:
            break
        top = row
    return top


def _rival(above: list[Header], header: Header, options: CorpusOptions) -> Header | None:
    """Returns one of the rows `above` the header that may just as well be the header, or None."""
    text_field = options.text_field or "text"
    suspects = [
        row
        for row, below in itertools.pairwise(above)
        if _width(row) == _width(below) > 1 and find_field(text_field, row.names)
    ]
    may_be_data = options.has_fields and _evidence(header, options) < _FULL_EVIDENCE
    if may_be_data and (top := _top_of_block(above, header)) is not header:
        suspects.append(top)
    return next(filter(_reads_as_names, suspects), None)


def _header_among(rows: list[Header], options: CorpusOptions) -> Header:
    """Returns the likeliest header under one delimiter, with its rival if it has one."""
    usual_width = _usual_width(rows)
    top = rows[:_MOST_TITLE_ROWS]
    wide_rows = [row for row in top if _width(row) >= usual_width]  # a narrower one is a title
    header = max(wide_rows or top, key=lambda row: _evidence(row, options))

    text_field = options.text_field or "text"
    if not _has_field(header, text_field):
        near = [row for row in top if row.line < header.line]
        if usual_width == 1 and len(top) > 1:  # the title of a single column is as wide as that
            near.append(top[1])
        header = next((row for row in near if _has_field(row, text_field)), header)

    above = [row for row in top if row.line < header.line]
    return header._replace(rival=_rival(above, header, options))


def _with_named_columns(rows: list[Header], options: CorpusOptions, least_width: int) -> _Choice:
    header = _header_among(rows, options)
    width = _width(header)
    alike = [row for row in rows if len(row.names) == len(header.names) or _width(row) == width]
    rank = _Rank(
        evidence=_evidence(header, options),
        is_wide_enough=width >= least_width,
        share_of_alike_rows=len(alike) / len(rows),
        has_text_field=_has_field(header, options.text_field or "text"),
        earliness=-header.line,
    )
    return _Choice(header, rank)


def _with_numbered_columns(rows: list[Header], options: CorpusOptions, least_width: int) -> _Choice:
    """The columns of a table without a header are called 1, 2 and so on."""
    width = _usual_width(rows)
    alike = [row for row in rows if _width(row) == width]
    n_columns = max(len(row.names) for row in alike)
    header = Header(rows[0].separator, 0, [str(number) for number in range(1, n_columns + 1)])
    wanted = filter(None, (options.text_field, *options.other_fields))
    rank = _Rank(
        evidence=_FULL_EVIDENCE if all(_has_field(header, field) for field in wanted) else 0,
        is_wide_enough=width >= least_width,
        share_of_alike_rows=len(alike) / len(rows),
    )
    return _Choice(header, rank)


def _break_tie(tables: list[Header], options: CorpusOptions) -> Header:
    """Chooses among equally good delimiters for a table without a header. A tab wins, since text
    seldom has one. A space and the separator of items lose, and any other tie is an error."""
    with_tabs = [table for table in tables if table.separator == "\t"]
    likely = [table for table in tables if table.separator not in (" ", options.separator)]
    best, *others = with_tabs or likely or tables
    if others and len(others[0].names) > 1:
        rivals = f"{best.separator!r} or {others[0].separator!r} may stand between the fields"
        raise Unclear(f"{rivals}; say which with delimiter (--delimiter)", 1)
    return best


def _delimiters_to_try(marks: str, options: CorpusOptions) -> list[str]:
    if options.delimiter:
        return [options.delimiter]
    if options.events:  # which are no prose, so a space may part their fields
        return [*marks, " "]
    return list(marks)


def find_header(
    head: bytes, options: CorpusOptions, marks: str = DELIMITERS, least: int = 2
) -> Header | None:
    """Returns the header of the table that begins with `head`, or None if `head` has no row.

    Unless the file or the options name the delimiter, it is the one of `marks` that suits the rows
    best, or the first of several. One that gives at `least` so many columns is preferred.
    """
    declared = _DECLARATION.match(head)
    delimiters = [declared[1].decode()] if declared else _delimiters_to_try(marks, options)
    quotes = {"csv": True, "tsv": False}.get(options.format)
    choose = _with_named_columns if options.header else _with_numbered_columns
    choices = []
    for delimiter in delimiters:
        rows = _first_rows(head[:HEAD], Header(delimiter, quotes=quotes))
        if declared:
            rows = rows[1:]
        if rows:
            choices.append(choose(rows, options, least))
    if not choices:
        return None

    best_rank = max(choice.rank for choice in choices)
    best = [choice.header for choice in choices if choice.rank == best_rank]
    header = best[0] if options.header else _break_tie(best, options)
    if declared and not header.line:  # the declaration is no record
        header = header._replace(line=1)
    return header._replace(quotes=quotes)
