"""lbl-query's picture: the queries' words and their answers, on a plane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Array, Floats
from lbl._base.errors import printable, warn
from lbl._commands.plot import Picture
from lbl._serving.neighbours import normalized
from lbl._vectors.vectors import Vectors

_MOST_WORDS = 500
_LONGEST_LABEL = 40  # characters
_COLOURS = 10  # that matplotlib names, from C0 to C9
_LEAST_EXTENT = 1e-3  # of the points, along either axis
_LETTER_WIDTH = 0.0135  # as a share of that extent
_LINE_HEIGHT = 0.031  # likewise
_MOST_LINES_AWAY = 12  # from a point to its label
_LEAST_GAP = 0.99  # lines between two labels, with room for rounding


class AnsweredQuery(NamedTuple):
    """The words of a query, and those that were nearest to it."""

    words: list[str]
    answers: list[str]


def _colours(queries: Sequence[AnsweredQuery]) -> dict[str, str]:
    """Gives each word the colour of the first query that has it, or else of the first that it
    answers. The queries' own words come first."""
    numbers: dict[str, int] = {}
    for number, query in enumerate(queries):
        for word in query.words:
            numbers.setdefault(word, number)
    for number, query in enumerate(queries):
        for word in query.answers:
            numbers.setdefault(word, number)
    return {word: f"C{number % _COLOURS}" for word, number in numbers.items()}


def _on_plane(vectors: Floats) -> Floats:
    """Returns the first two principal components of the unit vectors."""
    units = normalized(vectors)
    left, singular_values, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    components = np.pad(left * singular_values, ((0, 0), (0, 1)))  # there may be only one
    return components[:, :2]


def _label_spots(points: Floats, labels: list[str]) -> Array:
    """Returns where each label starts: right of its point, and far enough above or below to clear
    the earlier labels."""
    extents = np.maximum(np.ptp(points, axis=0), _LEAST_EXTENT)
    letter_width, line_height = extents * (_LETTER_WIDTH, _LINE_HEIGHT)
    widths = letter_width * np.array([len(label) for label in labels])
    nearest_first = sorted(range(-_MOST_LINES_AWAY, _MOST_LINES_AWAY + 1), key=abs)
    shifts = line_height * np.array(nearest_first)
    spots: Array = points + np.array([letter_width, 0])
    for number, (x, y) in enumerate(spots):
        earlier_x, earlier_y = spots[:number].T
        overlaps_in_x = (earlier_x < x + widths[number]) & (x < earlier_x + widths[:number])
        gaps = abs(y + shifts[:, None] - earlier_y[overlaps_in_x])
        is_clear = (gaps > _LEAST_GAP * line_height).all(axis=1)
        spots[number, 1] += shifts[is_clear.argmax()]
    return spots


def draw_words(picture: Picture, queries: Sequence[AnsweredQuery], vectors: Vectors) -> None:
    """Draws each query's words in bold and its answers beside them, in a colour of their own."""
    asked = {word for query in queries for word in query.words}
    colours = _colours(queries)
    if len(colours) > _MOST_WORDS:
        warn(f"the plot has the first {_MOST_WORDS} of the {len(colours):,} words")
    words = list(colours)[:_MOST_WORDS]
    points = _on_plane(np.array([vectors[word] for word in words]))
    labels = [printable(word[:_LONGEST_LABEL]) for word in words]
    spots = _label_spots(points, labels)
    with picture.drawing(width=9, height=7) as figure:
        axes = figure.subplots()
        axes.scatter(*points.T, s=14, c=[colours[word] for word in words])
        axes.margins(0.15)
        axes.set(xticks=[], yticks=[])
        for word, label, point, spot in zip(words, labels, points, spots, strict=True):
            colour = colours[word]
            axes.annotate(
                label,
                point,
                spot,
                parse_math=False,
                color=colour,
                weight="bold" if word in asked else "normal",
                va="center",
                arrowprops={"arrowstyle": "-", "color": colour, "alpha": 0.3, "relpos": (0, 0.5)},
            )
