"""Small inputs beside the corpus: counts, questions and ratings."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence

from lbl._base.errors import DataError
from lbl._io.locations import shown
from lbl._io.reading import read_bytes
from lbl._text import csv_reader
from lbl._text.decoding import Decoder
from lbl._text.headers import find_header
from lbl._text.lines import split_lines
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions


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


def split_rows(
    lines: Sequence[tuple[str, str]], separators: str, least_width: int
) -> Iterator[tuple[str, list[str]]]:
    """The rows of a table that are not empty, each with its place, and all of one width."""
    head = "".join(line for _, line in lines[:200]).encode()
    lines = lines[1:] if head.startswith(b"sep=") else lines  # which Excel writes
    header = find_header(head, CorpusOptions(), separators, least_width)
    separator = header.separator if header else separators[0]
    reader = csv_reader.reader(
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
    except csv_reader.Error as error:
        raise DataError(f"{lines[taken][0]}: a quote is not closed as it should be") from error
