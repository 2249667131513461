"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from lbl._base.errors import DataError
from lbl._io.blocks import Blocks, peek
from lbl._text import batches, csv_reader
from lbl._text._bytes import count_line_ends
from lbl._text.decoding import HEAD
from lbl._text.fields import Broken, EmptyField, Record, choose_columns, unclear
from lbl._text.headers import Header, find_header, first_cells
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, split_lines
from lbl._text.list_cells import are_lists, parse_list
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._text.values import list_text


class _Lines:
    """Feeds the csv module, and keeps the lines of the record in hand, so that reading can start
    again at the second of them when the first turns out to be broken."""

    def __init__(self, blocks: Blocks, before: int) -> None:
        self._sources = [split_lines(blocks)]
        self.number = before
        self.record = bytearray()
        self.has_backslashes = False  # before the quotes within a field, as Spark writes them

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
        if self.has_backslashes:
            line = line.replace(b"\\\\", b"\xff").replace(b'\\"', b'""').replace(b"\xff", b"\\")
        return line.decode().replace("\0", " ")

    def back_to(self, number: int, with_it: bool = False) -> None:
        """Go on after this line, the record's first, or `with_it` once more."""
        if number < self.number or with_it:
            record, step = memoryview(self.record), 1 << 20
            again = split_lines(bytes(record[at : at + step]) for at in range(0, len(record), step))
            if not with_it:
                next(again)
            self._sources.append(again)
            self.number, self.record = number - with_it, bytearray()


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

    def parsed() -> tuple[list[str] | None, str]:
        lines.record.clear()
        try:
            return next(reader, None), ""
        except csv_reader.Error as error:
            return [], str(error)

    def again(first: int) -> tuple[list[str] | None, str]:
        lines.back_to(first, with_it=True)
        lines.has_backslashes = not lines.has_backslashes
        return parsed()

    while True:
        first = lines.number + 1
        row, fault = parsed()
        if row is None:
            return
        # The other way of escaping a quote is tried on a row that makes no sense, and then kept.
        is_odd = len(row) != len(header.names) and TOO_LONG not in fault
        if is_odd and not never_quotes and b'\\"' in lines.record:
            row, fault = again(first)
            if len(row or ()) != len(header.names):
                row, fault = again(first)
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


def _columns(name: str, header: Header, options: CorpusOptions, notes: Notes) -> list[int]:
    place = f"{name}, line {max(header.line, 1)}"
    hint = "; a table without a header needs header=False (--no-header)" * options.header
    if header.rival:
        raise DataError(
            f"{place}: {header.separator!r} or {header.rival!r} may stand between the fields; say "
            "which with delimiter (--delimiter)"
        )
    try:
        columns = choose_columns(header.names, options)
    except LookupError as error:
        raise DataError(f"{place}: {error}{hint}") from None
    except Broken as fault:
        what = str(fault) if options.header else str(fault).replace("header", "table", 1)
        notes.problem(place, what + hint, "file")
        return []
    if not options.text_field and len(header.names[columns[0]].split()) > 2:  # it may be a text
        raise DataError(f"{place}: {unclear(header.names)}{hint}")
    return columns


def read_table(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record | batches.RecordBatch]:
    head, blocks = peek(blocks, HEAD)
    header = find_header(head, options)
    if header is None or not (columns := _columns(name, header, options, notes)):
        return
    names, empty = header.names, EmptyField(options)
    has_lists = not options.events and are_lists(first_cells(head, header, columns[0]))
    where = f"the header on line {header.line}" if options.header else "no header"
    chose(
        f"a table with {header.separator!r} between fields, {where}, and "
        f"{'lists of tokens' if has_lists else 'the text'} in {names[columns[0]]!r}"
    )

    def record(row: list[str], line: int) -> Record:
        if len(row) <= max(columns):
            raise Broken(f"the record has no field {names[max(columns)]!r}")
        if any(map(str.strip, row[len(names) :])):
            others = "the header" if options.header else "most others"
            raise Broken(
                f"the record has {len(row)} fields and {others} {len(names)}; quote the text"
            )
        text = row[columns[0]]
        id, time, *_ = [*(row[column] for column in columns[1:]), None, None]
        if id is not None and not id.strip():
            raise Broken(f"the record's {options.id_field!r} is empty")
        if empty.is_empty:
            empty.see(bool(text.strip()), zip(names, row, strict=False))
        is_split = False
        if has_lists and (tokens := parse_list(text)) is not None:
            text, is_split = list_text(tokens, options.rules.keeps_spaces)
        return Record(text, id, line, is_split, time)

    def one_by_one(blocks: Blocks, before: int) -> Iterator[Record]:
        for line, row in _records(_Lines(blocks, before), header):
            try:
                if isinstance(row, str):
                    raise Broken(row)
                # A lone "" is how a table of one column spells an empty text.
                is_blank = not any(map(str.strip, row)) and not len(row) == len(names) == 1
                is_header = options.header and row == names and len(names) > 1  # of a joined file
                if not (is_blank or is_header):
                    yield record(row, line)
            except Broken as fault:
                notes.problem(f"{name}, line {line}", str(fault))

    stretches, size, before, unread = batches.Stretches(blocks, quoted=True), 0, 0, b""
    for data in stretches:
        if not batches.has_regular_quotes(data, header.separator):
            unread = data  # a row may end elsewhere than it seems, here and from here on
            break
        batch, size = None, size + len(data)
        is_simple = not (has_lists or empty.is_empty or header.separator == " ")
        if size > batches.WORTH_LOADING and before >= header.line and is_simple:
            known = names if options.header else [""] * len(names)
            batch = batches.parse_table(data, before + 1, header.separator, known, columns)
        yield from [batch] if batch else one_by_one(iter([data]), before)
        before += count_line_ends(data)
    yield from one_by_one(stretches.rest(unread), before)
    notes.empty_fields += empty.messages(name, names[columns[0]])
