"""Lists and bytes that a program printed into a cell of text."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from decimal import Decimal

from lbl._base.errors import quoted
from lbl._text.faults import Broken
from lbl._text.labels import label

_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d*)?(?=[\s,)\]}])"
_LITERAL = rf"b?(?:{_STRING})|{_NUMBER}"
_ENTRY = re.compile(
    rf"\s*(?:u?(?P<plain>{_LITERAL})|np\.\w+\((?P<numpy>{_LITERAL})\)"
    r"|None|nan|null|NULL|NA|(?P<dots>\.\.\.))\s*,?"
)
_BEGINS_A_LIST = re.compile(rf"""\[[\s[]*(\[\s*['"]|(?:{_LITERAL}),\s*(['"{{[]|\d+\], *\[))""")
_BYTES = re.compile(rf"b(?:{_STRING})\s*")
# How each kind of collection opens and closes: lists, sets, tuples, and R's vectors.
_BRACKETS = {"[": "]", "{": "}", "frozenset({": "})", "(": ")", "c(": ")"}
_EMPTY = ("set()", "frozenset()", "character(0)", "()")
BEGINNINGS = (*_BRACKETS, *_EMPTY, "b'", 'b"')  # of all that this module reads


def _decoded(literal: str) -> str:
    try:
        return str(ast.literal_eval(literal).decode())
    except (SyntaxError, ValueError):
        raise Broken(f"{quoted(literal)} is Python's bytes, and not UTF-8; decode them") from None


def _entry(literal: str) -> str:
    if literal[0] == "b":
        return _decoded(literal)
    if literal[0] not in "'\"":
        return label(Decimal(literal), "an item")
    if "\\" not in literal:
        return literal[1:-1]
    for parse in (json.loads, ast.literal_eval):
        with suppress(SyntaxError, ValueError):
            return str(parse(literal))
    raise Broken("a string in the list has a broken escape")


def written_bytes(text: str) -> str:
    """Returns the text in Python's `b'...'`. Any other string is returned as it is."""
    return _decoded(text) if _BYTES.fullmatch(text) else text


def written_list(text: str) -> list[str] | None:
    """Returns the entries, if all of the text is a collection as Python, numpy, R or JSON write
    one. Raises `Broken` for a list that has lost entries."""
    if text.rstrip() in _EMPTY:
        return []
    opening = next(filter(text.startswith, _BRACKETS), None)
    if opening is None:
        return None
    entries = []
    at = len(opening)
    while found := _ENTRY.match(text, at):
        entries.append(found)
        at = found.end()
    if text[at:].strip() != _BRACKETS[opening]:
        if _BEGINS_A_LIST.match(text) and (text.rstrip().endswith("]") or "]" not in text):
            raise Broken(f"the list {quoted(text)} is cut off, or is not of strings and numbers")
        return None
    is_aside = opening == "(" and "," not in text  # such as (1999)
    if is_aside or (entries and all(entry["dots"] for entry in entries)):
        return None
    if any(entry["dots"] for entry in entries):
        raise Broken("numpy wrote ... in place of most of this list; save it as Parquet or JSON")
    literals = (entry["plain"] or entry["numpy"] for entry in entries)
    return [_entry(literal) for literal in literals if literal]
