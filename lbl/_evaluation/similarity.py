"""Spearman's correlation between cosines and people's ratings."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from lbl._errors import DataError
from lbl._evaluation.subject import Subject
from lbl._files.text import read_lines
from lbl._neighbours import normalized

Ratings = list[tuple[str, str, float]]


def _number(field: str) -> float | None:
    try:
        return number if math.isfinite(number := float(field.replace(",", "."))) else None
    except ValueError:
        return None


def read_ratings(name: str) -> Ratings:
    """Two words, and the first number after them. One line of column names may come first."""
    ratings: Ratings = []
    may_be_header = True
    for place, line in read_lines(name):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        separator = next((s for s in "\t;" if s in line), "," if line.count(",") > 1 else " +")
        fields = [field.strip().strip('"') for field in re.split(separator, line)]
        numbers = [number for number in map(_number, fields[2:]) if number is not None]
        if numbers and separator == "," and re.fullmatch(r"[^,]+,[^,]+,\d+,\d+", line):
            raise DataError(f"{place}: is the last comma a decimal mark? Separate fields by tabs")
        if numbers:
            ratings.append((fields[0], fields[1], numbers[0]))
        elif any(fields) and not (may_be_header and len(fields) > 2):
            raise DataError(f"{place}: expected two words and a rating, not {line[:60]!r}")
        may_be_header = False
    if not ratings:
        raise DataError(f"{name} has no ratings")
    return ratings


def _ranks(values: Any) -> Any:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def score(subject: Subject, ratings: Ratings) -> dict[str, Any]:
    forms = subject.forms()
    pairs = [(forms.get(subject.fold(a)), forms.get(subject.fold(b)), r) for a, b, r in ratings]
    known = [(a[0], b[0], rating) for a, b, rating in pairs if a and b]
    spearman = None
    if known:
        left, right, human = map(list, zip(*known, strict=True))
        cosines = (normalized(subject.vectors[left]) * normalized(subject.vectors[right])).sum(1)
        if np.ptp(cosines) and np.ptp(human):
            spearman = float(np.corrcoef(_ranks(cosines), _ranks(human))[0, 1])
    coverage = 100 * len(known) / len(ratings)
    return {"spearman": spearman, "asked": len(known), "total": len(ratings), "coverage": coverage}
