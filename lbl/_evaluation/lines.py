"""Reads the lines of a file of questions or ratings."""

from __future__ import annotations

from lbl._text.options import CorpusOptions
from lbl._text.small_files import read_lines

Lines = list[tuple[str, str]]  # each line's place, for messages, and its text


def lines_without_comments(name: str, options: CorpusOptions | None) -> Lines:
    """Returns the lines that are not blank and do not start with #, each after its place."""
    return [
        (place, line)
        for place, line in read_lines(name, options)
        if line.strip() and not line.lstrip().startswith("#")
    ]
