"""Chooses the words to compare, tests each among the groups that use it, and puts them in order."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Flags
from lbl._base.errors import DataError, quoted
from lbl._base.threads import map_on_threads, slices
from lbl._compare import statistics
from lbl._compare.tuning import TUNING
from lbl._compare.uses import Uses

_PRODUCTS_IN_TASK = 1 << 18  # between two folds of a word


class Ranking(NamedTuple):
    """The compared words' numbers and figures, with the largest sure difference first."""

    words: Counts
    scores: Doubles
    distances: Doubles
    sure_distances: Doubles
    p_values: Doubles
    q_values: Doubles


def entries_to_compare(uses: Uses, groups: list[Hashable], min_count: int) -> Flags:
    """Returns whether each entry has enough uses, and another group has enough of its word too."""
    n_folds = np.count_nonzero(uses.weights, axis=1)
    most_folds = np.zeros(len(groups), np.int64)
    np.maximum.at(most_folds, uses.groups, n_folds)
    is_widespread = n_folds >= most_folds[uses.groups] // TUNING.one_fold_in
    is_used = uses.have(min_count) & is_widespread
    is_compared: Flags = is_used & (np.bincount(uses.words, is_used)[uses.words] >= 2)
    if not is_compared.any():
        poorest = groups[np.bincount(uses.groups[is_used], minlength=len(groups)).argmin()]
        raise DataError(
            f"no word is used {min_count} times, in several places, by two groups, and "
            f"{quoted(poorest)} has the fewest such words; "
            "lower min_count (--min-count), or join small groups"
        )
    return is_compared


def _tasks(uses: Uses, is_compared: Flags) -> list[Counts]:
    """Returns matrices of entries. A row has those of one word, so the words of one task are used
    by equally many groups."""
    entries = np.flatnonzero(is_compared)
    n_groups = np.bincount(uses.words[entries])[uses.words[entries]]
    tasks = []
    for count in np.unique(n_groups).tolist():
        by_word = entries[n_groups == count].reshape(-1, count)
        words_in_task = max(_PRODUCTS_IN_TASK // (count * uses.weights.shape[1]) ** 2, 1)
        tasks += [by_word[some] for some in slices(len(by_word), words_in_task)]
    return tasks


def ranked(uses: Uses, is_compared: Flags, is_testable: Flags, threads: int) -> Ranking:
    """Tests each word among those of its groups that are testable. A word with fewer than two such
    groups only gets a score and a distance, among all of its groups, and comes last."""

    def weigh(entries: Counts) -> statistics.Evidence:
        return statistics.evidence(uses.contexts[entries], uses.weights[entries])

    is_witness = is_compared & is_testable[uses.groups]
    has_test = np.bincount(uses.words, is_witness) >= 2  # by word
    tasks = _tasks(uses, np.where(has_test[uses.words], is_witness, is_compared))
    words = np.concatenate([uses.words[entries[:, 0]] for entries in tasks])
    parts = map_on_threads(weigh, tasks, threads)
    scores, distances, sure_distances = map(np.concatenate, zip(*parts, strict=True))

    is_tested = has_test[words]
    p_values = np.where(is_tested, statistics.p_values_of(scores), np.nan)
    q_values = np.full(len(words), np.nan)
    q_values[is_tested] = statistics.q_values_of(p_values[is_tested])
    sure_distances[q_values > TUNING.highest_q_value] = 0
    sure_distances[~is_tested] = np.nan  # which sorts last
    order = np.lexsort((words, -np.where(is_tested, scores, distances), -sure_distances))
    unordered = Ranking(words, scores, distances, sure_distances, p_values, q_values)
    return Ranking._make(column[order] for column in unordered)
