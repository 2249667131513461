"""Reads the lists and bytes that a program has printed into a cell of text."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from decimal import Decimal

from lbl._base.errors import quoted
from lbl._text.faults import Broken
from lbl._text.labels import label

# 'milk' or "it's", with any escapes.
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
# 17, -1 or 17.0, up to the end of an entry.
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d*)?(?=[\s,)\]}])"
_LITERAL = rf"b?(?:{_STRING})|{_NUMBER}"
# One entry of a list, with the comma after it, if there is one.
_ENTRY = re.compile(
    rf"\s*(?:u?(?P<plain>{_LITERAL})"  # 'milk', u'milk', b'milk' or 17
    rf"|np\.\w+\((?P<numpy>{_LITERAL})\)"  # np.int64(17)
    r"|None|nan|null|NULL|NA"
    r"|(?P<dots>\.\.\.))"  # where numpy has left entries out
    r"\s*,?"
)
# A start that prose does not have: [['milk' or ['milk', 'eg or [[1, 2], [
_BEGINS_A_LIST = re.compile(rf"""\[[\s[]*(\[\s*['"]|(?:{_LITERAL}),\s*(['"{{[]|\d+\], *\[))""")
_BYTES = re.compile(rf"b(?:{_STRING})\s*")  # b'caf\xc3\xa9'
# How each kind of collection opens and closes: lists, sets, tuples, and R's vectors.
_BRACKETS = {"[": "]", "{": "}", "frozenset({": "})", "(": ")", "c(": ")"}
_EMPTY = ("set()", "frozenset()", "character(0)", "()")
BEGINNINGS = (*_BRACKETS, *_EMPTY, "b'", 'b"')  # of all that this module reads


def _decode_bytes(literal: str) -> str:
    try:
        return str(ast.literal_eval(literal).decode())
    except (SyntaxError, ValueError):
        raise Broken(f"{quoted(literal)} is Python's bytes, and not UTF-8; decode them") from None


def _entry(literal: str) -> str:
    """Returns the token that a string, bytes or a number is in a list."""
    if literal[0] == "b":
        return _decode_bytes(literal)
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
    return _decode_bytes(text) if _BYTES.fullmatch(text) else text


def _match_entries(text: str, start: int) -> tuple[list[re.Match[str]], str]:
    """Returns the entries that follow each other from the offset `start`, and the text after."""
    entries = []
    offset = start
    while found := _ENTRY.match(text, offset):
        entries.append(found)
        offset = found.end()
    return entries, text[offset:]


def _is_broken_list(text: str) -> bool:
    """Returns whether a text that cannot be read as a list is one all the same, and not prose."""
    if not _BEGINS_A_LIST.match(text):
        return False
    return text.rstrip().endswith("]") or "]" not in text


def written_list(text: str) -> list[str] | None:
    """Returns the entries if all of the text is a collection as Python, numpy, R or JSON write one,
    and otherwise None. Raises `Broken` for a list that has lost entries."""
    if text.rstrip() in _EMPTY:
        return []
    opening = next(filter(text.startswith, _BRACKETS), None)
    if opening is None:
        return None
    entries, rest = _match_entries(text, len(opening))
    if rest.strip() != _BRACKETS[opening]:
        if _is_broken_list(text):
            raise Broken(f"the list {quoted(text)} is cut off, or is not of strings and numbers")
        return None
    if opening == "(" and "," not in text:  # an aside, such as (1999)
        return None
    if any(entry["dots"] for entry in entries):
        if all(entry["dots"] for entry in entries):  # an omission in prose: [...]
            return None
        raise Broken("numpy wrote ... in place of most of this list; save it as Parquet or JSON")
    literals = (entry["plain"] or entry["numpy"] for entry in entries)
    return [_entry(literal) for literal in literals if literal]
