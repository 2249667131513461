"""Reads the small inputs beside the corpus: counts, questions and ratings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lbl._base.errors import DataError
from lbl._io.blocks import peek
from lbl._io.locations import shown
from lbl._io.reading import damage_as_error, read_bytes
from lbl._text.decoding import decoded, encoding_of
from lbl._text.faults import Broken
from lbl._text.headers import Header, find_header
from lbl._text.lines import numbered_lines
from lbl._text.options import CorpusOptions
from lbl._text.rows import all_rows

PlacedLine = tuple[str, str]  # a place such as "counts.txt, line 3", and the line there

_LONGEST_MARK = 4  # bytes of a byte order mark
_HIDDEN_QUOTE = "\x1d"  # stands for a quotation mark that is to quote nothing


def read_lines(name: str, options: CorpusOptions | None = None) -> Iterator[PlacedLine]:
    """Yields the place and the text of each line of a file or a URL. Of the options, only
    `encoding` and `errors` count."""
    given_encoding = options.encoding if options else None
    errors = options.errors if options else None
    head, blocks = peek(read_bytes(name), _LONGEST_MARK)
    encoding, mark_length = encoding_of(head, given_encoding)
    _, blocks = peek(blocks, _LONGEST_MARK, skip=mark_length)
    shown_name = shown(name)
    text = decoded(shown_name, blocks, encoding, errors)
    with damage_as_error(shown_name):
        for number, line in numbered_lines(text):
            place = f"{shown_name}, line {number}"
            if "\0" in line:
                raise DataError(f"{place}: this is no text in {encoding}")
            yield place, line


def _count_title_lines(lines: Sequence[PlacedLine], header: Header) -> int:
    """Returns how many lines above the header come before the first that looks like a row."""
    if header.separator == " ":
        sign_of_row = re.compile(r"\d\s*$")  # a number at the end: cat dog 7.5
    else:
        sign_of_row = re.compile(f"[{header.separator}]\\w")  # a second field: cat,dog
    above_header = lines[: max(header.line - 1, 0)]
    for number, (_, line) in enumerate(above_header):
        if sign_of_row.search(line):
            return number
    return len(above_header)


def split_rows(
    lines: Sequence[PlacedLine], marks: str, least_width: int
) -> Iterator[tuple[str, list[str]]]:
    """Yields the place and the cells of each row of a small table that is not empty.

    `lines` come from `read_lines`. The delimiter is one of the characters in `marks`, and is chosen
    so as to give at least `least_width` columns. Lines at the top that do not look like rows are a
    title, and are left out. A header is yielded as any other row. A row that is not as wide as the
    first raises a `DataError`.
    """
    table = b"".join(line.strip("\r\n ").encode() + b"\n" for _, line in lines)
    header = find_header(table, CorpusOptions(), marks, least_width) or Header(marks[0], 0, [""])
    n_title_lines = _count_title_lines(lines, header)
    if table.startswith(b"sep="):  # Excel's way to name the delimiter
        n_title_lines = max(n_title_lines, 1)
    if header.separator == " ":  # such files quote nothing, and may have " as a word
        table = table.replace(b'"', _HIDDEN_QUOTE.encode())

    width = 0  # until the first row has been seen
    for line_number, cells in all_rows(table, header._replace(line=n_title_lines)):
        place, _ = lines[line_number - 1]
        if isinstance(cells, Broken):
            raise DataError(f"{place}: {cells}")
        row = [cell.replace(_HIDDEN_QUOTE, '"').strip() for cell in cells]
        while len(row) > width and not row[-1]:
            row.pop()
        if not any(row):
            continue
        if not width:
            width = len(row)
        if len(row) != width:
            raise DataError(f"{place}: {len(row)} fields, but the first row has {width}")
        yield place, row
