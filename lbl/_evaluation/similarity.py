"""Spearman's correlation between cosines and people's ratings."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, quoted
from lbl._evaluation.subject import Subject
from lbl._model.neighbours import normalized
from lbl._text.small_files import read_lines, split_rows

Ratings = list[tuple[str, str, float]]
_COLUMN_NAME = re.compile(r"(?!(nan?|inf|null|none)$)[^\W\d]", re.IGNORECASE)
_SPLIT_RATING = re.compile(r"[^,\t;]+,[^,]+,\d+,\d+")


def _number(field: str) -> float | None:
    try:
        return number if math.isfinite(number := float(field.replace(",", "."))) else None
    except ValueError:
        return None


def _columns(rows: list[list[str]]) -> tuple[int, int]:
    """Where the two words start, after any row numbers, and the first numbers after them."""
    sample = rows[1:50] or rows
    numeric = [any(_number(row[c]) is not None for row in sample) for c in range(len(rows[0]))]
    is_numbered = len(numeric) > 3 and all(row[0].isdecimal() for row in sample)
    words = int(is_numbered and (not rows[0][0] or not numeric[2]))
    return words, next((c for c in range(words + 2, len(numeric)) if numeric[c]), words + 2)


def read_ratings(name: str) -> Ratings:
    lines = [line for line in read_lines(name) if line[1].strip() and line[1].lstrip()[0] != "#"]
    if lines and all(_SPLIT_RATING.fullmatch(line.strip()) for _, line in lines):
        raise DataError(f"{lines[0][0]}: is the last comma a decimal mark? Separate fields by tabs")
    ratings: Ratings = []
    rows = list(split_rows(lines, "\t;, ", least_width=3))
    words, column = _columns([row for _, row in rows]) if rows else (0, 2)
    for number, (place, row) in enumerate(rows):
        pair, cell = row[words : words + 2], row[column] if column < len(row) else ""
        if (rating := _number(cell)) is not None and all(pair):
            ratings.append((pair[0], pair[1], rating))
        elif number or not _COLUMN_NAME.match(cell):
            raise DataError(f"{place}: expected two words and a rating, not {quoted(row)}")
    if not ratings:
        raise DataError(f"{name} has no ratings")
    return ratings


def _ranks(values: Any) -> Any:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def score(subject: Subject, ratings: Ratings) -> dict[str, Any]:
    rows = subject.forms()
    words = [word for pair in ratings for word in pair[:2]]
    built = subject.spelled(word for word in words if subject.fold(word) not in rows)

    def vector(word: str) -> Floats | None:
        folded = subject.fold(word)
        return subject.vectors[rows[folded][0]] if folded in rows else built.get(folded)

    pairs = [(vector(a), vector(b), rating) for a, b, rating in ratings]
    known = [pair for pair in pairs if pair[0] is not None and pair[1] is not None]
    spearman = None
    if known:
        left, right, human = map(np.array, zip(*known, strict=True))
        cosines = (normalized(left) * normalized(right)).sum(1)
        if np.ptp(cosines) and np.ptp(human):
            spearman = float(np.corrcoef(_ranks(cosines), _ranks(human))[0, 1])
    coverage = 100 * len(known) / len(ratings)
    result = {
        "spearman": spearman,
        "asked": len(known),
        "total": len(ratings),
        "coverage": coverage,
    }
    return result | ({"built": len(built)} if subject.has_subwords else {})
