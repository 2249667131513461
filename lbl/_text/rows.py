"""Splits the rows under a table's header into cells, with the compiled splitter."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lbl._io.blocks import Blocks, Damaged
from lbl._text._csv import Reading, RowSplitter
from lbl._text.columns import WITHOUT_GROUPS, Columns, Layout, interleaved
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
    """A row that is broken, blank or of another width, or that may be a header."""

    line: int
    cells: list[str] | Broken


class _Backlog:
    """The text that is still to be split: a row that has not ended, and what has come since."""

    def __init__(self, open_row: bytes = b"") -> None:
        self._parts = [open_row]
        self._open_size = len(open_row)
        self._size = len(open_row)

    def add(self, lines: bytes, header: Header) -> None:
        self._parts.append(header.spelled(lines))
        self._size += len(lines)

    @property
    def is_too_long(self) -> bool:
        return self._open_size > 0 and self._size > LONGEST_RECORD

    @property
    def has_doubled(self) -> bool:
        """Waiting for this means that a long row is parsed only a few times."""
        return self._size >= 2 * self._open_size

    def text(self) -> bytes:
        return b"".join(filter(None, self._parts))  # a single part is not copied


def _without_first_lines(texts: Iterable[bytes], count: int) -> Iterator[bytes]:
    """Takes texts of whole lines, and yields what follows the first `count` of those lines."""
    for text in texts:
        ends = list(itertools.islice(_LINE_END.finditer(text), count))
        count -= len(ends)
        start = ends[-1].end() if ends else 0
        if count == 0 and start < len(text):
            yield text[start:]


def rows_of(
    blocks: Blocks,
    header: Header,
    wanted: list[int],
    names: Iterable[str] = (),
    layout: Layout = WITHOUT_GROUPS,
) -> Iterator[Columns | OddRow]:
    """Takes a whole table in UTF-8. Yields the `wanted` columns of many rows at a time, in the
    fields that `layout` gives them, and between those batches each odd row whole. A row with a cell
    that is one of `names` is odd too."""
    splitter = RowSplitter(
        header.mark.encode(), header.quotes, len(header.names), wanted, map(str.encode, names)
    )
    line = header.line + 1
    backlog = _Backlog()
    body = _without_first_lines(blocks_of_lines(blocks), header.line)
    with long_line_at(lambda: line):
        for more in itertools.chain(body, [b""]):
            is_last = not more
            backlog.add(more, header)
            if backlog.is_too_long:
                raise Damaged(f"{TOO_LONG}, or a quote never closes", line)
            if not (is_last or backlog.has_doubled):
                continue
            text = backlog.text()
            if not text:
                return
            cells, odd, stop, next_line = splitter.split(text, line, is_last)
            usual = layout.columns(*columns_of(cells))
            for stretch in interleaved(usual, odd):
                if isinstance(stretch, Columns):
                    yield stretch
                    continue
                for _, number, start, end, reading in stretch:
                    if reading in _FAULTS:
                        yield OddRow(number, Broken(_FAULTS[reading]))
                    else:
                        yield OddRow(number, splitter.fields(memoryview(text)[start:end], reading))
            backlog = _Backlog(open_row=text[stop:])
            line = next_line


def all_rows(text: bytes, header: Header) -> Iterator[OddRow]:
    """Yields every row of a small table whole."""
    past_any_row = len(text) + 1  # a wanted column that no row has makes them all odd
    for row in rows_of(iter([text]), header, [past_any_row]):
        assert isinstance(row, OddRow)
        yield row
