"""Reads the files behind `stop_words` and `phrase_list`. docs/words.md has their grammar."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from lbl._base.errors import DataError, MissingFileError, quoted
from lbl._base.options import path
from lbl._text.options import CorpusOptions, decoding
from lbl._text.small_files import read_lines

_COMMENT = re.compile(r"#\s+\S")
# White space, or commas and semicolons after a word: a, an; the
_BETWEEN_WORDS = re.compile(r"""(?<=[\w'"])[,;]+\s*|\s+""")
# An entry in either kind of quotes: "New York"
_IN_QUOTES = re.compile(r"""^(["'])(.+)\1$""")

# What a file looks like that is something other than a list.
_PROGRAM_LIST = re.compile(
    r"""^(\w+ ?= ?)?[\[{]\s*['"]\w"""  # words = ["a", "an"
    r"""|^["'].*["'],$"""  # "the",
)
_OTHER_COMMENT = re.compile(
    r"(^|\s)\|\s*\w"  # me | object, as in Snowball's lists
    r"|\s#\s*\w+\s+\w"  # me #the object
    r"|\w\s+#\s+\w"  # me # object
    r"|^#\w+ \w+ \w"  # #forms of be
)
_BETWEEN_CELLS = re.compile(r"(?<=\S)[,;](?=\S)|\t+")  # the comma in the,DET
_TABLE_WIDTHS = (2, 3, 4)
_TABLE_SHARE = 0.8  # a file is a table if more of its lines than this have one of those widths
_WITH_COUNT = re.compile(r"\d+\s+\D.*|.*\D\s\d+")  # 120 the, or: the 120
_TABLE_FILE = re.compile(r"(?i)\.[ct]sv$")
_HEADER = re.compile(r"(?i)[\"']?(stop[ _]?)?(word|term|token|phrase)s?[\"']?")  # "Stop words"


def _is_table(lines: Collection[str]) -> bool:
    widths = Counter(len(_BETWEEN_CELLS.split(line)) for line in lines)
    return any(widths[width] > _TABLE_SHARE * len(lines) for width in _TABLE_WIDTHS)


def _misfits(file: str, lines: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields each place where the file is something other than a list, and what it looks like
    there. `lines` has the file's lines by their places."""
    for place, line in lines.items():
        if _PROGRAM_LIST.search(line):
            yield place, "JSON, or a program's list"
        if _OTHER_COMMENT.search(line):
            yield place, "a comment, but not one after '# '"
    first_place, first_line = next(iter(lines.items()))
    if len(lines) > 1 and _is_table(lines.values()):
        yield first_place, "a table"
    if len(lines) > 1 and all(map(_WITH_COUNT.fullmatch, lines.values())):
        yield first_place, "counts, unless each entry is put in quotes"
    if _TABLE_FILE.search(file) and _HEADER.fullmatch(first_line):
        yield first_place, "a header"


def _lines_with_entries(name: str, file: str, options: CorpusOptions) -> dict[str, str]:
    """Returns the file's lines by their places, without comments and blank lines."""
    try:
        lines = {place: line.strip() for place, line in read_lines(file, options)}
    except MissingFileError as error:
        advice = f"{name} is a file or a list, and lbl brings none of its own"
        raise MissingFileError(error.errno, f"{error}; {advice}") from None
    return {place: line for place, line in lines.items() if line and not _COMMENT.match(line)}


def _read_entries(name: str, file: str, options: CorpusOptions, several_a_line: bool) -> list[str]:
    """Returns the entries of the file that the option `name` names."""
    lines = _lines_with_entries(name, file, options)
    if not lines:
        raise DataError(f"{name} is {quoted(file)}, which is empty")
    if misfit := next(_misfits(file, lines), None):
        place, what = misfit
        advice = f"{name} needs an entry on each line, or a list"
        raise DataError(f"{place}: this looks like {what}; {advice}")
    entries = list(lines.values())
    if several_a_line:
        entries = [word for line in entries for word in _BETWEEN_WORDS.split(line) if word]
    return [_IN_QUOTES.sub(r"\2", entry) for entry in entries]


def with_lists_read(given: Mapping[str, object]) -> dict[str, object]:
    """Takes a `Corpus`'s unchecked options. Returns a copy in which a path given as `stop_words`
    or `phrase_list` is replaced by that file's entries."""
    options = decoding(given.get("encoding"), given.get("errors", "strict"))
    has_items = given.get("events") or given.get("separator") or given.get("tokenizer") == "none"
    with_lists = dict(given)
    for name in ("stop_words", "phrase_list"):
        value = given.get(name)
        if isinstance(value, str | os.PathLike):
            # An item may hold spaces, and so does a phrase.
            several_a_line = name == "stop_words" and not has_items
            with_lists[name] = _read_entries(name, path(name, value), options, several_a_line)
    return with_lists
