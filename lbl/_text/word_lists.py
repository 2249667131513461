"""The files behind `stop_words` and `phrase_list`. docs/words.md has their grammar."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from lbl._base.errors import DataError, MissingFileError, quoted
from lbl._base.options import path
from lbl._text.options import CorpusOptions, decoding
from lbl._text.small_files import read_lines

_MISFITS = {
    r"""^(\w+ ?= ?)?[\[{]\s*['"]\w|^["'].*["'],$""": "JSON, or a program's list",
    r"(^|\s)\|\s*\w|\s#\s*\w+\s+\w|\w\s+#\s+\w|^#\w+ \w+ \w": "a comment, but not one after '# '",
}
_HEADER = re.compile(r"(?i)[\"']?(stop[ _]?)?(word|term|token|phrase)s?[\"']?")


def _entries(name: str, given: Any, several_a_line: bool, options: CorpusOptions) -> list[str]:
    file = path(name, given)
    try:
        lines = {place: line.strip() for place, line in read_lines(file, options)}
    except MissingFileError as error:
        mend = f"{name} is a file or a list, and lbl brings none of its own"
        raise MissingFileError(error.errno, f"{error}; {mend}") from None
    if not (
        lines := {p: line for p, line in lines.items() if line and not re.match(r"#\s+\S", line)}
    ):
        raise DataError(f"{name} is {quoted(file)}, which is empty")
    found = [
        (p, what)
        for p, line in lines.items()
        for rule, what in _MISFITS.items()
        if re.search(rule, line)
    ]
    (place, first), widths = next(iter(lines.items())), Counter[int]()
    widths.update(len(re.split(r"(?<=\S)[,;](?=\S)|\t+", line)) for line in lines.values())
    if len(lines) > 1 and max(widths[n] for n in (2, 3, 4)) > 0.8 * len(lines):
        found.append((place, "a table"))
    if len(lines) > 1 and all(
        re.fullmatch(r"\d+\s+\D.*|.*\D\s\d+", line) for line in lines.values()
    ):
        found.append((place, "counts, unless each entry is put in quotes"))
    if re.search(r"(?i)\.[ct]sv$", file) and _HEADER.fullmatch(first):
        found.append((place, "a header"))
    for place, what in found:
        raise DataError(
            f"{place}: this looks like {what}; {name} needs an entry on each line, or a list"
        )
    cut = r"""(?<=[\w'"])[,;]+\s*|\s+""" if several_a_line else "\n"
    entries = (entry for line in lines.values() for entry in re.split(cut, line) if entry)
    return [re.sub(r"""^(["'])(.+)\1$""", r"\2", entry) for entry in entries]


def with_lists_read(given: Mapping[str, Any]) -> dict[str, Any]:
    """A `Corpus`'s options, with each of the two files replaced by its entries."""
    files = [
        n for n in ("stop_words", "phrase_list") if isinstance(given.get(n), str | os.PathLike)
    ]
    options = decoding(given.get("encoding"), given.get("errors", "strict"))
    has_items = given.get("events") or given.get("separator") or given.get("tokenizer") == "none"
    return {
        **given,
        **{n: _entries(n, given[n], n == "stop_words" and not has_items, options) for n in files},
    }
