"""CSV and TSV, as programs and spreadsheets write them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from lbl._io.blocks import Blocks, Damaged, peek
from lbl._io.locations import suffix
from lbl._text.columns import Columns, Parsed, Row, batched
from lbl._text.decoding import HEAD
from lbl._text.faults import Broken
from lbl._text.fields import Unclear, choose_columns, chosen, listed, plain_name
from lbl._text.headers import Header, find_header
from lbl._text.options import CorpusOptions
from lbl._text.rows import OddRow, rows_of

_OTHER_HEADER = (
    "this row is the header of another table, whose columns are not in the same order; give the "
    "tables as separate files"
)


def _spellings(name: str) -> set[str]:
    """Returns the ways in which a second header may write a column's name."""
    spellings = {spell(name.strip()) for spell in (str, str.lower, str.upper, str.title)}
    return {mark + own for own in spellings if own for mark in ("", "\ufeff")}


class _Table:
    """Says what becomes of the rows that are not like the others."""

    def __init__(self, names: list[str], columns: list[int], options: CorpusOptions) -> None:
        self._names = names
        self._columns = columns
        self._options = options
        self.has_header = options.header and len(names) > 1

    def _keeps_blank(self, cells: list[str]) -> bool:
        if self._options.id_field:
            return False
        is_empty_text = len(cells) == len(self._names) == 1  # as one column spells one
        lines_up = self._options._is_query and not self._options._group_field  # with its results
        return is_empty_text or lines_up

    def _repeats_header(self, cells: list[str], line: int) -> bool:
        """As where files were joined. Another table's header is an error."""
        own = list(map(plain_name, cells))
        names = list(map(plain_name, self._names))
        if own[: len(names)] == names and not any(own[len(names) :]):
            return True
        distinct = set(own) - {""}
        is_mostly_names = len(distinct.intersection(names)) > max(len(distinct) / 2, 1)
        if names[self._columns[0]] in distinct and is_mostly_names:
            raise Unclear(_OTHER_HEADER, line)
        return False

    def _fault(self, cells: list[str]) -> Broken | None:
        width = len(self._names)
        if len(cells) <= max(self._columns):
            return Broken(f"the record has no field {self._names[max(self._columns)]!r}")
        if any(map(str.strip, cells[width:])):
            return Broken(
                f"the record has {len(cells)} fields and the table {width}; quote the text"
            )
        return None

    def batches(self, rows: Iterable[Any]) -> Iterator[Any]:
        """Yields `Columns`: those among the rows as they are, and others of the odd rows."""
        for kind, alike in itertools.groupby(rows, type):
            if kind is OddRow:
                yield from batched(self._records(alike))
            else:
                yield from alike

    def _records(self, rows: Iterable[OddRow]) -> Iterator[Row]:
        for line, cells in rows:
            if isinstance(cells, Broken):
                yield line, *[cells] * len(self._columns)
            elif not any(map(str.strip, cells)):
                if self._keeps_blank(cells):
                    yield line, *[""] * len(self._columns)
            elif not (self.has_header and self._repeats_header(cells, line)):
                fault = self._fault(cells)
                yield line, *(fault or cells[column] for column in self._columns)


def _header(name: str, head: bytes, options: CorpusOptions) -> Header | None:
    needs_no_delimiter = not options.header and options.text_field == "1" and not options.id_field
    is_tsv = options.format == "tsv" or (needs_no_delimiter and suffix(name) in (".tsv", ".tab"))
    header = find_header(head, options, "\t" if is_tsv else ",\t;|")
    if header and header.rival:
        raise Unclear(
            f"this row may be the header, and so may line {header.line}; here "
            f"{listed(header.rival.names)}. Name one of them, delete this row if it is a title, or "
            "give joined tables as separate files",
            header.rival.line,
        )
    return header


def _wanted_columns(header: Header, options: CorpusOptions) -> list[int]:
    try:
        owner = "the header" if options.header else "the table"
        return choose_columns(header.names, options, owner)
    except (Unclear, Broken) as fault:
        hint = (
            "; a table without a header needs header=False (--no-header)" if options.header else ""
        )
        kind = Unclear if isinstance(fault, Unclear) else Damaged
        raise kind(f"{fault}{hint}", max(header.line, 1)) from None


def read_table(name: str, blocks: Blocks, options: CorpusOptions) -> Parsed:
    """Yields a remark on how the table is read, and then its records."""
    head, blocks = peek(blocks, HEAD)
    header = _header(name, head, options)
    if header is None:
        if any(block.strip(b',;|\t\r\n" ') for block in blocks):
            raise Damaged(f"the table has no row in its first {HEAD:,} bytes")
        return
    names = header.names
    columns = _wanted_columns(header, options)
    where = f"the header on line {header.line}" if options.header else "no header"
    how = f"{header.separator!r} between fields, {where}, and the text"
    yield chosen(names[columns[0]], names, f"a table with {how}")
    table = _Table(names, columns, options)
    text_names = _spellings(names[columns[0]]) if table.has_header else ()
    rows = rows_of(blocks, header, columns, text_names)
    for batch in table.batches(rows):
        yield Columns(batch.lines, *map(header.restored, batch[1:]))
