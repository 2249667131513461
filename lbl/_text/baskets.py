"""Lines of plain text that have items between separators, or begin with an id."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from lbl._io.blocks import Blocks
from lbl._text.fields import Record
from lbl._text.lines import split_lines
from lbl._text.notes import Notes
from lbl._tokens.tokenizer import with_gaps


def _lines(name: str, blocks: Blocks, notes: Notes) -> Iterator[bytes]:
    for number, line in enumerate(split_lines(blocks), 1):
        if line is None:
            notes.problem(f"{name}, line {number}", "the line is over 256 MiB")
        yield line or b"\n"


def separated(name: str, blocks: Blocks, separator: str, notes: Notes) -> Blocks:
    """The same text with a GAP for each separator."""
    lines, count = _lines(name, blocks, notes), 1
    while text := b"".join(itertools.islice(lines, count)):
        yield with_gaps(text, separator)
        count = max(1, min(2 * count, (count << 20) // len(text)))  # about a megabyte


def without_leading_id(line: str, separator: str | None) -> tuple[str, str]:
    """The id, and the rest. A tab ends an id whatever the separator."""
    if separator is None:
        id, rest, *_ = *line.split(None, 1), "", ""
        return id, rest
    line = line.lstrip(" ")
    id, _, rest = min(line.partition(separator), line.partition("\t"), key=lambda cut: len(cut[0]))
    id = id.strip()
    return id[1:-1] if len(id) > 2 and id[0] == id[-1] == '"' else id, rest


def read_with_ids(
    name: str, blocks: Blocks, separator: str | None, notes: Notes
) -> Iterator[Record]:
    for number, line in enumerate(_lines(name, blocks, notes), 1):
        id, rest = without_leading_id(line.decode(), separator)
        if id:
            yield Record(rest, id, number)
        elif rest.replace(separator or " ", "").strip():
            notes.problem(f"{name}, line {number}", "the line's id is empty")
