"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from lbl._base.errors import DataError
from lbl._io.blocks import Blocks, peek
from lbl._text import batches, csv_reader
from lbl._text._bytes import count_line_ends
from lbl._text.decoding import HEAD
from lbl._text.fields import Record, find_field, guess_text_field, listed, unclear
from lbl._text.headers import Header, find_header
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, split_lines
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions


class _Lines:
    """Feeds the csv module, and keeps the lines of the record in hand, so that reading can start
    again at the second of them when the first turns out to be broken."""

    def __init__(self, blocks: Blocks, before: int) -> None:
        self._sources = [split_lines(blocks)]
        self.number = before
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
            raise csv_reader.Error(TOO_LONG + ", or a quote never closes")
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
    """Each row with its first line, or in its place what is wrong with it.

    Many writers of TSV never quote, and their text can start with a quotation mark. So a line of
    TSV that has all its fields is taken as it stands where quoting makes no sense of it.
    """
    for _ in itertools.islice(lines, max(header.line - lines.number, 0)):
        pass
    reader = csv_reader.reader(
        lines, delimiter=header.separator, skipinitialspace=True, strict=True
    )
    is_tsv, never_quotes = header.separator == "\t", False
    while True:
        first, fault = lines.number + 1, ""
        lines.record.clear()
        try:
            if (row := next(reader, None)) is None:
                return
        except csv_reader.Error as error:
            fault = str(error)
        if is_tsv and (fault or lines.number > first) and TOO_LONG not in fault:
            raw = [line.decode().split("\t") for line in lines.record.splitlines()]
            whole = all(len(cells) == len(header.names) for cells in raw if cells != [""])
            if whole and (never_quotes or "end of data" not in fault):
                never_quotes = True
                yield first, raw[0]
                lines.back_to(first)
                continue
        if not fault:
            yield first, row or []
            continue
        unclosed = "a quote never closes, or a quoted field goes on after its closing quote"
        yield first, fault if TOO_LONG in fault else unclosed
        lines.back_to(first)


def read_table(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record | batches.RecordBatch]:
    head, blocks = peek(blocks, HEAD)
    header = find_header(head, options)
    if header is None:
        return
    names, place = header.names, f"{name}, line {header.line}"
    text_field = options.text_field or guess_text_field(names, options.id_field)
    if text_field is None or (not options.text_field and len(text_field.split()) > 2):
        # A long name may be the first text of a file with no header.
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
        f"a table with {header.separator!r} between fields, the header on line {header.line}, and "
        f"the text in {names[columns[0]]!r}"
    )

    def one_by_one(blocks: Blocks, before: int) -> Iterator[Record]:
        for line, row in _records(_Lines(blocks, before), header):
            if isinstance(row, str):
                fault = row
            elif not any(map(str.strip, row)) and not len(row) == len(names) == 1:
                continue  # but a lone "" is how a table of one column spells an empty text
            elif row == names and len(names) > 1:
                continue  # the header again, where files were joined
            elif len(row) <= max(columns):
                fault = f"the record has no field {names[max(columns)]!r}"
            elif any(map(str.strip, row[len(names) :])):
                fault = (
                    f"the record has {len(row)} fields and the header {len(names)}; quote the text"
                )
            elif options.id_field and not row[columns[1]].strip():
                fault = f"the record's {options.id_field!r} is empty"
            else:
                yield Record(row[columns[0]], row[columns[1]] if options.id_field else None, line)
                continue
            notes.problem(f"{name}, line {line}", fault)

    stretches, size, before, unread = batches.Stretches(blocks, quoted=True), 0, 0, b""
    for data in stretches:
        if not batches.has_regular_quotes(data, header.separator):
            unread = data  # a row may end elsewhere than it seems, here and from here on
            break
        batch = None
        if (size := size + len(data)) > batches.WORTH_LOADING and before >= header.line:
            batch = batches.parse_table(data, before + 1, header.separator, names, columns)
        yield from [batch] if batch else one_by_one(iter([data]), before)
        before += count_line_ends(data)
    yield from one_by_one(stretches.rest(unread), before)
