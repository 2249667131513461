"""The times of events, as numbers that sort."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from lbl._base.errors import DataError, quoted
from lbl._text.faults import Broken
from lbl._text.labels import MISSING_MARKS, is_missing, label, refuse_lost_digits

# `coarse` is a number, or a date in microseconds, and `fine` what a float64 cannot hold of it.
# A date such as 01/02/2024 is read month first, and is `shift` days later if the day is first.
KEY = np.dtype([("coarse", "f8"), ("fine", "f4"), ("shift", "i2")])
DAY = 86_400_000_000
Key = tuple[float, float, int]

_NUMBERS, _DATES, _ZONED = "a number", "a date without a time zone", "a date with a time zone"
_TIMES_OF_DAY = "a time without a date"
_EPOCH = dt.datetime(1970, 1, 1)
_INTEGERS = re.compile(r"(?:\d{1,18}\n)+", re.ASCII)
_ISO_DATES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?)?\n)+")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d\d?|,\d{4,}|,\d{3}(?=[eE]))?|\.\d+)([eE][+-]?\d{1,3})?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_NANOSECONDS = re.compile(r":\d\d\.\d{6}(\d{1,3})")
# dateutil would turn an offset round after a zone's name, and pass over a name in brackets.
_NAME_BESIDE_OFFSET = re.compile(
    r"(?i)(:\d\d[\d.]*\s*(?:[ap]m)?)[\s,(]*(?:[a-z]{1,5}\s*)?([+-]\d[\d:]*)\)?(?:\s*\(.*\))?"
)
_OFFSET_FROM_UTC = re.compile(r"(?i)[(\[]?\b(?:utc|gmt)\s*([+-]\d[\d:]*)[)\]]?(?:\s*\(.*\))?")
_TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d[\d:.]* ?([ap]m)?")
_CLEAR_DATE = re.compile(
    r"(?i)\d{4}([-/.]\d|\d{4}T)"
    r"|(?=.*(?<![\d:+.])\d{4}\b).*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
_ADVICE = "say how dates are written with time_format (--time-format), such as '%d/%m/%Y %H:%M'"


def _zone(name: str | None, offset: int | None) -> dt.tzinfo | None:
    if offset is None and name:
        raise ValueError  # CST and IST each stand for several
    return None if offset is None else dt.timezone(dt.timedelta(seconds=offset))


def _seconds(duration: np.timedelta64 | dt.timedelta) -> float:
    if isinstance(duration, dt.timedelta):
        return duration.total_seconds()
    try:
        return float(duration / np.timedelta64(1, "s"))
    except TypeError:
        raise Broken(f"the time {duration} has no fixed length; give it in days") from None


class Clock:
    """For all times of one log, since any of them may settle whether the day comes first."""

    def __init__(self, format: str | None) -> None:
        self._format = format
        self._kinds: dict[str, str] = {}  # each with its first example
        self._orders: dict[str, str] = {}  # likewise, by what a date shows to come first

    def keys(self, values: Any, place: Callable[[int], str]) -> tuple[Any, dict[int, str]]:
        """And what is wrong with those that are no times, by their numbers."""
        keys, faults = np.zeros(len(values), KEY), {}
        if regular := self._regular(values):
            array, kind = regular
            self._note_kind(kind, lambda: f"{quoted(str(values[0]))} ({place(0)})")
            keys["coarse"] = array
            keys["fine"] = array - keys["coarse"].astype(np.int64)
            return keys, {}
        known: dict[str, Key] = {}

        def example() -> str:
            return f"{quoted(str(value))} ({place(number)})"

        for number, value in enumerate(values):
            try:
                if isinstance(value, str):
                    keys[number] = known[value] = known.get(value) or self._key(value, example)
                else:
                    keys[number] = self._key(value, example)
            except Broken as fault:
                faults[number] = str(fault)
        return keys, faults

    def _regular(self, values: Sequence[Any]) -> tuple[Any, str] | None:
        """Times that numpy can take all at once."""
        with suppress(TypeError, ValueError, OverflowError):
            text = "" if self._format else "\n".join([*map(str, values), ""])
            if _INTEGERS.fullmatch(text):
                return np.fromstring(text, np.int64, sep="\n"), _NUMBERS
            is_zoned = text.count("Z\n") == len(values)
            if _ISO_DATES.fullmatch(text := text.replace("Z\n", "\n") if is_zoned else text):
                dates = np.array(text.split("\n")[:-1], "M8[us]").reshape(len(values))
                return dates.view(np.int64), _ZONED if is_zoned else _DATES
        return None

    def _note_kind(self, kind: str, example: Callable[[], str]) -> None:
        if kind not in self._kinds:
            self._kinds[kind] = example()
        if len(self._kinds) > 1:
            both = ", but ".join(f"{example} is {kind}" for kind, example in self._kinds.items())
            raise DataError(f"the times cannot be put in order: {both}; write them all alike")

    def _key(self, value: Any, example: Callable[[], str]) -> Key:
        if is_missing(value) or (isinstance(value, str) and not value.strip()):
            raise Broken("the time is empty")
        shift, nanoseconds = 0, getattr(value, "nanosecond", 0)
        if isinstance(value, str) and value.strip() in MISSING_MARKS:
            raise Broken(f"the time {quoted(value)} stands for a missing one")
        if isinstance(value, np.timedelta64 | dt.timedelta):
            value = _seconds(value)
        elif isinstance(value, str) or (self._format and isinstance(value, numbers.Real | Decimal)):
            found = _NANOSECONDS.search(str(value))
            nanoseconds = int(f"{found[1]:0<3}") if found else 0
            value, shift = self._parsed(label(value, "the time").strip(), example)
        elif isinstance(value, np.datetime64):
            microseconds = value.astype("M8[us]")
            nanoseconds = int((value - microseconds) / np.timedelta64(1, "ns"))
            value = microseconds.item()
        elif type(value).__name__ == "Period":  # pandas'
            value = value.start_time
        refuse_lost_digits(value, "the time")
        value = int(value) if isinstance(value, numbers.Integral) else value
        if isinstance(value, numbers.Real | Decimal) and math.isfinite(coarse := float(value)):
            self._note_kind(_NUMBERS, example)
            exact = Decimal(value) if isinstance(value, Decimal | int) else Decimal(coarse)
            return coarse, float(exact - Decimal(coarse)) if exact == int(exact) else 0, 0
        is_time_of_day = isinstance(value, dt.time)
        if is_time_of_day:
            value = dt.datetime.combine(_EPOCH, value)
        elif isinstance(value, dt.date) and not isinstance(value, dt.datetime):
            value = dt.datetime.combine(value, dt.time())
        elif not isinstance(value, dt.datetime):
            raise Broken(f"the time {quoted(value)} is not a number or a date")
        kind = _DATES if value.tzinfo is None else _ZONED
        self._note_kind(_TIMES_OF_DAY if is_time_of_day else kind, example)
        since = dt.datetime.__sub__(value, _EPOCH.replace(tzinfo=value.tzinfo and dt.UTC))
        return since // dt.timedelta(microseconds=1), nanoseconds / 1000, shift

    def _parsed(self, text: str, example: Callable[[], str]) -> tuple[Any, int]:
        try:
            if self._format:
                if found := re.fullmatch(r"(\d+)(\.0)?", text):  # a number has lost its first zero
                    text = found[1].zfill(len(_EPOCH.strftime(self._format)))
                return dt.datetime.strptime(text, self._format), 0
            if _NUMBER.fullmatch(text):
                return Decimal(text.replace(",", ".")), 0
            if found := _DAY_AND_MONTH.search(text):
                return self._day_and_month(text, found, example)
            if len(text) > 100 or re.fullmatch(r"(?!\d{4}\.)[\d,.' ]+", text):
                raise ValueError  # such as 1,234
            return self._date(text), 0
        except (ValueError, OverflowError):
            unclear = f"no clear number or date; {_ADVICE}"
            what = f"not written as {self._format!r}" if self._format else unclear
            raise Broken(f"the time {quoted(text)} is {what}") from None

    @staticmethod
    def _date(text: str) -> dt.datetime | dt.time:
        """dateutil guesses at anything. So it only gets a time of day, or a date with its whole
        year, and either that first or the month's name."""
        with suppress(ValueError):
            return dt.datetime.fromisoformat(text)  # fifty times as quick
        from dateutil import parser

        if _TIME_OF_DAY.fullmatch(text):
            return parser.parse(text).time()
        if found := _OFFSET_FROM_UTC.search(text):
            text = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,") + f" {found[1]}"
        if not _CLEAR_DATE.match(text):
            raise ValueError
        text = re.sub("[()]", " ", _NAME_BESIDE_OFFSET.sub(r"\1 \2", text))
        return parser.parse(text, default=_EPOCH, tzinfos=_zone)

    def _day_and_month(
        self, text: str, found: re.Match[str], example: Callable[[], str]
    ) -> tuple[dt.datetime | dt.time, int]:
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if len(found[1]) == len(found[4]) == 2 and second <= 12 and 1 <= year <= 31:
            self._orders.setdefault("year", example())  # which may be first
        else:
            self._orders["not the year"] = ""
        year += 0 if len(found[4]) == 4 else 2000 if year < 69 else 1900
        readings = {}
        for order, month, day in (("month", first, second), ("day", second, first)):
            with suppress(ValueError):
                readings[order] = dt.date(year, month, day)
        if not readings:
            raise ValueError
        date, *other = dict.fromkeys(readings.values())
        order = "either" if other else next(iter(readings)) if len(readings) == 1 else "any"
        if order not in self._orders:
            self._orders[order] = example()
        rest = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,T")
        return self._date(f"{date} {rest}".strip()), (other[0] - date).days if other else 0

    def is_day_first(self) -> bool:
        """Call this once all times have been seen."""
        orders = self._orders
        if "day" in orders and "month" in orders:
            raise DataError(
                f"the date {orders['day']} has the day first, but {orders['month']} the month; "
                "write them all alike"
            )
        if "either" in orders and "day" not in orders and "month" not in orders:
            doubt = f"{orders['either']} is ambiguous: the day or the month may be first"
        elif "year" in orders and "not the year" not in orders:
            doubt = f"{orders['year']} is ambiguous: the year may be first or last"
        else:
            return "day" in orders
        raise DataError(f"the date {doubt}; {_ADVICE}")
