"""Reads pairs of words with people's ratings, from tables in many shapes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from lbl._base.errors import DataError, UsageError, quoted, warn
from lbl._evaluation.lines import lines_without_comments
from lbl._text.fields import find_field, listed
from lbl._text.options import CorpusOptions
from lbl._text.small_files import split_rows

Ratings = list[tuple[str, str, float]]  # two words, and how alike people find them
_Table = list[tuple[str, list[str]]]  # each row's place, for messages, and its cells

# A name starts with a letter, and is no way to write a missing number.
_COLUMN_NAME = re.compile(r"(?!(nan?|n/a|inf|null|none)$)[^\W\d]", re.IGNORECASE)
_SPLIT_RATING = re.compile(r"[^,\t;]+,[^,]+,\d+,\d+")  # as in cat,dog,7,5
_RATING_WORDS = {
    *("mean", "average", "avg", "rating", "score", "similarity", "sim", "simlex", "gold"),
    *("relatedness", "human", "judgment", "judgement"),
}
_WORD_COLUMN = re.compile(r"(?i)(word|w|term|item|token)[ _]?[12ab]|first|second")
_ADVICE = "choose one, by its name or its number from 1, with column (--rating-column)"
_SAMPLE_END = 50  # the rows before this one tell what each column holds
_MOSTLY = 0.5  # a column with a larger share of numbers has no words
_MOST_COLUMNS_NAMED = 20  # in a message


class _Layout(NamedTuple):
    """What the first rows say about a table's columns."""

    word_columns: list[int]
    numeric_columns: list[int]  # any of which may have the ratings
    header: list[str] | None


def _number(cell: str) -> float | None:
    """Returns a cell's finite number, which may have a decimal comma, or else None."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _share_of_numbers(cells: Sequence[str]) -> float:
    numbers = [cell for cell in cells if _number(cell) is not None]
    return len(numbers) / len(cells)


def _word_columns(first_row: list[str], shares_of_numbers: Sequence[float]) -> list[int]:
    """Returns the two columns that are called so, or else the first two that hold words."""
    named = [column for column, cell in enumerate(first_row) if _WORD_COLUMN.fullmatch(cell)]
    if len(named) == 2:
        return named
    with_words = [column for column, share in enumerate(shares_of_numbers) if share <= _MOSTLY]
    if len(with_words) >= 2:
        return with_words[:2]
    # The words are numbers too. pandas leaves the column of its row numbers without a name.
    has_row_numbers = len(first_row) > 3 and not first_row[0]
    return [1, 2] if has_row_numbers else [0, 1]


def _is_called_rating(name: str) -> bool:
    """Every word of the name must fit, since "mean_rt" and "sim_error" are something else."""
    parts = set(re.findall("[a-z]+", name.lower()))
    return bool(parts) and parts <= _RATING_WORDS


def _are_row_numbers(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(set(numbers))


def _layout_of(rows: list[list[str]]) -> _Layout:
    first_row = rows[0]
    sample = rows[1:_SAMPLE_END] or rows
    columns = range(len(first_row))
    shares = [_share_of_numbers([row[column] for row in sample]) for column in columns]
    word_columns = _word_columns(first_row, shares)
    others = [column for column in columns if column not in word_columns]
    numeric = [column for column in others if shares[column] > 0]
    if not numeric:  # reading the likeliest column will name the line that is wrong
        numeric = [others[0] if others else 2]
    has_header = any(
        _COLUMN_NAME.match(first_row[column]) for column in others if column in numeric
    )
    if len(numeric) > 1 and numeric[0] == 0 and _are_row_numbers([row[0] for row in sample]):
        del numeric[0]
    return _Layout(word_columns, numeric, first_row if has_header else None)


def _guessed_column(name: str, layout: _Layout) -> int:
    """Returns the one column that is called a rating, or else the one that has numbers."""
    _, numeric, header = layout
    if header is None:
        return numeric[0]
    called = [column for column, cell in enumerate(header) if _is_called_rating(cell)]
    if len(called) == 1:
        return called[0]
    if len(numeric) == 1:
        return numeric[0]
    names = ", ".join(quoted(header[column]) for column in numeric[:_MOST_COLUMNS_NAMED])
    raise DataError(f"{name}: the rating may be in any of the columns {names}; {_ADVICE}")


def _chosen_column(name: str, wanted: str, first_row: list[str]) -> int:
    """Returns the column that the user has chosen, by its name or its number from 1."""
    if _COLUMN_NAME.match(wanted) and (found := find_field(wanted, first_row)):
        return first_row.index(found)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(first_row):
        return int(wanted) - 1
    raise UsageError(f"{name} has no column {quoted(wanted)}; {listed(first_row)}")


def _read_table(name: str, options: CorpusOptions | None) -> _Table:
    lines = lines_without_comments(name, options)
    if lines and all(_SPLIT_RATING.fullmatch(line.strip()) for _, line in lines):
        place, _ = lines[0]
        raise DataError(f"{place}: is the last comma a decimal mark? Separate fields by tabs")
    table = split_rows(lines, "\t;, ", least_width=3)
    # pandas numbers even the rows that are empty.
    return [(place, row) for place, row in table if any(row[1:]) or not row[0].isdecimal()]


def _ratings_in(table: _Table, word_columns: list[int], rating_column: int) -> Ratings:
    first, second = word_columns
    least_width = 1 + max(first, second, rating_column)
    ratings: Ratings = []
    for place, row in table:
        rating = _number(row[rating_column]) if len(row) >= least_width else None
        if rating is None or not (row[first] and row[second]):
            raise DataError(f"{place}: expected two words and a rating, not {quoted(row)}")
        ratings.append((row[first], row[second], rating))
    return ratings


def read_ratings(
    name: str, wanted: str | None = None, options: CorpusOptions | None = None
) -> Ratings:
    """Returns two words and a rating for each row of a file. `wanted` is the name or number of the
    ratings' column, which is otherwise guessed. `options` say how the file is decoded."""
    table = _read_table(name, options)
    if not table:
        raise DataError(f"{name} has no ratings")
    rows = [row for _, row in table]
    layout = _layout_of(rows)
    column = _chosen_column(name, wanted, rows[0]) if wanted else _guessed_column(name, layout)
    if layout.header:
        del table[0]
    ratings = _ratings_in(table, layout.word_columns, column)
    if not ratings:
        raise DataError(f"{name} has no ratings")
    if len(layout.numeric_columns) > 1 and not (layout.header or wanted):
        numbers = ", ".join(str(numeric + 1) for numeric in layout.numeric_columns)
        warn(
            f"{name} has no header, and numbers in columns {numbers}. The first of those is taken "
            f"for the rating; or {_ADVICE}"
        )
    return ratings
