"""What a value means as an id, an item, a group or a time, wherever it comes from."""

from __future__ import annotations

import numbers
import os
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np

from lbl._text.faults import Broken
from lbl._tokens.tokenizer import plain_spelling

# As pandas, R, databases and spreadsheets write a missing value.
MISSING_MARKS = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N", "None", "nan", "NaN", "NaT")
)
AS_IT_IS = 'to take it as it is, name the format (--format), which for a DataFrame is "csv"'
_WHOLE_FLOAT = r"(?:0|[1-9]\d*)\.0"  # 17.0
_WITH_EXPONENT = r"\d(?:[.,]\d+)?[eE]\+\d\d"  # 5.90123E+12 or 1e+05
# A line with a whole number that a program has written as a float.
_WRITTEN_FLOAT = re.compile(rf"(?m)^-?(?:{_WHOLE_FLOAT}|{_WITH_EXPONENT})$")
_EXACT_IN_DOUBLE = 2**53
_MOST_PLAIN_DIGITS = 40  # a longer number keeps its exponent
# R writes 100000 as 1e+05. Between these two, only a number that it would write so is exact.
_ALWAYS_EXACT = 10**6
_NEVER_EXACT = 10**10
_PANDAS_LABELS = ("Interval", "Period")


class RankedLabel(str):
    """A value of an ordered categorical, with its place in that order."""

    rank: int

    @classmethod
    def of(cls, text: str, rank: int) -> RankedLabel:
        """Returns `text` as the label at the place `rank`."""
        ranked = cls(text)
        ranked.rank = rank
        return ranked


def is_missing(value: object) -> bool:
    """Returns whether a value is None, NaN, or numpy's or pandas' mark for a missing one."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, numbers.Real | Decimal | np.datetime64) and bool(value != value)


def is_whole_float(text: str) -> bool:
    """Returns whether a string is a whole number that was written as a float, such as 17.0."""
    return re.fullmatch(_WHOLE_FLOAT, text) is not None


def refuse_lost_digits(number: object, what: str) -> None:
    """Raises `Broken` for a float that is too large to hold a whole number, and for a number that
    was written with fewer digits than it had."""
    if isinstance(number, np.floating):
        precision = np.finfo(number).nmant + 1  # in bits
        has_lost = abs(float(number)) > 2.0**precision
    elif isinstance(number, float):
        has_lost = abs(number) >= _EXACT_IN_DOUBLE
    elif isinstance(number, Decimal) and number.is_finite():
        has_lost = _was_rounded(number)
    else:
        has_lost = False
    if has_lost:
        raise Broken(f"{what} {number} has lost digits as a float; keep the column as strings")


def _was_rounded(number: Decimal) -> bool:
    """Returns whether the way a number is written shows that it has lost digits."""
    _, digits, exponent = number.as_tuple()
    assert isinstance(exponent, int)
    if exponent <= 0:
        was_float = exponent < 0 and not any(digits[exponent:])
        return was_float and number.copy_abs() >= _EXACT_IN_DOUBLE
    # An exponent is only used for an exact number where that is shorter than its zeros.
    notation = ".e+00" if len(digits) > 1 else "e+00"
    largest_exact = _NEVER_EXACT if exponent > len(notation) else _ALWAYS_EXACT
    return number.copy_abs() > largest_exact


def _number_text(number: numbers.Real | Decimal, what: str) -> str:
    """Returns a number's digits. 17.0 gives 17, as pandas makes floats of the integers in a column
    with a missing value."""
    refuse_lost_digits(number, what)
    if isinstance(number, Decimal) and abs(number.adjusted()) < _MOST_PLAIN_DIGITS:
        text = format(number, "f")
    elif isinstance(number, np.floating):
        text = np.format_float_positional(number, trim="0")
    else:
        text = str(number)
    return re.sub(r"\.0+$", "", text)


def label(value: object, what: str = "the id") -> str:
    """Returns the string that a value stands for, or raises `Broken`. `what` names the value in the
    message."""
    if isinstance(value, Broken):
        raise value
    if isinstance(value, str | int | np.bool_):
        text = str(value)
    elif is_missing(value):
        text = ""
    elif isinstance(value, numbers.Real | Decimal) and not isinstance(value, numbers.Integral):
        text = _number_text(value, what)
    elif is_printed_value(value):
        text = str(value)
    elif isinstance(value, bytes | os.PathLike):
        text = os.fsencode(value).decode(errors="backslashreplace")
    else:
        raise Broken(f"{what} is not a string or a number, but {type(value).__name__}")
    if not text.strip():
        raise Broken(f"{what} is empty")
    return text


def is_printed_value(value: object) -> bool:
    """Returns whether a value is a number, a date or the like, and stands for its printed form."""
    if isinstance(value, numbers.Number | uuid.UUID | np.bool_ | np.datetime64):
        return True
    return hasattr(value, "isoformat") or type(value).__name__ in _PANDAS_LABELS


def key_text(key: object) -> object:
    """Returns the token that a number or a date is in a corpus. Any other key stays as it is."""
    if is_printed_value(key):
        with suppress(Broken):
            return label(key)
    return key


def as_written(cells: Sequence[object], what: str, has_types: bool) -> Sequence[object]:
    """Returns a field's values, with a `Broken` for each string such as `NULL`. A string such as
    `5.90123E+12` becomes a `Decimal`, which `label` refuses for its lost digits. So that it can be
    read as 17, `17.0` becomes one too, unless the format `has_types`. If there is no such string,
    the result is `cells` itself."""
    strings = [cell.strip() for cell in cells if isinstance(cell, str)]
    if MISSING_MARKS.isdisjoint(strings) and not _WRITTEN_FLOAT.search("\n".join(strings)):
        return cells
    return [_as_written(cell, what, has_types) for cell in cells]


def _as_written(cell: object, what: str, has_types: bool) -> object:
    if not isinstance(cell, str) or isinstance(cell, RankedLabel):  # a category is meant
        return cell
    text = cell.strip()
    if text in MISSING_MARKS:
        return Broken(f"{what} {text!r} stands for a missing one; {AS_IT_IS}")
    if not _WRITTEN_FLOAT.fullmatch(text):
        return cell
    number = Decimal(text.replace(",", "."))
    if has_types and not _was_rounded(number):
        return cell
    return number


def refuse_void_items(items: Sequence[str]) -> None:
    """Raises `Broken` if one of these distinct items is such as `NULL` or `5.90123E+12`."""
    values = as_written(items, "the item", has_types=True)
    if values is items:
        return
    for value in values:
        label(value, "the item")  # for its refusal alone


def normal_labels(values: Sequence[object], what: str) -> Sequence[str]:
    """Returns the `label` of each value, in one spelling for all that look the same."""
    labels: Sequence[str] = values  # type: ignore[assignment]
    if set(map(type, values)) != {str} or not all(map(str.strip, labels)):
        labels = [label(value, what) for value in values]
    if "".join(labels).isascii():
        return labels
    # The bytes of a file's name that are no text come as lone surrogates.
    return [plain_spelling(text.encode(errors="backslashreplace").decode()) for text in labels]


def group_label(value: object) -> str:
    """Returns a group's name. That of an ordered category keeps its rank."""
    name = plain_spelling(label(value, "the group")).strip()
    return RankedLabel.of(name, value.rank) if isinstance(value, RankedLabel) else name
