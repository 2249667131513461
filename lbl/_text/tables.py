"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lbl._io.blocks import Blocks, Damaged, peek
from lbl._io.locations import suffix
from lbl._text.columns import Columns, Parsed
from lbl._text.decoding import HEAD
from lbl._text.faults import Broken
from lbl._text.fields import Unclear, choose_columns, chosen, listed, plain_name
from lbl._text.headers import Header, csv, find_header
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, split_lines, whole_lines
from lbl._text.options import CorpusOptions

_UNCLOSED = "a quote never closes, or a quoted field goes on after its closing quote"
_QUOTED_OR_NOT = (
    'a quoted field spans lines, or each line is a row; set format="csv" (--format) if fields are '
    'quoted, or "tsv" if they never are'
)
_OTHER_HEADER = (
    "this row is the header of another table, whose columns are not in the same order; give the "
    "tables as separate files"
)


def _backslashes_undone(line: str) -> str:
    """Spark puts a backslash before a quote within a field."""
    return line.replace("\\\\", "\0").replace('\\"', '""').replace("\0", "\\")


def _odd_row(lines: list[str], at: int, header: Header, is_last: bool) -> tuple[Any, int]:
    """The row that begins at this line, and how many lines it has: 0 if more must be read."""
    width, readings = len(header.names), []
    # Many writers of TSV never quote, and their text can start with a quotation mark.
    raw = [line.rstrip("\r\n").split("\t") for line in lines[at : at + 2]]
    is_whole = [header.separator == "\t" and len(cells) == width for cells in raw]
    for undo in (str, _backslashes_undone):
        reader = header.reader(undo(lines[n]) for n in range(at, len(lines)))
        try:
            readings.append((next(reader), reader.line_num))
        except csv.Error as error:
            if "end of data" in str(error) and not is_last and is_whole != [True, True]:
                return None, 0
    fitting = [reading for reading in readings if len(reading[0]) == width]
    row, size = (fitting or readings or [(Broken(_UNCLOSED), 1)])[0]
    if fitting and size > 1 and all(is_whole) and header.quotes is None:
        if size == 2:
            return Broken(_QUOTED_OR_NOT), 1
        if all(line.count("\t") == width - 1 for line in lines[at : at + size] if line.strip()):
            return raw[0], 1  # no text has just so many tabs on each of its lines
    return (raw[0], 1) if is_whole[0] and not fitting else (row, size)


def cells_of(blocks: Blocks, header: Header) -> Iterator[tuple[list[int], list[Any]]]:
    """Many rows under the header at a time: their first lines, and all their cells in one list,
    which spares the garbage collector. A fault, or a row of another width, fills its cells."""
    width, is_tsv = len(header.names), header.separator == "\t"
    lines, first, size, tried, may_close = list[str](), header.line + 1, 0, 0, False
    for new, more in itertools.chain(whole_lines(blocks), [(range(0), b"")]):
        above = max(header.line + 1 - new.start, 0)
        lines += itertools.islice(split_lines(header.spelled(more), len(new)), above, None)
        size += len(more)
        if tried and size > LONGEST_RECORD:
            raise Damaged(f"{TOO_LONG}, or a quote never closes", first)
        may_close = may_close or not tried or b'"' in more
        if more and (size < 2 * tried or not may_close):  # a long record is parsed only a few times
            continue
        numbers, cells, at = list[int](), list[Any](), 0
        while (start := at) < len(lines):
            rest = map(lines.__getitem__, range(at, len(lines))) if at else lines
            reader = header.reader(rest)
            with suppress(csv.Error):
                for row in reader:
                    end = start + reader.line_num
                    if len(row) == width and (end == at + 1 or not is_tsv):
                        numbers.append(first + at)
                        cells += row
                    elif row:
                        break
                    at = end
            row, count = _odd_row(lines, at, header, not more) if at < len(lines) else (None, 0)
            if not count:
                break
            numbers.append(first + at)
            cells += row if isinstance(row, list) and len(row) == width else [row] * width
            at += count
        yield numbers, cells
        lines, first = lines[at:], first + at
        tried = size = sum(map(len, lines))
        may_close = False


