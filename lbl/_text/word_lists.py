"""The files behind `stop_words` and `phrase_list`. docs/words.md has their grammar."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from lbl._base.errors import DataError, MissingFileError, quoted
from lbl._base.options import path
from lbl._text.options import CorpusOptions, decoding
from lbl._text.small_files import read_lines

_MISFITS = {
    r"""^(\w+ ?= ?)?[\[{]\s*['"]\w|^["'].*["'],$""": "JSON, or a program's list",
    r"(^|\s)\|\s*\w|\s#\s*\w+\s+\w|\w\s+#\s+\w|^#\w+ \w+ \w": "a comment, but not one after '# '",
}
_BETWEEN_CELLS = re.compile(r"(?<=\S)[,;](?=\S)|\t+")
_WITH_COUNT = re.compile(r"\d+\s+\D.*|.*\D\s\d+")
_HEADER = re.compile(r"(?i)[\"']?(stop[ _]?)?(word|term|token|phrase)s?[\"']?")


def _misfits(file: str, lines: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Places where the file is something other than a list, each with what it is."""
    for place, line in lines.items():
        yield from ((place, what) for rule, what in _MISFITS.items() if re.search(rule, line))
    place, first = next(iter(lines.items()))
    widths = Counter(len(_BETWEEN_CELLS.split(line)) for line in lines.values())
    if len(lines) > 1 and max(widths[n] for n in (2, 3, 4)) > 0.8 * len(lines):
        yield place, "a table"
    if len(lines) > 1 and all(map(_WITH_COUNT.fullmatch, lines.values())):
        yield place, "counts, unless each entry is put in quotes"
    if re.search(r"(?i)\.[ct]sv$", file) and _HEADER.fullmatch(first):
        yield place, "a header"


def _entries(name: str, given: Any, several_a_line: bool, options: CorpusOptions) -> list[str]:
    file = path(name, given)
    try:
        lines = {place: line.strip() for place, line in read_lines(file, options)}
    except MissingFileError as error:
        advice = f"{name} is a file or a list, and lbl brings none of its own"
        raise MissingFileError(error.errno, f"{error}; {advice}") from None
    lines = {place: line for place, line in lines.items() if line and not re.match(r"#\s+\S", line)}
    if not lines:
        raise DataError(f"{name} is {quoted(file)}, which is empty")
    for place, what in _misfits(file, lines):
        advice = f"{name} needs an entry on each line, or a list"
        raise DataError(f"{place}: this looks like {what}; {advice}")
    cut = r"""(?<=[\w'"])[,;]+\s*|\s+""" if several_a_line else "\n"
    entries = (entry for line in lines.values() for entry in re.split(cut, line) if entry)
    return [re.sub(r"""^(["'])(.+)\1$""", r"\2", entry) for entry in entries]


def with_lists_read(given: Mapping[str, Any]) -> dict[str, Any]:
    """A `Corpus`'s options, with each of the two files replaced by its entries."""
    options, read = decoding(given.get("encoding"), given.get("errors", "strict")), dict(given)
    has_items = given.get("events") or given.get("separator") or given.get("tokenizer") == "none"
    for name, several_a_line in (("stop_words", not has_items), ("phrase_list", False)):
        if isinstance(given.get(name), str | os.PathLike):
            read[name] = _entries(name, given[name], several_a_line, options)
    return read
