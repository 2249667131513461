"""From the values that programs and typed files hold to a text and an id."""

from __future__ import annotations

import math
import numbers
import uuid
from collections.abc import Sequence
from typing import Any

from lbl._base.errors import quoted
from lbl._text.fields import Broken
from lbl._tokens.tokenizer import CONTROL, GAP, SEPARATOR


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas'
        return True
    return isinstance(value, numbers.Real) and math.isnan(value)


def label(value: Any, what: str) -> str:
    """An id or an item. pandas turns a column of integers into floats if one is missing."""
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        text = value
    elif is_missing(value):
        text = ""
    elif isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        text = f"{float(value)!r}".removesuffix(".0")
    elif isinstance(value, numbers.Number | uuid.UUID) or hasattr(value, "isoformat"):
        text = str(value)
    elif isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
    elif hasattr(value, "__fspath__"):
        text = str(value.__fspath__())
    else:
        raise Broken(f"{what} is not a string or a number, but {type(value).__name__}")
    if not text.strip():
        raise Broken(f"{what} is empty")
    return text


def joined(tokens: Sequence[str], keeps_spaces: bool) -> str:
    """Tokens that must stay as they are."""
    together, forbidden = "".join(tokens), CONTROL if keeps_spaces else SEPARATOR
    if (" " in together or not together.isprintable()) and forbidden.search(together):
        token = quoted(next(filter(forbidden.search, tokens)))
        if keeps_spaces:
            raise Broken(f"the token {token} holds a line break or a control character")
        raise Broken(
            f"the token {token} holds whitespace or a control character; replace it, for example "
            "with '_', or set tokenizer=\"none\", which keeps spaces"
        )
    return GAP.join(tokens)


def list_text(tokens: Sequence[str], keeps_spaces: bool) -> tuple[str, bool]:
    """A list in a file is split again, unless tokens are taken as they stand."""
    return (joined(tokens, True), True) if keeps_spaces else (" ".join(tokens), False)
