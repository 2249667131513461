"""Spells users' text in CSV files so that a spreadsheet leaves it as it is."""

from __future__ import annotations

import re

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel takes UTF-8 for its own country's encoding

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NOT_TEXT = re.compile(
    r"""\s*[-=+@\uff0d\uff1d\uff0b\uff20].*"""  # a formula; those signs have wide forms too
    r"""|['\t\r].*"""  # an apostrophe of its own must not be taken for ours
    r"|true|false"
    r"|(?=.*\d)[-+\d\s.,:/%$€£¥()]+(?:e[-+]?\d+|[ap]m?)?"  # 007, 1/2, 5%, 12E3, 9 am
    rf"|(?=.*\d)[-\d\s./]*{_MONTH}[-\d\s.,/]*",  # MARCH1, 2 Sep
    re.IGNORECASE | re.DOTALL,
)
_SHOWN_AS_IT_IS = re.compile(r"0|[1-9][0-9]{0,10}")  # a longer number turns into 1.2E+11


def as_text(name: str) -> str:
    """Returns the name, with an apostrophe in front if a spreadsheet would run it as a formula or
    turn it into a number or a date that reads otherwise."""
    if _NOT_TEXT.fullmatch(name) and not _SHOWN_AS_IT_IS.fullmatch(name):
        return f"'{name}"
    return name


def name_in(line: str) -> str:
    """Returns the name on a line of a one-column CSV file, without its quotes and without the
    apostrophe that `as_text` adds."""
    if len(line) > 1 and line[0] == line[-1] == '"':
        line = line[1:-1].replace('""', '"')
    return line[1:] if as_text(line[1:]) == line else line
