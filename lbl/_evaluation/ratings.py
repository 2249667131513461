"""Reads pairs of words with people's ratings, from tables in many shapes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from lbl._base.errors import DataError, UsageError, quoted, warn
from lbl._text.fields import find_field, listed
from lbl._text.options import CorpusOptions
from lbl._text.small_files import read_lines, split_rows

Ratings = list[tuple[str, str, float]]
_COLUMN_NAME = re.compile(r"(?!(nan?|n/a|inf|null|none)$)[^\W\d]", re.IGNORECASE)
_SPLIT_RATING = re.compile(r"[^,\t;]+,[^,]+,\d+,\d+")
_RATING = {"mean", "average", "avg", "rating", "score", "similarity", "sim", "simlex", "gold"}
_RATING |= {"relatedness", "human", "judgment", "judgement"}
_WORD = re.compile(r"(?i)(word|w|term|item|token)[ _]?[12ab]|first|second")
_ADVICE = "choose one, by its name or its number from 1, with column (--rating-column)"


def _number(field: str) -> float | None:
    try:
        return number if math.isfinite(number := float(field.replace(",", "."))) else None
    except ValueError:
        return None


def _word_columns(rows: Sequence[list[str]], is_numeric: Sequence[bool]) -> list[int]:
    """Those that are called so, or the first two after any row numbers or ratings."""
    if len(named := [c for c, cell in enumerate(rows[0]) if _WORD.fullmatch(cell)]) == 2:
        return named
    if len(words := [c for c, numeric in enumerate(is_numeric) if not numeric]) >= 2:
        return words[:2]
    is_numbered = len(is_numeric) > 3 and not rows[0][0]  # the words are numbers too
    return [1, 2] if is_numbered else [0, 1]


def _is_called_rating(name: str) -> bool:
    """By every word of its name, since "mean_rt" and "sim_error" are something else."""
    parts = set(re.findall("[a-z]+", name.lower()))
    return bool(parts) and parts <= _RATING


def _are_row_numbers(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(set(numbers))


def _rating_column(name: str, numeric: list[int], header: list[str] | None) -> int:
    called = [column for column, cell in enumerate(header or ()) if _is_called_rating(cell)]
    if len(called) == 1:
        return called[0]
    if len(numeric) == 1 or header is None:
        return numeric[0]
    names = ", ".join(quoted(header[column]) for column in numeric[:20])
    raise DataError(f"{name}: the rating may be in any of the columns {names}; {_ADVICE}")


def _chosen_column(name: str, wanted: str, first_row: list[str]) -> int:
    if _COLUMN_NAME.match(wanted) and (found := find_field(wanted, first_row)):
        return first_row.index(found)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(first_row):
        return int(wanted) - 1
    raise UsageError(f"{name} has no column {quoted(wanted)}; {listed(first_row)}")


def read_ratings(
    name: str, wanted: str | None = None, options: CorpusOptions | None = None
) -> Ratings:
    lines = [
        line for line in read_lines(name, options) if line[1].strip() and line[1].lstrip()[0] != "#"
    ]
    if lines and all(_SPLIT_RATING.fullmatch(line.strip()) for _, line in lines):
        raise DataError(f"{lines[0][0]}: is the last comma a decimal mark? Separate fields by tabs")
    table = list(split_rows(lines, "\t;, ", least_width=3))
    # pandas numbers even the rows that are empty.
    table = [(place, row) for place, row in table if any(row[1:]) or not row[0].isdecimal()]
    if not (rows := [row for _, row in table]):
        raise DataError(f"{name} has no ratings")
    sample, columns = rows[1:50] or rows, range(len(rows[0]))
    shares = [sum(_number(row[c]) is not None for row in sample) / len(sample) for c in columns]
    words = _word_columns(rows, [share > 0.5 for share in shares])
    others = [c for c in columns if c not in words]
    numeric = [c for c in others if shares[c]] or others[:1] or [2]
    header = (
        rows[0] if any(_COLUMN_NAME.match(rows[0][c]) for c in others if c in numeric) else None
    )
    if numeric[1:] and numeric[0] == 0 and _are_row_numbers([row[0] for row in sample]):
        del numeric[0]
    column = (
        _chosen_column(name, wanted, rows[0]) if wanted else _rating_column(name, numeric, header)
    )

    ratings: Ratings = []
    for place, row in table[header is not None :]:
        rating = _number(row[column]) if column < len(row) else None
        if rating is None or not (row[words[0]] and row[words[1]]):
            raise DataError(f"{place}: expected two words and a rating, not {quoted(row)}")
        ratings.append((row[words[0]], row[words[1]], rating))
    if not ratings:
        raise DataError(f"{name} has no ratings")
    if numeric[1:] and not (header or wanted):
        warn(
            f"{name} has no header, and numbers in columns {', '.join(str(c + 1) for c in numeric)}"
            f". The first of those is taken for the rating; or {_ADVICE}"
        )
    return ratings
