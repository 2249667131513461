"""Parses the times of events that are given as text."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from lbl._base.errors import DataError, quoted
from lbl._text.faults import Broken

EPOCH = dt.datetime(1970, 1, 1)
# Returns the current value and its place, for a message. Few values ever need that.
Example = Callable[[], str]

_ADVICE = "say how dates are written with time_format (--time-format), such as '%d/%m/%Y %H:%M'"
_LONGEST_DATE = 100  # characters
_FIRST_SHORT_YEAR = 69  # as in POSIX, 69 is 1969 and 68 is 2068
_MONTHS = 12
_MOST_DAYS_IN_MONTH = 31

_WHOLE_NUMBER = re.compile(r"(\d+)(\.0)?")  # 1022024 or 1022024.0
# -17, 1.5, .5, 1e9, or 1,5 with a decimal comma. Not 1,234, whose comma may mark thousands.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d\d?|,\d{4,}|,\d{3}(?=[eE]))?|\.\d+)([eE][+-]?\d{1,3})?")
# 1,234 or 1'234 or 1 234 567, but not the date 2024.01.02
_GROUPED_DIGITS = re.compile(r"(?!\d{4}\.)[\d,.' ]+")
# A day and a month in either order, and then the year: 01/02/2024, 1-2-24 or 1. 2. 2024
_DAY_AND_MONTH = re.compile(
    r"(?<![\d:./-])(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)(?P=mark) ?"
    r"(?P<year>\d{4}|\d\d)(?![\d:])"
)
_TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d[\d:.]* ?([ap]m)?")  # 9:30, 09:30:15.5 or 9:30 pm
# UTC+2, (GMT-05:00) or GMT+0100 (Central European Time)
_OFFSET_FROM_UTC = re.compile(
    r"(?i)[(\[]?\b(?:utc|gmt)\s*(?P<offset>[+-]\d[\d:]*)[)\]]?(?:\s*\(.*\))?"
)
# The end of a time, and then an offset with a zone's name: 9:30 EST-05:00 or 9:30 -0500 (EST)
_NAME_BESIDE_OFFSET = re.compile(
    r"(?i)(?P<time>:\d\d[\d.]*\s*(?:[ap]m)?)[\s,(]*(?:[a-z]{1,5}\s*)?"
    r"(?P<offset>[+-]\d[\d:]*)\)?(?:\s*\(.*\))?"
)
# A date with its whole year, and with either that year first or the month's name.
_CLEAR_DATE = re.compile(
    r"(?i)\d{4}([-/.]\d|\d{4}T)"  # 2024/1/2 or 20240102T0930
    r"|(?=.*(?<![\d:+.])\d{4}\b).*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"  # 2 Jan 2024
)


def _without(found: re.Match[str]) -> str:
    """Returns the text that was searched, with a space in place of the match."""
    return f"{found.string[: found.start()]} {found.string[found.end() :]}"


def _zone(name: str | None, offset: int | None) -> dt.tzinfo | None:
    """Tells dateutil the time zone. A name alone is refused, as CST or IST stands for several."""
    if offset is not None:
        return dt.timezone(dt.timedelta(seconds=offset))
    if name:
        raise ValueError
    return None


def _parse_clear_date(text: str) -> dt.datetime | dt.time:
    """Returns a date or a time of day that can be read in only one way, or raises `ValueError`.
    dateutil guesses at anything, so it is given nothing else."""
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text)  # fifty times as quick
    from dateutil import parser

    if _TIME_OF_DAY.fullmatch(text):
        return parser.parse(text).time()
    # dateutil would turn an offset round after a zone's name, and pass over a name in brackets.
    # So only the offset is left to it.
    if found := _OFFSET_FROM_UTC.search(text):
        rest = _without(found).strip(" ,")
        text = f"{rest} {found['offset']}"
    if not _CLEAR_DATE.match(text):
        raise ValueError
    text = _NAME_BESIDE_OFFSET.sub(r"\g<time> \g<offset>", text)
    text = re.sub("[()]", " ", text)
    return parser.parse(text, default=EPOCH, tzinfos=_zone)


def _with_leading_zeros(text: str, format: str) -> str:
    """Returns 01022024 for a date that has been kept as the number 1022024. Other texts stay."""
    found = _WHOLE_NUMBER.fullmatch(text)
    if not found:
        return text
    full_length = len(EPOCH.strftime(format))
    return found[1].zfill(full_length)


def _whole_year(digits: str) -> int:
    year = int(digits)
    if len(digits) > 2:
        return year
    century = 2000 if year < _FIRST_SHORT_YEAR else 1900
    return century + year


def _date_if_valid(year: int, month: int, day: int) -> dt.date | None:
    try:
        return dt.date(year, month, day)
    except ValueError:
        return None


def _may_begin_with_year(found: re.Match[str]) -> bool:
    """Returns whether a match of `_DAY_AND_MONTH` may also be year, month and day, as 24/01/02."""
    if len(found["first"]) != 2 or len(found["year"]) != 2:
        return False
    return int(found["second"]) <= _MONTHS and 1 <= int(found["year"]) <= _MOST_DAYS_IN_MONTH


class TimeParser:
    """Parses all written times of one log, since any may settle whether the day comes first."""

    def __init__(self, format: str | None) -> None:
        self._format = format
        # The first example of each kind of date, once there is one.
        self._day_first: str | None = None  # such as 13/01/2024
        self._month_first: str | None = None  # such as 01/13/2024
        self._either_first: str | None = None  # such as 01/02/2024
        self._maybe_year_first: str | None = None  # such as 24/01/02
        self._is_year_last = False  # whether some date has shown that

    def parse(self, text: str, example: Example) -> tuple[Decimal | dt.datetime | dt.time, int]:
        """Returns the number, date or time of day in a text, and its shift, or raises `Broken`.

        A date such as 01/02/2024 is read month first. Its shift is the number of days by which it
        is later if the day turns out to be first. Any other time has a shift of 0.
        """
        try:
            if self._format:
                text = _with_leading_zeros(text, self._format)
                return dt.datetime.strptime(text, self._format), 0
            if _NUMBER.fullmatch(text):
                return Decimal(text.replace(",", ".")), 0
            if found := _DAY_AND_MONTH.search(text):
                date, shift = self._day_and_month(found, example)
                time_of_day = _without(found).strip(" ,T")
                return _parse_clear_date(f"{date} {time_of_day}".strip()), shift
            if len(text) > _LONGEST_DATE or _GROUPED_DIGITS.fullmatch(text):
                raise ValueError
            return _parse_clear_date(text), 0
        except (ValueError, OverflowError):
            if self._format:
                what = f"not written as {self._format!r}"
            else:
                what = f"no clear number or date; {_ADVICE}"
            raise Broken(f"the time {quoted(text)} is {what}") from None

    def _day_and_month(self, found: re.Match[str], example: Example) -> tuple[dt.date, int]:
        """Returns the date in a match of `_DAY_AND_MONTH`, and its shift. Notes what the date shows
        about the order of day, month and year."""
        if not _may_begin_with_year(found):
            self._is_year_last = True
        elif not self._maybe_year_first:
            self._maybe_year_first = example()

        year = _whole_year(found["year"])
        first = int(found["first"])
        second = int(found["second"])
        month_first = _date_if_valid(year, month=first, day=second)
        day_first = _date_if_valid(year, month=second, day=first)
        if month_first and day_first:
            shift = (day_first - month_first).days
            if shift and not self._either_first:
                self._either_first = example()
            return month_first, shift
        if month_first:
            if not self._month_first:
                self._month_first = example()
            return month_first, 0
        if day_first:
            if not self._day_first:
                self._day_first = example()
            return day_first, 0
        raise ValueError

    def is_day_first(self) -> bool:
        """Returns whether the dates so far have the day before the month. Raises `DataError` if
        they contradict each other, or leave the order open."""
        if self._day_first and self._month_first:
            raise DataError(
                f"the date {self._day_first} has the day first, but {self._month_first} the month; "
                "write them all alike"
            )
        if self._either_first and not (self._day_first or self._month_first):
            doubt = f"{self._either_first} is ambiguous: the day or the month may be first"
        elif self._maybe_year_first and not self._is_year_last:
            doubt = f"{self._maybe_year_first} is ambiguous: the year may be first or last"
        else:
            return self._day_first is not None
        raise DataError(f"the date {doubt}; {_ADVICE}")
