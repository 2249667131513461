"""Finds a table's separator and header from its first rows."""

from __future__ import annotations

import io
import itertools
import re
from collections import Counter
from typing import NamedTuple

from lbl._text import csv_reader
from lbl._text.decoding import HEAD
from lbl._text.fields import find_field
from lbl._text.options import CorpusOptions

SEPARATORS = ",\t;|"
_MOST_TITLE_ROWS = 20


class Header(NamedTuple):
    separator: str
    line: int  # the header's last, or 0 if there is none
    names: list[str]
    rival: str = ""  # another separator that suits the rows as well


def _width(row: list[str]) -> int:
    """Without the empty cells that spreadsheets pad rows with."""
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def _rows(text: str, separator: str) -> list[Header]:
    reader = csv_reader.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
    )
    rows = (Header(separator, reader.line_num, row) for row in reader if _width(row))
    return list(itertools.islice(rows, 60))


def _best(
    rows: list[Header], options: CorpusOptions, least_width: int
) -> tuple[tuple[float, ...], Header]:
    """The header under one separator, and its rank against those under the others."""

    def has_text(row: Header) -> bool:
        return find_field(options.text_field or "text", row.names) is not None

    def evidence(row: Header) -> int:
        """A cell that says "text" may be data. A name that the user gave, or "text" beside "id",
        is a header's."""
        has_id = find_field(options.id_field or "id", row.names) is not None
        return has_text(row) * (bool(options.text_field) + has_id)

    widths = Counter(_width(row.names) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    if not options.header:
        width = max(len(row.names) for row in rows if _width(row.names) == usual)
        names = list(map(str, range(1, width + 1)))
        named = (options.text_field, options.id_field, options.time_field)
        has_all = all(find_field(name, names) for name in named if name)
        rank = has_all, usual >= least_width, widths[usual] / len(rows)
        return rank, Header(rows[0].separator, 0, names)
    top = rows[:_MOST_TITLE_ROWS]
    wide = [row for row in top if _width(row.names) >= usual] or top  # a title is narrower
    header = max(wide, key=evidence)
    if not has_text(header):
        near = [row for row in top if row.line < header.line] + top[1:2] * (usual == 1)
        header = next(filter(has_text, near), header)
    width = _width(header.names)
    agreeing = sum(len(r.names) == len(header.names) or _width(r.names) == width for r in rows)
    return (
        evidence(header),
        width >= least_width,
        agreeing / len(rows),
        has_text(header),
        -header.line,
    ), header


def find_header(
    head: bytes, options: CorpusOptions, separators: str = SEPARATORS, least_width: int = 2
) -> Header | None:
    """Of separators that suit the rows equally well, the first is taken."""
    text = head[:HEAD].decode(errors="ignore").replace("\0", " ")
    declared = re.match(r"sep=(.)[\r\n]", text)  # as Excel reads it
    if not options.header:  # nothing else can settle a tie, and text seldom has a tab
        separators = "".join(sorted(separators, key=lambda s: (s == options.separator, s != "\t")))
    separators = options.delimiter or separators + " " * options.events  # which are no prose
    tables = (_rows(text, s)[bool(declared) :] for s in (declared[1] if declared else separators))
    choices = [_best(rows, options, least_width) for rows in tables if rows]
    if not choices:
        return None
    rank, header = max(choices, key=lambda choice: choice[0])
    ties = [h.separator for r, h in choices if r == rank and len(h.names) > 1 and h != header]
    ties = [tie for tie in ties if tie not in (" ", options.separator)]
    is_doubtful = ties and not options.header and header.separator != "\t"
    return header._replace(
        rival=ties[0] if is_doubtful else "", line=max(header.line, bool(declared))
    )


def first_cells(head: bytes, header: Header, column: int) -> list[str]:
    """Of the rows under the header that `head` has whole."""
    rows = _rows(head[:HEAD].decode(errors="ignore").replace("\0", " "), header.separator)
    whole = rows[:-1] if len(head) >= HEAD and len(rows) > 2 else rows
    return [r.names[column] for r in whole if r.line > header.line and column < len(r.names)]
