"""Chooses the uses of a word that show best how one group differs from the others."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Flags, Floats
from lbl._base.errors import printable
from lbl._compare.transcript import NO_TOKEN, REACH, Transcript, Windows
from lbl._compare.tuning import TUNING
from lbl._serving.neighbours import normalized, widened

_NEIGHBOURS = [REACH - 1, REACH + 1]  # their columns in a window
_MOST_SHARED = 0.8  # passages that share so many of their pairs of words are near copies


class Passage(NamedTuple):
    """One use of a word. Control characters are escaped, so it is safe to print."""

    text: str  # the tokens around it
    document: str  # the id of its document


class ContextWords(NamedTuple):
    """What mean contexts are made of."""

    vectors: Floats
    frequent_rows: Counts  # of the words that count as neighbours, but not in windows


def _above_mean(leanings: Floats, is_counted: Flags) -> Doubles:
    """Returns how far the mean of each row lies above that of all rows. Every sum is divided by the
    same number, so that a short row does not stand out by chance."""
    n_counted = max(int(is_counted.sum()), 1)
    mean = leanings.sum(where=is_counted) / n_counted
    sums: Doubles = (leanings - mean).sum(axis=1, where=is_counted, dtype=np.float64)
    return sums * (len(sums) / n_counted)


def _scores(rows: Counts, context_words: ContextWords, direction: Floats) -> Doubles:
    """Takes the windows as rows of the vectors. Returns how far each one's context, made as
    `compare` makes it, lies in this direction."""
    distinct, numbers = np.unique(rows, return_inverse=True)
    units = normalized(widened(context_words.vectors[distinct]))
    leanings = (units @ direction)[numbers.reshape(rows.shape)]
    is_counted = (rows >= 0) & (rows != rows[:, [REACH]])
    in_window = is_counted & ~np.isin(rows, context_words.frequent_rows)
    of_neighbours = _above_mean(leanings[:, _NEIGHBOURS], is_counted[:, _NEIGHBOURS])
    return _above_mean(leanings, in_window) + TUNING.neighbour_weight * of_neighbours


def _varied(windows: Windows, best_first: Counts, count: int) -> list[int]:
    """Returns up to `count` uses. Each document gets one turn before any gets a second, and near
    copies of a chosen use are passed over."""
    earlier_in_document = np.zeros(len(best_first), np.int64)
    n_seen: dict[int, int] = {}
    for rank, document in enumerate(windows.documents[best_first].tolist()):
        earlier_in_document[rank] = n_seen.get(document, 0)
        n_seen[document] = earlier_in_document[rank] + 1

    chosen: dict[int, set[tuple[int, int]]] = {}  # each use's pairs of neighbouring tokens
    for use in best_first[np.argsort(earlier_in_document, kind="stable")].tolist():
        if len(chosen) == count:
            break
        window = windows.tokens[use]
        pairs = set(itertools.pairwise(window[window != NO_TOKEN].tolist()))
        if all(len(pairs & others) < _MOST_SHARED * len(pairs) for others in chosen.values()):
            chosen[use] = pairs
    return list(chosen)


def best_passages(
    transcript: Transcript,
    windows: Windows,
    context_words: ContextWords,
    direction: Floats,
    count: int,
) -> list[Passage]:
    """Returns up to `count` of these uses: those whose contexts lie furthest in the `direction`."""
    if not len(windows.places):
        return []
    rows = np.where(windows.tokens == NO_TOKEN, -1, transcript.rows[windows.tokens])
    best_first = np.argsort(-_scores(rows, context_words, direction), kind="stable")
    return [
        Passage(
            text=printable(transcript.spelled(windows.tokens[use])),
            document=printable(transcript.document_ids.at(int(windows.documents[use]))),
        )
        for use in _varied(windows, best_first, count)
    ]
