"""lbl-compare's picture: how the cosines of pairs of words change from group to group."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from lbl._base.arrays import Array
from lbl._base.errors import printable
from lbl._commands.plot import Axes, Picture
from lbl._vectors.comparison import Comparison

_LONGEST_NAME = 30  # characters
_MOST_TICKS = 12  # of a series, beyond which matplotlib chooses them
_MOST_LEVEL_LETTERS = 70  # in all groups' names, beyond which the names are slanted
_WHOLE_RANGE = 2  # of a cosine, from -1 to 1
# Pairs are drawn a little apart, so that their bars do not hide each other.
_SHIFT = 0.12  # of the room for one group
_LEAST_GROUPS_FOR_ROOM = 8
_HAIR_SPACE = "\u200a"
_CANDIDATES = 100  # neighbours in a group, among which a partner is sought
_MOST_GROUPS = 0.8  # the share of the word's groups that a partner should be used by


def _partners(result: Comparison, word: str, group: Hashable) -> list[str]:
    """Returns a word's neighbours in a group. Those that most groups use come first, since a
    partner's line has a gap wherever a group lacks it."""
    min_count = result._findings.min_count
    has_word = result._counts_of(word) >= min_count
    enough = math.ceil(_MOST_GROUPS * has_word.sum())

    def n_groups(partner: str) -> int:
        has_both = has_word & (result._counts_of(partner) >= min_count)
        return min(int(has_both.sum()), enough)

    neighbours = [near for near, _ in result.neighbours(word, group, topn=_CANDIDATES)]
    return sorted(neighbours, key=n_groups, reverse=True)


def pairs_to_draw(result: Comparison, word: str) -> list[tuple[str, str]]:
    """Pairs a word with a neighbour in the first group that has it, and another in the last."""
    groups = [group for group in result.groups if result.neighbours(word, group, topn=1)]
    if not groups:
        return []
    first = _partners(result, word, groups[0])[0]
    others = [partner for partner in _partners(result, word, groups[-1]) if partner != first]
    return [(word, partner) for partner in [first, *others[:1]]]


def _draw_pair(
    axes: Axes, result: Comparison, pair: tuple[str, str], places: Array, is_series: bool
) -> None:
    first, second = pair
    cosines, lows, highs = np.array(list(result.similarity(first, second).values())).T
    cosines[highs - lows == _WHOLE_RANGE] = np.nan  # such an interval says nothing
    # matplotlib would hide a label that starts with an underscore.
    label = f"{_HAIR_SPACE}{first[:_LONGEST_NAME]} and {second[:_LONGEST_NAME]}"
    axes.errorbar(
        places,
        cosines,
        [cosines - lows, highs - cosines],
        label=printable(label),
        marker="o",
        capsize=2,
        elinewidth=0.8,
        ls="-" if is_series else "",
    )


def _name_groups(axes: Axes, places: Array, names: list[str]) -> None:
    if sum(map(len, names)) > _MOST_LEVEL_LETTERS:
        axes.set_xticks(places, names, parse_math=False, rotation=45, ha="right")
    else:
        axes.set_xticks(places, names, parse_math=False)


def draw_courses(picture: Picture, result: Comparison, pairs: Sequence[tuple[str, str]]) -> None:
    """Draws each pair's cosine in each group, with its interval. Groups whose names are numbers,
    such as years, are a series, and are joined by a line."""
    names = [printable(str(name)[:_LONGEST_NAME]) for name in result.groups]
    is_series = all(name.replace(".", "", 1).isdecimal() for name in names)
    places = np.array(names, float) if is_series else np.arange(len(names))
    n_rooms = max(len(places), _LEAST_GROUPS_FOR_ROOM)
    with picture.drawing(width=8, height=4.5) as figure:
        axes = figure.subplots()
        for number, pair in enumerate(pairs):
            from_middle = number - (len(pairs) - 1) / 2
            shift = from_middle * _SHIFT * np.ptp(places) / n_rooms
            _draw_pair(axes, result, pair, places + shift, is_series)
        if not is_series or len(names) <= _MOST_TICKS:
            _name_groups(axes, places, names)
        axes.set(ylabel="cosine, with its 95% interval")
        axes.margins(x=0.5 / len(places))
        axes.grid(axis="y", alpha=0.3)
        legend = axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        for entry in legend.get_texts():
            entry.set_parse_math(False)
