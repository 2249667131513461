"""Small inputs beside the corpus: counts, questions and ratings."""

from __future__ import annotations

import itertools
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


def read_lines(name: str, options: CorpusOptions | None = None) -> Iterator[tuple[str, str]]:
    """Each line with its place. Of the options, `encoding` and `errors` count."""
    head, blocks = peek(read_bytes(name), 4)
    given, errors = (options.encoding, options.errors) if options else (None, None)
    encoding, mark = encoding_of(head, given)
    text = decoded(shown(name), peek(blocks, 4, mark)[1], encoding, errors)
    with damage_as_error(shown(name)):
        for number, line in numbered_lines(text):
            if "\0" in line:
                raise DataError(f"{shown(name)}, line {number}: this is no text in {encoding}")
            yield f"{shown(name)}, line {number}", line


def split_rows(
    lines: Sequence[tuple[str, str]], marks: str, least_width: int
) -> Iterator[tuple[str, list[str]]]:
    """The rows of a table that are not empty, each with its place, and all of one width. Narrower
    rows above them are a title."""
    data = b"".join(line.strip("\r\n ").encode() + b"\n" for _, line in lines)
    header = find_header(data, CorpusOptions(), marks, least_width) or Header(marks[0], 0, [""])
    above = (line for _, line in lines[: max(header.line - 1, 0)])
    is_row = re.compile(r"\d\s*$" if header.separator == " " else f"[{header.separator}]\\w")
    title = len(list(itertools.takewhile(lambda line: not is_row.search(line), above)))
    title = max(title, data.startswith(b"sep="))
    table = data.replace(b'"', b"\x1d") if header.separator == " " else data  # nothing is quoted
    width = 0
    for line, cells in all_rows(table, header._replace(line=title)):
        place = lines[line - 1][0]
        if isinstance(cells, Broken):
            raise DataError(f"{place}: {cells}")
        row = [cell.replace("\x1d", '"').strip() for cell in cells]
        while len(row) > width and not row[-1]:
            row.pop()
        if any(row):
            width = width or len(row)
            if len(row) != width:
                raise DataError(f"{place}: {len(row)} fields, but the first row has {width}")
            yield place, row
