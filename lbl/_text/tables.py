"""Reads CSV and TSV, as programs and spreadsheets write them.

Arrow's readers, for JSON too, would need a second reader beside them: for rows of other widths,
Spark's backslashes, fields of mixed types and the line of a broken record.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from lbl._io.blocks import Blocks, Damaged, peek
from lbl._io.locations import suffix
from lbl._text.columns import Columns, Layout, Parsed, Row, batched
from lbl._text.decoding import HEAD
from lbl._text.faults import Broken
from lbl._text.fields import Unclear, choose_columns, chosen, listed, plain_name
from lbl._text.headers import DELIMITERS, Header, find_header
from lbl._text.options import CorpusOptions
from lbl._text.rows import OddRow, rows_of

_OTHER_HEADER = (
    "this row is the header of another table, whose columns are not in the same order; give the "
    "tables as separate files"
)


def _spellings(name: str) -> set[str]:
    """Returns the ways in which a second header may write a column's name."""
    spellings = {spell(name.strip()) for spell in (str, str.lower, str.upper, str.title)}
    spellings.discard("")
    return spellings | {"\ufeff" + spelling for spelling in spellings}


class _Table:
    """Says what becomes of the rows that are not like the others."""

    def __init__(self, names: list[str], columns: list[int], options: CorpusOptions) -> None:
        self._names = names
        self._columns = columns
        self._options = options
        self.has_header = options.header and len(names) > 1

    def _keeps_blank(self, cells: list[str]) -> bool:
        """Whether a blank row is a record with an empty text."""
        if self._options.id_field:
            return False
        if len(cells) == len(self._names) == 1:  # as a table of one column spells an empty text
            return True
        # The rows of a query must line up with its results.
        return self._options._is_query and not self._options._group_field

    def _repeats_header(self, cells: list[str], line: int) -> bool:
        """Whether the row is the header again, as where files were joined. Another table's header
        is an error."""
        plain_cells = list(map(plain_name, cells))
        names = list(map(plain_name, self._names))
        if plain_cells[: len(names)] == names and not any(plain_cells[len(names) :]):
            return True
        distinct = set(plain_cells) - {""}
        n_names = len(distinct.intersection(names))
        is_mostly_names = n_names > 1 and n_names > len(distinct) / 2
        text_name = names[self._columns[0]]
        if text_name in distinct and is_mostly_names:
            raise Unclear(_OTHER_HEADER, line)
        return False

    def _fault(self, cells: list[str]) -> Broken | None:
        width = len(self._names)
        last_wanted = max(self._columns)
        if len(cells) <= last_wanted:
            return Broken(f"the record has no field {self._names[last_wanted]!r}")
        if any(map(str.strip, cells[width:])):
            return Broken(
                f"the record has {len(cells)} fields and the table {width}; quote the text"
            )
        return None

    def batches(self, rows: Iterable[Columns | OddRow], layout: Layout) -> Parsed:
        """Yields the batches among `rows` as they are, and makes batches of the odd rows."""
        # mypy cannot see that the rows of each stretch are of one kind.
        stretches: Iterator[tuple[type, Iterator[Any]]] = itertools.groupby(rows, type)
        for kind, alike in stretches:
            if kind is OddRow:
                yield from batched(self._records(alike), layout)
            else:
                yield from alike

    def _records(self, rows: Iterable[OddRow]) -> Iterator[Row]:
        """Yields the line and the wanted cells of each odd row that is a record."""
        n_wanted = len(self._columns)
        for line, cells in rows:
            if isinstance(cells, Broken):
                yield line, *[cells] * n_wanted
            elif not any(map(str.strip, cells)):
                if self._keeps_blank(cells):
                    yield line, *[""] * n_wanted
            elif self.has_header and self._repeats_header(cells, line):
                continue
            elif fault := self._fault(cells):
                yield line, *[fault] * n_wanted
            else:
                yield line, *[cells[column] for column in self._columns]


def _header(name: str, head: bytes, options: CorpusOptions) -> Header | None:
    """Returns the table's header, or None if `head` has no row. Raises if two rows may be it."""
    wants_only_first = not options.header and options.text_field == "1" and not options.id_field
    is_tsv = options.format == "tsv" or (wants_only_first and suffix(name) in (".tsv", ".tab"))
    header = find_header(head, options, "\t" if is_tsv else DELIMITERS)
    if header and header.rival:
        raise Unclear(
            f"this row may be the header, and so may line {header.line}; here "
            f"{listed(header.rival.names)}. Name one of them, delete this row if it is a title, or "
            "give joined tables as separate files",
            header.rival.line,
        )
    return header


def _wanted_columns(header: Header, options: CorpusOptions) -> list[int]:
    owner = "the header" if options.header else "the table"
    try:
        return choose_columns(header.names, options, owner)
    except (Unclear, Broken) as fault:
        message = str(fault)
        if options.header:
            message += "; a table without a header needs header=False (--no-header)"
        kind = Unclear if isinstance(fault, Unclear) else Damaged
        raise kind(message, max(header.line, 1)) from None


def read_table(name: str, blocks: Blocks, options: CorpusOptions) -> Parsed:
    """Takes a table in UTF-8. Yields a remark on how it is read, and then batches of records."""
    head, blocks = peek(blocks, HEAD)
    header = _header(name, head, options)
    if header is None:
        if any(block.strip(b',;|\t\r\n" ') for block in blocks):
            raise Damaged(f"the table has no row in its first {HEAD:,} bytes")
        return
    names = header.names
    columns = _wanted_columns(header, options)
    text_name = names[columns[0]]
    where = f"the header on line {header.line}" if options.header else "no header"
    how = f"{header.separator!r} between fields, {where}, and the text"
    yield chosen(text_name, names, f"a table with {how}")

    table = _Table(names, columns, options)
    layout = Layout.of(options)
    signs_of_header = _spellings(text_name) if table.has_header else ()
    rows = rows_of(blocks, header, columns, signs_of_header, layout)
    for batch in table.batches(rows, layout):
        assert isinstance(batch, Columns)  # rows bring no remarks
        _, *values = batch
        yield Columns(batch.lines, *map(header.restored, values))
