"""`compare`, and the `Comparison` that it returns."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Doubles, Flags, Floats, read_only
from lbl._base.errors import DataError, UnknownKeyError, import_extra, quoted
from lbl._base.labels import Labels
from lbl._base.pool import POOL
from lbl._base.threads import map_on_threads, slices
from lbl._compare import statistics
from lbl._compare.folded_texts import Folds, read_folds
from lbl._compare.groups import Groups, group_name
from lbl._compare.tuning import TUNING
from lbl._compare.uses import Uses, mean_contexts, remove_drift
from lbl._new_text.reading import Reading
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import Neighbours, widened

T = TypeVar("T")
DataFrame = Any  # pandas is optional, and has no types

_PRODUCTS_IN_TASK = 1 << 18  # between two folds of a word
_SPARE_MEMORY = 1 << 29  # bytes for words that some groups lack


class Similarity(NamedTuple):
    """A cosine and its 95% interval. NaN stands for what the group's text cannot tell."""

    cosine: float
    low: float
    high: float


class _ByGroup(dict[Hashable, T]):
    """Values by group. A group that was read from a table is also found by its number or date."""

    def __missing__(self, group: Hashable) -> T:
        for name, value in self.items():
            if group_name(name) == group_name(group):
                return value
        raise UnknownKeyError(f"there is no group {quoted(group)}, only {quoted(list(self))}")


class Comparison:
    """How groups of texts use words differently. `Model.compare` and `Vectors.compare` make one.

    Attributes:
        groups: their names.
        words: those that every group uses often enough, most clearly different first.
        scores: for each word, the strength of the evidence, in standard deviations.
        p_values, q_values: its p-value, and that corrected for testing many words. They are NaN if
            no test is possible.
        distances: the size of the difference, as 1 - cosine with the noise taken out.
        counts: a row for each word, with its count in each group.
    """

    def __init__(
        self, lookup: Lookup, folds: Folds, rows: Counts, uses: Uses, min_count: int, threads: int
    ) -> None:
        """`rows` has the row in the vectors of each word of `uses`, in rising order. A word's
        number is its place there."""
        self.groups = folds.names
        self._is_tested = folds.is_testable
        self._lookup = lookup
        self._rows = rows
        self._uses = uses

        # These are by word and group.
        counts = uses.counts.sum(axis=2, dtype=np.int64)
        self._counts = counts  # `lbl-compare` reads these
        n_folds = np.count_nonzero(uses.counts, axis=2)
        has_enough_uses = counts >= min(min_count, TUNING.least_uses)
        self._is_known = has_enough_uses & (n_folds >= TUNING.least_folds)
        is_widespread = n_folds >= n_folds.max(axis=0, initial=0) // TUNING.one_fold_in
        is_used = self._is_known & (counts >= min_count) & is_widespread

        common = _used_by_all(is_used, self.groups, min_count)
        remove_drift(uses, common, threads)
        scores, distances = _evidence(uses, common, threads)
        has_p_values = self._is_tested.all()
        order = np.argsort(-scores if has_p_values else -distances, kind="stable")
        self.words: list[str] = Labels(map(self._word, common[order].tolist()))
        self.scores = read_only(scores[order])
        self.distances = read_only(distances[order])
        self.counts = read_only(counts[common[order]])
        if has_p_values:
            p_values = statistics.p_values_of(self.scores)
        else:
            p_values = np.full(len(common), np.nan)
        self.p_values = read_only(p_values)
        self.q_values = read_only(statistics.q_values_of(p_values))

    def __repr__(self) -> str:
        return f"<lbl.Comparison: {len(self.words):,} words in {len(self.groups)} groups>"

    def _word(self, number: int) -> str:
        return self._lookup.contents.words[self._rows[number]]

    def _number(self, word: object) -> int:
        row = self._lookup.index(word)
        number = int(np.searchsorted(self._rows, row))
        if number == len(self._rows) or self._rows[number] != row:
            raise UnknownKeyError(
                f"{quoted(word)} is too rare in these texts for so many groups, or for min_count"
            )
        return number

    def _sums(self, number: int) -> Doubles:
        """Returns the sums of a word's contexts, by group and fold. They are zeros in a group that
        has too few uses of the word."""
        counts = np.where(self._is_known[number, :, None], self._uses.counts[number], 0)
        sums: Doubles = self._uses.contexts[number] * counts[..., None].astype(np.float64)
        return sums

    @functools.cached_property
    def _usual(self) -> Neighbours:
        """The search among the words' contexts in all groups together."""
        pooled: Floats = np.einsum("wgfd,wgf->wd", self._uses.contexts, self._uses.counts)
        return Neighbours(pooled)

    def neighbours(
        self, word: object, group: Hashable, *, topn: int = 10
    ) -> list[tuple[str, float]]:
        """Returns the words whose contexts, in all the texts, are most like those that this group
        gives `word`. They come as (word, cosine) pairs, best first."""
        number = self._number(word)
        sums_by_group = _ByGroup(zip(self.groups, self._sums(number), strict=True))
        use = widened(sums_by_group[group].sum(axis=0))
        count = options.integer(0)("topn", topn)
        numbers, cosines = self._usual.of_one(use, count, but=[number])
        return list(zip(map(self._word, numbers), cosines, strict=True))

    def similarity(self, a: object, b: object) -> dict[Hashable, Similarity]:
        """Returns for each group the cosine between its uses of two words, and the 95% interval."""
        sums_of_a = self._sums(self._number(a))
        sums_of_b = self._sums(self._number(b))
        similarities: _ByGroup[Similarity] = _ByGroup()
        for group, name in enumerate(self.groups):
            cosine, low, high = statistics.cosine_with_interval(sums_of_a[group], sums_of_b[group])
            if self._is_tested[group]:
                similarities[name] = Similarity(cosine, low, high)
            else:
                similarities[name] = Similarity(cosine, math.nan, math.nan)
        return similarities

    def to_pandas(self) -> DataFrame:
        """Returns a DataFrame with a row for each of `words`."""
        columns = {
            "word": self.words,
            "score": self.scores,
            "p_value": self.p_values,
            "q_value": self.q_values,
            "distance": self.distances,
        }
        for group, name in enumerate(self.groups):
            columns[f"count_{name}"] = self.counts[:, group]
        return import_extra("pandas", "pandas").DataFrame(columns)


