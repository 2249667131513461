"""The files behind `stop_words` and `phrase_list`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from lbl._base.errors import DataError, MissingFileError, quoted
from lbl._base.options import path
from lbl._text.small_files import read_lines

_COMMENT = re.compile(r"\s*#\s+\S")  # a lone # and a #tag are entries
_QUOTED = re.compile(r"""(["'])(.+)\1""")


def _entries(name: str, given: Any, several_a_line: bool) -> list[str]:
    try:
        lines = [line.strip() for _, line in read_lines(path(name, given))]
    except MissingFileError as error:
        mend = f"{name} is a file or a list, and lbl brings none of its own"
        raise MissingFileError(error.errno, f"{error}; {mend}") from None
    entries = [line for line in lines if line and not _COMMENT.match(line)]
    if several_a_line:
        cut = (re.split(r"""(?<=[\w'"])[,;]+\s*|\s+""", line) for line in entries)
        entries = [word for words in cut for word in words if word]
    if not entries:
        raise DataError(f"{name} is {quoted(os.fspath(given))}, which is empty")
    return [found[2] if (found := _QUOTED.fullmatch(entry)) else entry for entry in entries]


def with_lists_read(options: Mapping[str, Any]) -> dict[str, Any]:
    """A `Corpus`'s options, with each of the two files replaced by its entries."""
    has_items = (
        options.get("events") or options.get("separator") or options.get("tokenizer") == "none"
    )
    read = {
        name: _entries(name, options[name], name == "stop_words" and not has_items)
        for name in ("stop_words", "phrase_list")
        if isinstance(options.get(name), str | os.PathLike)
    }
    return {**options, **read}
