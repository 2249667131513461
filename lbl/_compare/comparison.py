"""The result of `compare`."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Floats, read_only
from lbl._base.errors import DataError, UnknownKeyError, import_extra, quoted
from lbl._base.labels import Labels
from lbl._base.pool import POOL
from lbl._base.threads import map_on_threads, slices
from lbl._compare import statistics
from lbl._compare.groups import Folds, Groups, group_name, read_folds
from lbl._compare.uses import Uses, mean_contexts, remove_drift
from lbl._new_text.reading import Reading
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import Neighbours, widened

T = TypeVar("T")
_LEAST_FOLDS, _LEAST_USES = 3, 8  # in a group, for anything to be said of a word there
_SPARE_MEMORY = 1 << 29  # bytes for words that some groups lack


class Similarity(NamedTuple):
    """A cosine and its 95% interval. NaN stands for what the group's text cannot tell."""

    cosine: float
    low: float
    high: float


class _ByGroup(dict[Hashable, T]):
    """A group that was read from a table is also found by its number or date."""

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
        self, lookup: Lookup, folds: Folds, rows: Any, uses: Uses, min_count: int, threads: int
    ) -> None:
        self.groups, self._is_tested = folds.names, folds.is_testable
        self._lookup, self._rows, self._uses = lookup, rows, uses
        counts = uses.counts.sum(axis=2, dtype=np.int64)
        self._counts, spread = counts, np.count_nonzero(uses.counts, axis=2)
        self._is_known = (counts >= min(min_count, _LEAST_USES)) & (spread >= _LEAST_FOLDS)
        # In too few folds, the chi-square's far tail would be too thin.
        is_used = (
            self._is_known & (counts >= min_count) & (spread >= spread.max(axis=0, initial=0) // 3)
        )
        if not len(common := np.flatnonzero(is_used.all(axis=1))):
            raise DataError(
                f"no word is used {min_count} times, in several places, by every group, and "
                f"{quoted(self.groups[is_used.sum(axis=0).argmin()])} has the fewest such words; "
                "lower min_count (--min-count), or join small groups"
            )
        remove_drift(uses, common, threads)
        tasks = [
            common[some]
            for some in slices(len(common), max((1 << 18) // len(folds.extents) ** 2, 1))
        ]
        found = map_on_threads(
            lambda some: statistics.evidence(*(a[some] for a in uses)), tasks, threads
        )
        scores, distances = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-(scores if self._is_tested.all() else distances), kind="stable")
        self.words: list[str] = Labels(map(self._word, common[order].tolist()))
        self.scores, self.distances = read_only(scores[order]), read_only(distances[order])
        self.counts = read_only(counts[common[order]])
        p_values = statistics.p_values_of(self.scores) * (1 if self._is_tested.all() else np.nan)
        self.p_values, self.q_values = (
            read_only(p_values),
            read_only(statistics.q_values_of(p_values)),
        )

    def __repr__(self) -> str:
        return f"<lbl.Comparison: {len(self.words):,} words in {len(self.groups)} groups>"

    def _word(self, number: int) -> str:
        return self._lookup.contents.words[self._rows[number]]

    def _number(self, word: Any) -> int:
        number = int(np.searchsorted(self._rows, row := self._lookup.index(word)))
        if number == len(self._rows) or self._rows[number] != row:
            raise UnknownKeyError(
                f"{quoted(word)} is too rare in these texts for so many groups, or for min_count"
            )
        return number

    def _sums(self, number: int) -> Any:
        """By group and fold. Zeros for a group that has too few uses."""
        counts = self._uses.counts[number] * self._is_known[number, :, None]
        return self._uses.contexts[number] * counts[..., None].astype(np.float64)

    @functools.cached_property
    def _usual(self) -> Neighbours:
        """Each word's contexts in all groups together."""
        pooled: Floats = np.einsum("wgfd,wgf->wd", *self._uses)
        return Neighbours(pooled)

    def neighbours(self, word: Any, group: Hashable, *, topn: int = 10) -> list[tuple[str, float]]:
        """(word, cosine) pairs, best first: the words whose contexts, in all the texts, are most
        like those that this group gives `word`."""
        number, place = self._number(word), _ByGroup(zip(self.groups, itertools.count()))[group]
        use = self._sums(number)[place].sum(axis=0)
        numbers, cosines = self._usual.of_one(
            widened(use), options.integer(0)("topn", topn), [number]
        )
        return list(zip(map(self._word, numbers), cosines, strict=True))

    def similarity(self, a: Any, b: Any) -> dict[Hashable, Similarity]:
        """For each group, the cosine between its uses of two words, and the 95% interval."""
        pairs = map(statistics.cosine_with_interval, *(self._sums(self._number(w)) for w in (a, b)))
        return _ByGroup(
            (name, Similarity(*found) if is_tested else Similarity(found[0], math.nan, math.nan))
            for name, found, is_tested in zip(self.groups, pairs, self._is_tested, strict=True)
        )

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each of `words`."""
        columns = {"word": self.words, "score": self.scores, "p_value": self.p_values}
        columns |= {"q_value": self.q_values, "distance": self.distances}
        columns |= {f"count_{name}": self.counts[:, n] for n, name in enumerate(self.groups)}
        return import_extra("pandas", "pandas").DataFrame(columns)


@POOL.run()
def compare(lookup: Lookup, groups: Groups, min_count: Any, reading: Reading) -> Comparison:
    min_count = options.integer(1)("min_count", min_count)
    contents = lookup.contents
    threads = reading.threads
    folds = read_folds(groups, contents, lookup, reading)
    # `similarity` and `neighbours` also serve words that some groups lack, as far as memory allows.
    room = _SPARE_MEMORY // (4 * len(folds.extents) * contents.vectors.shape[1])
    least = np.sort(folds.counts)[-room - 1] + 1 if len(folds.counts) > room else 0
    words = np.flatnonzero(
        folds.counts >= np.clip(least, 2 * min_count, len(folds.names) * min_count)
    )
    counts = folds.counts if contents.counts is None else contents.counts[folds.rows]
    uses = mean_contexts(folds, widened(contents.vectors[folds.rows]), counts, words, threads)
    return Comparison(lookup, folds, folds.rows[words], uses, min_count, threads)