def as_rows(cells: list[Any], width: int) -> Iterator[list[str] | Broken]:
    rows = (cells[at : at + width] for at in range(0, len(cells), width))
    return (row if isinstance(row[0], str) else row[0] for row in rows)


def _is_another_header(row: list[str], names: list[str], title: str) -> bool:
    """Whether a row is the header of a table with the same text's field, or these fields."""
    cells, known = set(map(plain_name, row)) - {""}, set(map(plain_name, names)) - {""}
    if [*map(plain_name, row)] == [*map(plain_name, names)]:
        return True
    return plain_name(title) in cells and len(cells & known) > max(len(cells) / 2, 1)


def read_table(name: str, blocks: Blocks, options: CorpusOptions) -> Parsed:
    head, blocks = peek(blocks, HEAD)
    needs_no_delimiter = not options.header and options.text_field == "1" and not options.id_field
    is_tsv = options.format == "tsv" or (needs_no_delimiter and suffix(name) in (".tsv", ".tab"))
    if (header := find_header(head, options, "\t" if is_tsv else ",\t;|")) is None:
        if any(block.strip(b',;|\t\r\n" ') for block in blocks):
            raise Damaged(f"the table has no row in its first {HEAD:,} bytes")
        return
    if header.rival:
        raise Unclear(
            f"this row may be the header, and so may line {header.line}; here "
            f"{listed(header.rival.names)}. Name one of them, delete this row if it is a title, or "
            "give joined tables as separate files",
            header.rival.line,
        )
    names, line = header.names, max(header.line, 1)
    hint = "; a table without a header needs header=False (--no-header)" * options.header
    try:
        columns = choose_columns(names, options, "the header" if options.header else "the table")
    except (Unclear, Broken) as fault:
        raise (Unclear if type(fault) is Unclear else Damaged)(f"{fault}{hint}", line) from None
    where = f"the header on line {header.line}" if options.header else "no header"
    how = f"{header.separator!r} between fields, {where}, and the text"
    yield chosen(names[columns[0]], names, f"a table with {how}")

    width, title = len(names), names[columns[0]]
    keeps_empty_rows = options._is_query and not options._group_field  # so that results line up
    has_header = options.header and width > 1
    spellings = {
        mark + spell(name)
        for name in names
        for spell in (str, str.lower, str.upper, str.title)
        for mark in ("", "\ufeff")
    }
    longest = max(map(len, spellings))

    def checked(row: list[str] | Broken, line: int) -> list[Any] | None:
        if isinstance(row, Broken):
            return [row] * len(names)
        if not any(map(str.strip, row)):  # a lone "" is how one column spells an empty text
            is_kept = len(row) == len(names) == 1 or (row and keeps_empty_rows)
            return [""] * len(names) if is_kept and not options.id_field else None
        if has_header and _is_another_header(row, names, title):  # as where files were joined
            if list(map(plain_name, row[:width])) != list(map(plain_name, names)):
                raise Unclear(_OTHER_HEADER, line)
            return None
        if len(row) <= max(columns):
            return checked(Broken(f"the record has no field {names[max(columns)]!r}"), line)
        if any(map(str.strip, row[len(names) :])):
            what = f"the record has {len(row)} fields and the table {len(names)}; quote the text"
            return checked(Broken(what), line)
        return row

    for lines, cells in cells_of(blocks, header):
        texts = cells[columns[0] :: width]
        is_regular = set(map(type, texts)) == {str} and all(map(str.strip, texts))
        if not is_regular or any(text in spellings for text in texts if len(text) <= longest):
            rows = list(map(checked, as_rows(cells, width), lines))
            lines = list(itertools.compress(lines, rows))
            cells = [cell for row in rows if row for cell in (row + [""] * width)[:width]]
        own = [header.restored(cells[column::width]) for column in columns]
        yield from [Columns(lines, *own)] if lines else []
