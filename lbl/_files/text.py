"""Small inputs beside the corpus: counts, questions and ratings."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterator, Sequence

from lbl._errors import DataError
from lbl._locations import is_url, local_path, shown
from lbl._reading import blocks
from lbl._reading.compression import compression_of, decompress
from lbl._reading.decoding import Decoder
from lbl._reading.lines import split_lines
from lbl._reading.notes import Notes


def read_bytes(name: str) -> blocks.Blocks:
    """A file, a URL or standard input, decompressed if need be."""
    if name == "-":
        data = blocks.from_file("standard input", sys.stdin.buffer)
    else:
        data = blocks.from_url(name) if is_url(name) else blocks.from_path(local_path(name))
    head, data = blocks.peek(data, 16)
    try:
        yield from decompress(kind, data) if (kind := compression_of(head)) else data
    except blocks.Damaged as damage:
        raise DataError(f"{shown(name)}: {damage}") from damage


class _NoSkipping(Notes):
    def problem(self, place: str, what: str, unit: str = "record") -> None:
        raise DataError(f"{place}: {what.partition(';')[0]}; save it as UTF-8 text")


def read_lines(name: str) -> Iterator[tuple[str, str]]:
    """Each line with its place, in any encoding that a corpus is read in without being told."""
    notes = _NoSkipping("repair")
    text = Decoder(shown(name), notes).whole(read_bytes(name), None)
    for number, line in enumerate(split_lines(text), 1):
        place = f"{shown(name)}, line {number}"
        if line is None:
            raise DataError(f"{place}: the line is too long")
        yield place, line.decode()
    notes.warn()


def split_rows(lines: Sequence[tuple[str, str]], separator: str) -> Iterator[tuple[str, list[str]]]:
    """The rows of a table that are not empty, each with its place, and all of one width."""
    reader = csv.reader(
        (line.strip("\r\n ") + "\n" for _, line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if separator == " " else csv.QUOTE_MINIMAL,
    )
    width = taken = 0
    try:
        for cells in reader:
            place, row, taken = lines[taken][0], [cell.strip() for cell in cells], reader.line_num
            while len(row) > width and not row[-1]:
                row.pop()
            if any(row):
                if len(row) != (width := width or len(row)):
                    raise DataError(f"{place}: {len(row)} fields, but the first row has {width}")
                yield place, row
    except csv.Error as error:
        raise DataError(f"{lines[taken][0]}: a quote is not closed as it should be") from error
