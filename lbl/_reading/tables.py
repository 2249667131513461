"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lbl._errors import DataError
from lbl._reading.blocks import Blocks, peek
from lbl._reading.decoding import HEAD
from lbl._reading.fields import Record, find_field, guess_text_field, listed, unclear
from lbl._reading.lines import LONGEST_RECORD, TOO_LONG, split_lines
from lbl._reading.notes import Notes
from lbl._reading.options import CorpusOptions

_SEPARATORS = ",\t;|"
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Header:
    separator: str
    line: int  # the header's last
    names: list[str]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, row) for row in reader)
    return list(itertools.islice(((line, row) for line, row in rows if _filled(row)), 60))


def find_header(head: bytes, wanted: str | None) -> Header | None:
    """The separator and the row that best explain the first rows: one that names the wanted field,
    is as wide as the rows below it, and is not a title, which leaves most cells empty."""
    text = head[:HEAD].decode(errors="ignore").replace("\0", " ")
    declared = re.match(r"sep=(.)[\r\n]", text)
    choices = []
    for separator in declared[1] if declared else _SEPARATORS:
        rows = _rows(text, separator)[bool(declared) :]
        widths = [len(row) for _, row in rows]
        usual = max(widths, key=lambda width: (widths.count(width), width), default=0)
        for number, (line, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
            named = find_field(wanted or "text", row) is not None
            fits = len(row) == usual and _filled(row) + named > usual / 2
            if named or fits:
                agreement = widths.count(len(row)) / len(widths)
                rank = (named, fits, _filled(row) > 1, agreement, -number)
                choices.append((rank, Header(separator, line, row)))
            if fits and not wanted and _filled(row) > 1:
                break  # further down, a cell that says "text" is data
    return max(choices, key=lambda choice: choice[0])[1] if choices else None


class _Lines:
    """Feeds the csv module, and keeps the lines of the record in hand, so that reading can start
    again at the second of them when the first turns out to be broken."""

    def __init__(self, blocks: Blocks) -> None:
        self._sources = [split_lines(blocks)]
        self.number = 0
        self.record = bytearray()

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        while (line := next(self._sources[-1], b"")) == b"":
            if len(self._sources) == 1:
                raise StopIteration
            self._sources.pop()
        self.number += 1
        self.record += line or b""
        if line is None or len(self.record) > LONGEST_RECORD:
            raise csv.Error(TOO_LONG + ", or a quote never closes")
        return line.decode().replace("\0", " ")

    def back_to(self, number: int) -> None:
        """Go on after this line, the record's first."""
        if number < self.number:
            record, step = memoryview(self.record), 1 << 20
            again = split_lines(bytes(record[at : at + step]) for at in range(0, len(record), step))
            next(again)
            self._sources.append(again)
            self.number, self.record = number, bytearray()


def _records(lines: _Lines, header: Header) -> Iterator[tuple[int, list[str] | str]]:
    """Each row with its first line, or in its place what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD + 1))
    for _ in itertools.islice(lines, header.line):
        pass
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        first = lines.number + 1
        lines.record.clear()
        try:
            if (row := next(reader, None)) is None:
                return
            yield first, row
        except csv.Error as error:
            inside_line = lines.number == first and "expected after" in str(error)
            if inside_line and header.separator == "\t":  # many TSV writers never quote
                yield first, lines.record.decode().rstrip("\r\n").split("\t")
                continue
            fault = "a quote never closes, or a quoted field goes on after its closing quote"
            yield first, str(error) if TOO_LONG in str(error) else fault
            lines.back_to(first)


def read_table(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record]:
    head, blocks = peek(blocks, HEAD)
    header = find_header(head, options.text_field)
    if header is None:
        if head.strip(b" \r\n" + _SEPARATORS.encode()):
            notes.problem(name, "no row looks like a header", "file")
        return
    names, place = header.names, f"{name}, line {header.line}"
    text_field = options.text_field or guess_text_field(names, options.id_field)
    if text_field is None:
        raise DataError(unclear(place, names))
    columns = []
    for wanted in filter(None, (text_field, options.id_field)):
        if (found := find_field(wanted, names)) is None:
            notes.problem(place, f"the header has no field {wanted!r}; {listed(names)}", "file")
            return
        if names.count(found) > 1:
            raise DataError(f"{place}: two columns are called {found!r}; rename one")
        columns.append(names.index(found))
    chose(
        f"a table with {header.separator!r} between fields, and the text in {names[columns[0]]!r}"
    )

    for line, row in _records(_Lines(blocks), header):
        if isinstance(row, str):
            fault = row
        elif not any(map(str.strip, row)) and not len(row) == len(names) == 1:
            continue  # but a lone "" is how a table of one column spells an empty text
        elif len(row) <= max(columns):
            fault = f"the record has no field {names[max(columns)]!r}"
        elif any(map(str.strip, row[len(names) :])):
            fault = f"the record has {len(row)} fields and the header {len(names)}; quote the text"
        elif options.id_field and not row[columns[1]].strip():
            fault = f"the record's {options.id_field!r} is empty"
        else:
            yield Record(row[columns[0]], row[columns[1]] if options.id_field else None, line)
            continue
        notes.problem(f"{name}, line {line}", fault)
