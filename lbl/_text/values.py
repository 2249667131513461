"""What a value means as a text, an id or an item, wherever it comes from."""

from __future__ import annotations

import ast
import json
import numbers
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any

from lbl._base.errors import quoted
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import CONTROL, GAP, SEPARATOR

_LITERAL = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|-?(?:0|[1-9]\d*)(?:\.\d*)?(?=[\s,)\]])"""
_ENTRY = re.compile(rf"\s*(?:u?({_LITERAL})|np\.\w+\(({_LITERAL})\)|None|nan|null|(\.\.\.))\s*,?")
_BEGINS_A_LIST = re.compile(rf"""\[[\s[]*(\[\s*['"]|(?:{_LITERAL}),\s*(['"{{[]|\d+\], *\[))""")
_TOKENS = str | uuid.UUID | numbers.Real | Decimal


class Broken(Exception):
    """A record cannot be read. Whoever knows its place reports it."""


class WrongType(Broken):
    pass


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas'
        return True
    return isinstance(value, numbers.Real | Decimal) and value != value


def label(value: Any, what: str = "the id") -> str:
    """An id or an item. 17.0 is 17, as pandas makes floats of a column that lacks a number."""
    if isinstance(value, str) or type(value) is int:
        text = str(value)
    elif isinstance(value, Broken):
        raise value
    elif is_missing(value):
        text = ""
    elif isinstance(value, numbers.Real | Decimal) and not isinstance(value, numbers.Integral):
        is_short = isinstance(value, Decimal) and abs(value.adjusted()) < 40
        text = re.sub(r"\.0+$", "", format(value, "f") if is_short else str(value))
        is_rounded = "e+" in str(value).lower() and abs(float(value)) > 1e10
        if is_rounded or (text != str(value) and abs(float(value)) >= 2**53):
            raise Broken(f"{what} {value} has lost digits as a float; keep the column as strings")
    elif isinstance(value, numbers.Number | uuid.UUID) or hasattr(value, "isoformat"):
        text = str(value)
    elif isinstance(value, bytes | os.PathLike):
        text = os.fsencode(value).decode(errors="backslashreplace")
    else:
        raise Broken(f"{what} is not a string or a number, but {type(value).__name__}")
    if not text.strip():
        raise Broken(f"{what} is empty")
    return text


def _unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1] if literal[0] in "'\"" else label(Decimal(literal), "an item")
    for parse in (json.loads, ast.literal_eval):
        with suppress(SyntaxError, ValueError):
            return str(parse(literal))
    raise Broken("a string in the list has a broken escape")


def written_list(text: str) -> list[str] | None:
    """The entries, if all of the text is a list as pandas, numpy or JSON write one."""
    entries, at = list[re.Match[str]](), 1
    while found := _ENTRY.match(text, at):
        entries.append(found)
        at = found.end()
    if text[:1] + text[at:].strip() != "[]" or text.rstrip() == "[...]":
        if _BEGINS_A_LIST.match(text) and (text.rstrip().endswith("]") or "]" not in text):
            raise Broken(f"the list {quoted(text)} is cut off, or is not of strings and numbers")
        return None
    if any(entry[3] for entry in entries):
        raise Broken("numpy wrote ... in place of most of this list; save it as Parquet or JSON")
    return [_unescaped(literal) for entry in entries if (literal := entry[1] or entry[2])]


def _token(value: Any) -> str:
    is_fraction = isinstance(value, float) and value % 1
    if isinstance(value, _TOKENS) and not isinstance(value, bool) and not is_fraction:
        return value if isinstance(value, str) else label(value, "an item")
    raise WrongType(f"a token must be a string or an integer, not {type(value).__name__}")


def are_plain_texts(values: Sequence[Any]) -> bool:
    """Whether all are strings that cannot be lists, and so are their own text."""
    return set(map(type, values)) == {str} and not any(map(str.startswith, values, repeat("[")))


def text_of(value: Any, rules: Rules, in_memory: bool) -> tuple[str, bool]:
    """The text, and whether it is split into tokens, with a GAP between. A program's list holds
    tokens. A list that was written down is split again, unless tokens may hold spaces."""
    if isinstance(value, str):
        if value[:1] != "[" or (tokens := written_list(value)) is None:
            return (rules.outside.cut(value), True) if rules.outside else (value, False)
        value, in_memory = tokens, False
    elif is_missing(value):
        return "", False
    elif isinstance(value, numbers.Number | Broken) and not isinstance(value, bool):
        return label(value, "the text"), False
    elif isinstance(value, bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        raise WrongType(
            f"the text is {type(value).__name__}, not text or tokens; name another field"
        )
    try:
        together = "".join(value)
    except TypeError:
        together = "".join(value := [_token(token) for token in value if not is_missing(token)])
    if not (in_memory or rules.keeps_spaces):
        return " ".join(value), False
    forbidden = CONTROL if rules.keeps_spaces else SEPARATOR
    if (" " in together or not together.isprintable()) and forbidden.search(together):
        what = "a line break or a control character"
        if not rules.keeps_spaces:
            what = 'whitespace or a control character; replace it, or set tokenizer="none"'
        if token := next((t for t in value if forbidden.search(t) and not rules.outside), None):
            raise Broken(f"the token {quoted(token)} holds {what}")
    return GAP.join(value), True
