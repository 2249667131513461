"""Vectors for unknown words, from their n-grams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Flags, Floats, Ids
from lbl._subwords.ngrams import Ngrams


def shortest_ngrams(words: Sequence[str], lengths: tuple[int, int]) -> Ngrams:
    """Every longer n-gram has one of these in it."""
    return Ngrams.of(words, (lengths[0], lengths[0]))


class NgramTable(NamedTuple):
    lengths: tuple[int, int]  # of the n-grams
    known: Callable[[], Ids]  # the sorted hashes of the vocabulary's shortest n-grams
    buckets: Sequence[Floats]  # of two, each gives a unit vector, and those are joined

    def can_build(self, words: Sequence[str]) -> Flags:
        """Whether each has an n-gram that a word of the vocabulary has too."""
        (starts, hashes), known = shortest_ngrams(words, self.lengths), self.known()
        if not len(known):
            return np.zeros(len(words), bool)
        found = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
        return np.diff(np.append(0, found.cumsum())[starts]) > 0

    def build(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-grams, as fastText takes it."""
        ngrams = Ngrams.of(words, self.lengths)
        parts = [ngrams.sums(buckets) for buckets in self.buckets]
        for part in parts:
            part /= (np.linalg.norm(part, axis=1) + 1e-30 if parts[1:] else ngrams.sizes.clip(1))[
                :, None
            ]
        return np.hstack(parts)
