"""The rows of a table under its header."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lbl._io.blocks import Blocks, Damaged
from lbl._text._csv import Reading, RowSplitter
from lbl._text.columns import Columns
from lbl._text.faults import Broken
from lbl._text.headers import Header
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, blocks_of_lines, long_line_at
from lbl._text.packed import columns_of

_FAULTS = {
    Reading.UNCLOSED.value: (
        "a quote never closes, or a quoted field goes on after its closing quote"
    ),
    Reading.AMBIGUOUS.value: (
        'a quoted field spans lines, or each line is a row; set format="csv" (--format) if fields '
        'are quoted, or "tsv" if they never are'
    ),
}
_LINE_END = re.compile(rb"\r\n?|\n")


class OddRow(NamedTuple):
    """One that is broken, blank or of another width, or that may be a header."""

    line: int
    cells: list[str] | Broken


def _without_first(lines: Iterable[bytes], count: int) -> Iterator[bytes]:
    for text in lines:
        ends = [end.end() for end in itertools.islice(_LINE_END.finditer(text), count)]
        start = len(text) if len(ends) < count else max(ends, default=0)
        count -= len(ends)
        if start < len(text):
            yield text[start:]


def rows_of(
    blocks: Blocks, header: Header, wanted: list[int], names: Iterable[str] = ()
) -> Iterator[Columns | OddRow]:
    """Yields the `wanted` columns of many rows at a time, and between them each odd row whole. A
    row with a cell that is one of `names` is odd too."""
    splitter = RowSplitter(
        header.mark.encode(), header.quotes, len(header.names), wanted, map(str.encode, names)
    )
    line = header.line + 1
    held: list[bytes] = []  # a row that has not ended, and what has come since
    size = tried = 0
    with long_line_at(lambda: line):
        for more in itertools.chain(_without_first(blocks_of_lines(blocks), header.line), [b""]):
            held.append(header.spelled(more))
            size += len(more)
            if tried and size > LONGEST_RECORD:
                raise Damaged(f"{TOO_LONG}, or a quote never closes", line)
            if more and size < 2 * tried:  # a long record is parsed only a few times
                continue
            if not (text := b"".join(filter(None, held))):
                return
            cells, odd, stop, next_line = splitter.split(text, line, not more)
            lines, columns = columns_of(cells)
            usual = Columns(lines, *columns)  # type: ignore[arg-type]
            done = 0
            for before, number, start, end, reading in odd:
                if before > done:
                    yield usual.between(done, before)
                done = before
                if reading in _FAULTS:
                    yield OddRow(number, Broken(_FAULTS[reading]))
                else:
                    yield OddRow(number, splitter.fields(memoryview(text)[start:end], reading))
            if len(lines) > done:
                yield usual.between(done, len(lines))
            held = [text[stop:]]
            size = tried = len(text) - stop
            line = next_line


def all_rows(text: bytes, header: Header) -> Iterator[OddRow]:
    """Yields every row of a small table whole."""
    past_any_row = len(text) + 1  # a wanted column that no row has makes them all odd
    for row in rows_of(iter([text]), header, [past_any_row]):
        assert isinstance(row, OddRow)
        yield row
