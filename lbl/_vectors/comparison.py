"""The `Comparison` that `compare` returns."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Doubles, Floats, read_only
from lbl._base.errors import DataError, UnknownKeyError, UsageError, import_extra, quoted
from lbl._base.labels import Labels
from lbl._compare import statistics
from lbl._compare.findings import Findings, Texts
from lbl._compare.groups import group_name
from lbl._compare.passages import Passage, best_passages
from lbl._compare.tuning import TUNING
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import Neighbours, widened
from lbl._vectors.vectors import Vectors

T = TypeVar("T")
DataFrame = Any  # pandas is optional, and has no types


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
        words: those that two or more groups use often enough, with the largest sure difference
            first. A word is compared among the groups that do.
        distances: the size of each word's difference, as 1 - cosine with the noise taken out.
        sure_distances: a lower bound on that, which gives the order. Where it is 0, scores do.
        scores: the strength of the evidence, in standard deviations.
        p_values, q_values: its p-value, and that corrected for testing many words. They and the
            sure distances are NaN for a word that cannot be tested.
        counts: a row for each word, with its count in each group.
    """

    def __init__(self, lookup: Lookup, findings: Findings) -> None:
        self._lookup = lookup
        self._findings = findings
        self._uses = findings.uses
        self._group_numbers = _ByGroup((name, n) for n, name in enumerate(findings.groups))
        # A group *uses* a word with `min_count` uses. With fewer, its use may still be *known*.
        self._is_used = self._uses.have(findings.min_count)
        self._is_known = self._uses.have(min(findings.min_count, TUNING.least_uses))

        ranking = findings.ranking
        self.groups = list(findings.groups)
        self.words: list[str] = Labels(map(self._word, ranking.words.tolist()))
        self.distances = read_only(ranking.distances)
        self.sure_distances = read_only(ranking.sure_distances)
        self.scores = read_only(ranking.scores)
        self.p_values = read_only(ranking.p_values)
        self.q_values = read_only(ranking.q_values)
        self.counts = read_only(findings.counts[ranking.words])

    def __repr__(self) -> str:
        return f"<lbl.Comparison: {len(self.words):,} words in {len(self.groups)} groups>"

    def __deepcopy__(self, memo: object) -> Comparison:
        return self  # it never changes, and has an open file

    def __reduce__(self) -> tuple[object, tuple[Vectors, Findings]]:
        return _unpickled, (Vectors(self._lookup.contents), replace(self._findings, texts=None))

    @property
    def _texts(self) -> Texts:
        if self._findings.texts is None:
            raise UsageError("a pickled comparison has no texts to quote; compare them again")
        return self._findings.texts

    def _word(self, number: int) -> str:
        return self._lookup.contents.words[self._findings.rows[number]]

    def _find(self, word: object) -> int | None:
        """Returns a word's number, or None if these texts have too little of it."""
        row = self._lookup.index(word)
        rows = self._findings.rows
        number = int(np.searchsorted(rows, row))
        return number if number < len(rows) and rows[number] == row else None

    def _number(self, word: object) -> int:
        number = self._find(word)
        if number is None:
            raise UnknownKeyError(
                f"{quoted(word)} is too rare in these texts; lower min_count (--min-count)"
            )
        return number

    def _counts_of(self, word: object) -> Counts:
        """Returns how often each group has a word. A rare one is sought in the texts."""
        number = self._find(word)
        if number is not None:
            counts: Counts = self._findings.counts[number]
            return counts
        by_group: dict[Hashable, int] = {}
        for transcript in set(self._texts.transcripts):
            by_group |= transcript.counts(self._lookup.index(word))
        return np.array([by_group[group] for group in self._findings.groups])

    def _known_entries(self, number: int) -> Counts:
        entries = self._uses.of_word(number)
        return np.flatnonzero(self._is_known[entries]) + int(entries.start)

    def _entries_used_by(self, group: int) -> Counts:
        return np.flatnonzero(self._is_used & (self._uses.groups == group))

    def _sums(self, number: int) -> Doubles:
        """Returns the sums of a word's contexts, by group and fold. They are zeros in a group that
        has too few uses of the word."""
        uses = self._uses
        entries = self._known_entries(number)
        sums = np.zeros((len(self.groups), *uses.contexts.shape[1:]))
        sums[uses.groups[entries]] = uses.contexts[entries] * uses.weights[entries, :, None]
        return sums

    @functools.cached_property
    def _usual(self) -> Neighbours:
        """The search among the words' contexts in all groups together."""
        uses = self._uses
        pooled = np.zeros((len(self._findings.rows), uses.contexts.shape[2]), np.float32)
        np.add.at(pooled, uses.words, np.einsum("efd,ef->ed", uses.contexts, uses.weights))
        return Neighbours(pooled)

    def neighbours(
        self, word: object, group: Hashable, *, topn: int = 10
    ) -> list[tuple[str, float]]:
        """Of the words that this group uses, returns those whose contexts, in all the texts, are
        most like the ones that the group gives `word`. They come as (word, cosine) pairs, best
        first."""
        number = self._number(word)
        own = self._group_numbers[group]
        use = widened(self._sums(number)[own].sum(axis=0))
        candidates = self._uses.words[self._entries_used_by(own)]
        count = min(options.integer(0)("topn", topn), len(candidates))
        (numbers,), (cosines,) = self._usual.nearest(use[None], count, [[number]], candidates)
        is_answer = numbers >= 0
        words = map(self._word, numbers[is_answer])
        return list(zip(words, cosines[is_answer].tolist(), strict=True))

    def similarity(self, a: object, b: object) -> dict[Hashable, Similarity]:
        """Returns for each group the cosine between its uses of two words, and the 95% interval."""
        sums_of_a = self._sums(self._number(a))
        sums_of_b = self._sums(self._number(b))
        similarities: _ByGroup[Similarity] = _ByGroup()
        for group, name in enumerate(self.groups):
            cosine, low, high = statistics.cosine_with_interval(sums_of_a[group], sums_of_b[group])
            if self._findings.is_testable[group]:
                similarities[name] = Similarity(cosine, low, high)
            else:
                similarities[name] = Similarity(cosine, math.nan, math.nan)
        return similarities

    def _difference(self, number: int | None, group: int) -> Floats:
        """Returns a group's mean context of a word, less the mean of the other groups'. Either is
        taken to be zeros where it is not known."""
        entries = np.empty(0, np.int64) if number is None else self._known_entries(number)
        means = self._uses.means(entries)
        is_own = self._uses.groups[entries] == group
        others = means[~is_own]
        difference: Floats = means[is_own].sum(axis=0) - others.sum(axis=0) / max(len(others), 1)
        return difference

    def passages(self, word: object, group: Hashable, *, topn: int = 5) -> list[Passage]:
        """Returns the uses of `word` that show best how this group differs from the others. Each
        has `text`, the words around it, and `document`, its id."""
        count = options.integer(0)("topn", topn)
        own = self._group_numbers[group]
        transcript = self._texts.transcripts[own]
        windows = transcript.windows(self._lookup.index(word), self._findings.groups[own])
        direction = self._difference(self._find(word), own)
        return best_passages(transcript, windows, self._texts.context_words, direction, count)

    def vectors(self, group: Hashable) -> Vectors:
        """Returns the words that this group uses, each as its mean context there. All groups'
        vectors are in one space, which is not that of the model's."""
        own = self._group_numbers[group]
        entries = self._entries_used_by(own)
        if not len(entries):
            raise DataError(
                f"the group {quoted(group)} uses no word {self._findings.min_count} times, in "
                "several places; lower min_count"
            )
        counts = self._uses.counts[entries]
        most_frequent_first = np.argsort(-counts, kind="stable")
        entries = entries[most_frequent_first]
        words = list(map(self._word, self._uses.words[entries].tolist()))
        contents = self._lookup.contents.with_other_words(
            words, self._uses.means(entries), counts[most_frequent_first]
        )
        return Vectors(contents)

    def to_pandas(self) -> DataFrame:
        """Returns a DataFrame with a row for each of `words`."""
        columns = {
            "word": self.words,
            "score": self.scores,
            "p_value": self.p_values,
            "q_value": self.q_values,
            "distance": self.distances,
            "sure_distance": self.sure_distances,
        }
        for group, name in enumerate(self.groups):
            columns[f"count_{name}"] = self.counts[:, group]
        return import_extra("pandas", "pandas").DataFrame(columns)


def _unpickled(vectors: Vectors, findings: Findings) -> Comparison:
    return Comparison(vectors._lookup, findings)
