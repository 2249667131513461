"""Vectors for unknown words, from their n-grams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Flags, Floats, Ids
from lbl._subwords.ngrams import Ngrams

_TINY_LENGTH = 1e-30  # keeps a sum of zeros from being divided by zero


def shortest_ngrams(words: Sequence[str], lengths: tuple[int, int]) -> Ngrams:
    """Returns the words' n-grams of the shortest length. Every longer one holds one of these."""
    return Ngrams.of(words, (lengths[0], lengths[0]))


class NgramTable(NamedTuple):
    """The rows of the n-grams' buckets, from which any word gets a vector."""

    lengths: tuple[int, int]  # of the n-grams
    known: Callable[[], Ids]  # the sorted hashes of the vocabulary's shortest n-grams
    buckets: Sequence[Floats]  # one matrix, or two for the context and the target vectors

    def can_build(self, words: Sequence[str]) -> Flags:
        """Returns whether each word has an n-gram that a word of the vocabulary has too."""
        starts, hashes = shortest_ngrams(words, self.lengths)
        known = self.known()
        if not len(known):
            return np.zeros(len(words), bool)
        is_known = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
        n_known_before = np.append(0, is_known.cumsum())
        return np.diff(n_known_before[starts]) > 0

    def build(self, words: Sequence[str]) -> Floats:
        """Returns a vector for each word: the mean of its n-grams' rows, as fastText takes it. With
        two matrices of buckets, each gives a unit vector, and the two are joined."""
        ngrams = Ngrams.of(words, self.lengths)
        parts = [ngrams.sums(buckets) for buckets in self.buckets]
        for part in parts:
            if len(parts) > 1:
                part /= np.linalg.norm(part, axis=1, keepdims=True) + _TINY_LENGTH
            else:
                part /= ngrams.sizes.clip(1)[:, None]
        return np.hstack(parts)
