"""What a value means as a text, wherever it comes from."""

from __future__ import annotations

import enum
import numbers
import uuid
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import repeat
from typing import NamedTuple

import numpy as np

from lbl._base.errors import quoted
from lbl._text.faults import Broken, WrongType
from lbl._text.labels import is_missing, label
from lbl._text.written_values import BEGINNINGS, written_bytes, written_list
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import CONTROL, GAP, SEPARATOR

_TOKENS = str | uuid.UUID | numbers.Real | Decimal
_PADDING = -1


class Origin(enum.Enum):
    FILE = enum.auto()  # its lists are split again, unless tokens may hold spaces
    PROGRAM = enum.auto()  # its lists hold tokens
    QUERY = enum.auto()  # likewise; it comes from a program's own users, so no string is refused


class Spelled(NamedTuple):
    text: str
    is_split: bool  # into tokens, with a GAP between


def are_plain_texts(values: Sequence[object]) -> bool:
    """Whether all are strings that no program can have written, and so are their own text."""
    if set(map(type, values)) != {str}:
        return False
    return not any(map(str.startswith, values, repeat(BEGINNINGS)))  # type: ignore[arg-type]


def text_of(value: object, rules: Rules, origin: Origin) -> Spelled:
    """Returns what the scanner is to read for one record's text, or raises `Broken`."""
    if isinstance(value, str):
        return _of_string(value, rules, origin)
    if is_missing(value):
        return Spelled("", False)
    if isinstance(value, numbers.Number | Broken) and not isinstance(value, bool):
        return Spelled(label(value, "the text"), False)
    if isinstance(value, bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        kind = type(value).__name__
        raise WrongType(f"the text is {kind}, not text or tokens; name another field")
    return _of_list(value if isinstance(value, list | tuple) else list(value), rules, origin)


def _of_string(text: str, rules: Rules, origin: Origin) -> Spelled:
    if text.startswith(BEGINNINGS):
        try:
            if (entries := written_list(text)) is not None:
                return _of_list(entries, rules, Origin.FILE)
            text = written_bytes(text)
        except Broken:
            if origin is not Origin.QUERY:
                raise
    if rules.external:
        return Spelled(rules.external.cut(text), True)
    return Spelled(text, False)


def _token(value: object) -> str:
    if isinstance(value, str):
        return value
    is_fraction = isinstance(value, float | np.floating) and value % 1
    if not isinstance(value, _TOKENS) or isinstance(value, bool) or is_fraction:
        raise WrongType(f"a token must be a string or an integer, not {type(value).__name__}")
    return label(value, "an item")


def _refuse_padding(values: Sequence[object], origin: Origin) -> None:
    """A file's integers come as their digits."""
    padding = str(_PADDING) if origin is Origin.FILE and isinstance(values[0], str) else _PADDING
    for end in (values[:2], values[-2:]):
        if all(isinstance(value, str | numbers.Real) and value == padding for value in end):
            raise Broken(f"this list seems to be padded with {_PADDING}; cut that off")


def _of_list(values: Sequence[object], rules: Rules, origin: Origin) -> Spelled:
    tokens: Sequence[str] = values  # type: ignore[assignment]
    try:
        together = "".join(tokens)
    except TypeError:
        tokens = [_token(value) for value in values if not is_missing(value)]
        together = "".join(tokens)
    if len(values) > 1 and (origin is Origin.FILE or tokens is not values):
        _refuse_padding(values, origin)
    if origin is Origin.FILE and not rules.keeps_spaces:
        return Spelled(" ".join(tokens), False)
    if origin is Origin.FILE and rules.external and rules.external.function:
        return Spelled(GAP.join(map(rules.external.cut, tokens)), True)
    if not rules.external and (" " in together or not together.isprintable()):
        tokens = [token for token in tokens if token.strip()]
        _refuse_separators(tokens, rules)
    return Spelled(GAP.join(tokens), True)


def _refuse_separators(tokens: Sequence[str], rules: Rules) -> None:
    forbidden = CONTROL if rules.keeps_spaces else SEPARATOR
    if not forbidden.search("".join(tokens)):
        return
    what = "a line break or a control character"
    if not rules.keeps_spaces:
        what = 'whitespace or a control character; replace it, or set tokenizer="none"'
    raise Broken(f"the token {quoted(next(filter(forbidden.search, tokens)))} holds {what}")
