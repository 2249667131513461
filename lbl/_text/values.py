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

_TOKEN_TYPES = str | uuid.UUID | numbers.Real | Decimal
_PADDING = -1  # with which programs bring lists of ids to one length


class Origin(enum.Enum):
    """Where a value comes from, which settles what a list in it means."""

    FILE = enum.auto()  # the entries of a list are split again, unless tokens may hold spaces
    PROGRAM = enum.auto()  # the entries of a list are tokens
    QUERY = enum.auto()  # as PROGRAM, but from a program's own users, so no string is refused


class Spelled(NamedTuple):
    """One record's text, as the scanner is to read it."""

    text: str
    is_split: bool  # whether the text is already tokens, with a GAP between


def are_plain_texts(values: Sequence[object]) -> bool:
    """Returns whether all values are strings that are their own text, as none begins like a list or
    like bytes that a program has printed."""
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
    entries = value if isinstance(value, list | tuple) else list(value)
    return _of_list(entries, rules, origin)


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
    is_fraction = isinstance(value, float | np.floating) and value % 1 != 0
    if not isinstance(value, _TOKEN_TYPES) or isinstance(value, bool) or is_fraction:
        raise WrongType(f"a token must be a string or an integer, not {type(value).__name__}")
    return label(value, "an item")


def _refuse_padding(values: Sequence[object], origin: Origin) -> None:
    """Raises `Broken` for a list that begins or ends with two paddings."""
    padding: int | str = _PADDING
    if origin is Origin.FILE and isinstance(values[0], str):
        padding = str(_PADDING)  # a file's integers come as their digits
    for end in (values[:2], values[-2:]):
        if all(isinstance(value, str | numbers.Real) and value == padding for value in end):
            raise Broken(f"this list seems to be padded with {_PADDING}; cut that off")


def _of_list(values: Sequence[object], rules: Rules, origin: Origin) -> Spelled:
    tokens: Sequence[str] = values  # type: ignore[assignment]
    are_strings = True
    try:
        together = "".join(tokens)  # also the quickest test that all are strings
    except TypeError:
        are_strings = False
        tokens = [_token(value) for value in values if not is_missing(value)]
        together = "".join(tokens)
    if len(values) > 1 and (origin is Origin.FILE or not are_strings):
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
    """Raises `Broken` if the scanner would split one of these tokens."""
    forbidden = CONTROL if rules.keeps_spaces else SEPARATOR
    if not forbidden.search("".join(tokens)):
        return
    if rules.keeps_spaces:
        what = "a line break or a control character"
    else:
        what = 'whitespace or a control character; replace it, or set tokenizer="none"'
    culprit = next(filter(forbidden.search, tokens))
    raise Broken(f"the token {quoted(culprit)} holds {what}")
