"""Lists that pandas, numpy or JSON wrote into the cells of a table."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lbl._base.errors import quoted
from lbl._text.fields import Broken

_VALUE = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|-?\d+(?![\d.])"""
_ITEM = re.compile(rf"\s*(?:u?({_VALUE})|np\.\w+\(({_VALUE})\)|\.\.\.)\s*,?")
_LOOKS_LIKE_ONE = re.compile(r"""(?s)\s*\[[\s[]*(\]|(u?['"]|np\.).*\]|-?\d[\d\s,.-]*\])\s*""")


def _token(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1] if literal[0] in "'\"" else literal
    with suppress(ValueError):
        return str(json.loads(literal))
    try:
        return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):
        raise Broken("a string in the list has a broken escape") from None


def _literals(cell: str) -> list[str | None] | None:
    if not (cell := cell.strip()).startswith("[") or not cell.endswith("]"):
        return None
    literals, at = list[str | None](), 1
    while found := _ITEM.match(cell, at):
        literals.append(found[1] or found[2])
        at = found.end()
    return None if cell[at:-1].strip() else literals


def parse_list(cell: str) -> list[str] | None:
    """For a cell in a column of lists. None if it is plain text."""
    if (literals := _literals(cell)) is None:
        if cell.lstrip().startswith("["):
            raise Broken(f"the list {quoted(cell)} has more than strings and whole numbers")
        return None
    if None in literals:
        raise Broken("numpy wrote ... in place of most of this list; save it as Parquet or JSON")
    return [_token(literal) for literal in literals if literal]


def are_lists(cells: Iterable[Any]) -> bool:
    """Whether a column that begins so holds lists. Prose may have a stray cell such as [1]."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    return sum(bool(_LOOKS_LIKE_ONE.fullmatch(text)) for text in texts) > len(texts) / 2