def _used_by_all(is_used: Flags, groups: list[Hashable], min_count: int) -> Counts:
    """Takes flags by word and group. Returns the words that every group uses, if there are any."""
    common = np.flatnonzero(is_used.all(axis=1))
    if not len(common):
        poorest = groups[is_used.sum(axis=0).argmin()]
        raise DataError(
            f"no word is used {min_count} times, in several places, by every group, and "
            f"{quoted(poorest)} has the fewest such words; "
            "lower min_count (--min-count), or join small groups"
        )
    return common


def _evidence(uses: Uses, words: Counts, threads: int) -> statistics.Evidence:
    """Returns the scores and the distances of these words."""
    _, n_groups, n_folds = uses.counts.shape
    words_in_task = max(_PRODUCTS_IN_TASK // (n_groups * n_folds) ** 2, 1)

    def weigh(some: slice) -> statistics.Evidence:
        return statistics.evidence(uses.contexts[words[some]], uses.counts[words[some]])

    parts = map_on_threads(weigh, slices(len(words), words_in_task), threads)
    return statistics.Evidence(
        scores=np.concatenate([part.scores for part in parts]),
        distances=np.concatenate([part.distances for part in parts]),
    )


def _words_to_keep(folds: Folds, dim: int, min_count: int) -> Counts:
    """Returns the words whose contexts are worth working out: all that every group might use
    `min_count` times. `similarity` and `neighbours` also serve words that some groups lack, so
    those that two groups might use so often are kept too, as far as memory allows."""
    room = _SPARE_MEMORY // (4 * len(folds.extents) * dim)  # in words
    least_that_fits = 0
    if len(folds.counts) > room:
        least_that_fits = np.sort(folds.counts)[-room - 1] + 1
    least = np.clip(least_that_fits, 2 * min_count, len(folds.names) * min_count)
    return np.flatnonzero(folds.counts >= least)


@POOL.run()
def compare(lookup: Lookup, groups: Groups, min_count: object, reading: Reading) -> Comparison:
    """Reads the groups' texts, and returns how they differ in their use of the words of `lookup`.
    Only words that every group uses `min_count` times are tested."""
    least_count = options.integer(1)("min_count", min_count)
    contents = lookup.contents
    threads = reading.threads
    folds = read_folds(groups, lookup, reading)
    words = _words_to_keep(folds, contents.vectors.shape[1], least_count)
    counts = folds.counts if contents.counts is None else contents.counts[folds.rows]
    uses = mean_contexts(folds, widened(contents.vectors[folds.rows]), counts, words, threads)
    return Comparison(lookup, folds, folds.rows[words], uses, least_count, threads)
