"""Turns the times of events, of whatever type, into keys that sort."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np

from lbl._base.arrays import Array, Counts
from lbl._base.errors import DataError, quoted
from lbl._text.faults import Broken
from lbl._text.labels import MISSING_MARKS, is_missing, label, refuse_lost_digits
from lbl._text.written_times import EPOCH, Example, TimeParser

# `coarse` is a number, or a date in microseconds, and `fine` what a float64 cannot hold of it.
# A date such as 01/02/2024 is read month first, and is `shift` days later if the day is first.
KEY = np.dtype([("coarse", "f8"), ("fine", "f4"), ("shift", "i2")])
Key = tuple[float, float, int]  # one element of an array of KEY
DAY = 86_400_000_000  # microseconds

_MICROSECOND = dt.timedelta(microseconds=1)
_NANOSECONDS_IN_MICROSECOND = 1000
_EPOCH_IN_UTC = EPOCH.replace(tzinfo=dt.UTC)

# The kinds of time, as messages call them. Times of two kinds cannot be compared.
_NUMBER = "a number"
_DATE = "a date without a time zone"
_ZONED_DATE = "a date with a time zone"
_TIME_OF_DAY = "a time without a date"

# Lines such as 1704187800, each of which fits an int64.
_INTEGER_LINES = re.compile(r"(?:\d{1,18}\n)+", re.ASCII)
# Lines such as 2024-01-02 or 2024-01-02T09:30:15.25, with nothing finer than a microsecond.
_ISO_DATE_LINES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?)?\n)+")
# The digits past the microseconds: the 789 of 09:30:15.123456789
_NANOSECONDS = re.compile(r":\d\d\.\d{6}(\d{1,3})")


def _read_all_at_once(values: Sequence[object]) -> tuple[Counts, str] | None:
    """If all values are integers, or all are ISO dates, returns them as int64, and their kind."""
    with suppress(TypeError, ValueError, OverflowError):
        lines = "\n".join([*map(str, values), ""])
        if _INTEGER_LINES.fullmatch(lines):
            integers = np.fromstring(lines, np.int64, sep="\n")
            return integers.reshape(len(values)), _NUMBER  # fails if a value held a line feed
        kind = _DATE
        if lines.count("Z\n") == len(values):
            kind = _ZONED_DATE
            lines = lines.replace("Z\n", "\n")
        if _ISO_DATE_LINES.fullmatch(lines):
            dates = np.array(lines.split("\n")[:-1], "M8[us]")
            dates = dates.reshape(len(values))
            return dates.view(np.int64), kind
    return None


def _refuse_missing(value: object) -> None:
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        raise Broken("the time is empty")
    if isinstance(value, str) and value.strip() in MISSING_MARKS:
        raise Broken(f"the time {quoted(value)} stands for a missing one")


def _seconds(duration: np.timedelta64 | dt.timedelta) -> float:
    if isinstance(duration, dt.timedelta):
        return duration.total_seconds()
    try:
        return float(duration / np.timedelta64(1, "s"))
    except TypeError:
        raise Broken(f"the time {duration} has no fixed length; give it in days") from None


def _written_nanoseconds(text: str) -> int:
    found = _NANOSECONDS.search(text)
    return int(found[1].ljust(3, "0")) if found else 0


def _rounding_error(number: object, rounded: float) -> float:
    """Returns what a whole number has lost in becoming the float `rounded`, and 0 for any other."""
    if not isinstance(number, Decimal | int) or number != int(number):
        return 0
    return float(Decimal(number) - Decimal(rounded))


def _as_datetime(time: object) -> tuple[dt.datetime, str]:
    """Returns a date or a time of day as a `datetime`, and its kind. Raises `Broken` otherwise."""
    if isinstance(time, dt.datetime):
        return time, _DATE if time.tzinfo is None else _ZONED_DATE
    if isinstance(time, dt.date):
        return dt.datetime.combine(time, dt.time()), _DATE
    if isinstance(time, dt.time):
        return dt.datetime.combine(EPOCH, time), _TIME_OF_DAY
    raise Broken(f"the time {quoted(time)} is not a number or a date")


def _microseconds_since_epoch(moment: dt.datetime) -> int:
    epoch = EPOCH if moment.tzinfo is None else _EPOCH_IN_UTC
    # pandas' Timestamp has a subtraction of its own, with a narrower range.
    return dt.datetime.__sub__(moment, epoch) // _MICROSECOND


class Clock:
    """Makes the keys for all times of one log, and sees that those times can be compared.
    `format` is the option `time_format`."""

    def __init__(self, format: str | None) -> None:
        self._has_format = bool(format)
        self._parser = TimeParser(format)
        self._examples: dict[str, str] = {}  # the first time of each kind

    def keys(
        self, values: Sequence[object], place: Callable[[int], str]
    ) -> tuple[Array, dict[int, str]]:
        """Returns an array with the `KEY` of each value, and, by their indices, what is wrong with
        the values that are no times. `place` says where the value at an index is, for messages."""
        regular = None if self._has_format else _read_all_at_once(values)
        if regular is None:
            return self._keys_one_by_one(values, place)
        integers, kind = regular
        self._note_kind(kind, lambda: f"{quoted(str(values[0]))} ({place(0)})")
        keys = np.zeros(len(values), KEY)
        keys["coarse"] = integers
        keys["fine"] = integers - keys["coarse"].astype(np.int64)
        return keys, {}

    def is_day_first(self) -> bool:
        """Returns whether the keys' shifts apply, or raises `DataError` if the dates do not tell.
        Call this once all times have been seen."""
        return self._parser.is_day_first()

    def _keys_one_by_one(
        self, values: Sequence[object], place: Callable[[int], str]
    ) -> tuple[Array, dict[int, str]]:
        keys = np.zeros(len(values), KEY)
        faults = {}
        keys_of_strings: dict[str, Key] = {}

        def current_example() -> str:
            return f"{quoted(str(value))} ({place(index)})"

        for index, value in enumerate(values):
            try:
                if isinstance(value, str):
                    if value not in keys_of_strings:
                        keys_of_strings[value] = self._key(value, current_example)
                    keys[index] = keys_of_strings[value]
                else:
                    keys[index] = self._key(value, current_example)
            except Broken as fault:
                faults[index] = str(fault)
        return keys, faults

    def _note_kind(self, kind: str, example: Example) -> None:
        """Raises `DataError` if an earlier time was of another kind."""
        if kind not in self._examples:
            self._examples[kind] = example()
        if len(self._examples) > 1:
            both = ", but ".join(f"{time} is {kind}" for kind, time in self._examples.items())
            raise DataError(f"the times cannot be put in order: {both}; write them all alike")

    def _key(self, value: object, example: Example) -> Key:
        """Returns the key of a user's value, or raises `Broken`."""
        _refuse_missing(value)
        if isinstance(value, np.timedelta64 | dt.timedelta):
            return self._plain_key(_seconds(value), example)
        if isinstance(value, str) or (
            self._has_format and isinstance(value, numbers.Real | Decimal)
        ):
            nanoseconds = _written_nanoseconds(str(value))
            time, shift = self._parser.parse(label(value, "the time").strip(), example)
            return self._plain_key(time, example, nanoseconds, shift)
        if isinstance(value, np.datetime64):
            in_microseconds = value.astype("M8[us]")
            nanoseconds = int((value - in_microseconds) / np.timedelta64(1, "ns"))
            return self._plain_key(in_microseconds.item(), example, nanoseconds)
        nanoseconds = getattr(value, "nanosecond", 0)  # of pandas' Timestamp
        if type(value).__name__ == "Period":  # pandas'
            value = getattr(value, "start_time", value)
        return self._plain_key(value, example, nanoseconds)

    def _plain_key(
        self, time: object, example: Example, nanoseconds: int = 0, shift: int = 0
    ) -> Key:
        """Returns the key of a number, a date or a time of day. Raises `Broken` otherwise."""
        refuse_lost_digits(time, "the time")
        if isinstance(time, numbers.Integral):
            time = int(time)
            if abs(time) > sys.float_info.max:
                raise Broken("the time is too large a number")
        if isinstance(time, numbers.Real | Decimal) and math.isfinite(coarse := float(time)):
            self._note_kind(_NUMBER, example)
            return coarse, _rounding_error(time, coarse), 0
        moment, kind = _as_datetime(time)
        self._note_kind(kind, example)
        return _microseconds_since_epoch(moment), nanoseconds / _NANOSECONDS_IN_MICROSECOND, shift
