"""Documents that a program hands over: strings, token lists and missing values."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lbl._base.errors import UsageTypeError
from lbl._tokens.tokenizer import SEPARATOR


class Item(NamedTuple):
    number: int
    text: str
    is_split: bool  # into tokens, with spaces between
    fault: str = ""  # why it cannot be read


class _Broken(Exception):
    pass


def items(name: str, documents: Iterable[Any]) -> Iterator[Item]:
    for number, item in enumerate(documents):
        if isinstance(item, str):
            yield Item(number, item, False)
        else:
            try:
                yield Item(number, *document_text(item, f"{name}, item {number}"))
            except _Broken as fault:
                yield Item(number, "", True, str(fault))


def document_text(item: Any, place: str) -> tuple[str, bool]:
    """The text of something other than a string, and whether it is already split into tokens."""
    if isinstance(item, list | tuple):
        return _joined(item, place), True
    missing = isinstance(item, numbers.Real) and math.isnan(item)
    if item is None or missing or type(item).__name__ == "NAType":  # pandas.NA
        return "", False
    if isinstance(item, os.PathLike):
        mend = "to read files, pass a list that holds nothing but Path objects"
    elif isinstance(item, bytes | bytearray):
        mend = "decode it, or pass the open file"
    elif isinstance(item, Mapping):
        mend = "pass the text itself, as in (row['text'] for row in rows)"
    elif isinstance(item, Iterable):
        return _joined(item.tolist() if hasattr(item, "tolist") else list(item), place), True
    else:
        mend = "a sequence of tokens is one document, so put it in a list"
    raise UsageTypeError(
        f"{place} is {type(item).__name__}, not a string or a list of tokens; {mend}"
    )


def _joined(tokens: Any, place: str) -> str:
    try:
        together = "".join(tokens)
    except TypeError:
        tokens = [token if isinstance(token, str) else _decimal(token, place) for token in tokens]
        together = "".join(tokens)
    if (" " in together or not together.isprintable()) and SEPARATOR.search(together):
        token = next(filter(SEPARATOR.search, tokens))
        raise _Broken(
            f"the token {token[:60]!r} holds whitespace or a control character, which "
            "the word2vec formats cannot store; replace it, for example with '_'"
        )
    return " ".join(tokens)


def _decimal(token: Any, place: str) -> str:
    if type(token) is int or (isinstance(token, numbers.Integral) and not isinstance(token, bool)):
        return str(token)
    raise UsageTypeError(
        f"{place}: a token must be a string or an integer, not {type(token).__name__}"
    )
