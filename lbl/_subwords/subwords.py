"""What a model with subwords has besides its trained parameters."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats, Ids
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._subwords.fit import Fitted, Spelling, bucket_count
from lbl._subwords.ngrams import Ngrams


@dataclass(frozen=True, eq=False)
class Subwords:
    words: Sequence[str]
    lengths: tuple[int, int]  # of the n-grams
    fitted: Mapping[str, Fitted]  # by kind of vectors; a tied model has only "context"

    @classmethod
    def fit(
        cls,
        words: Sequence[str],
        counts: Counts,
        lengths: tuple[int, int],
        matrices: Mapping[str, Floats],
        threads: int,
        progress: bool | None,
    ) -> Subwords:
        spelling = Spelling(words, counts, lengths)
        fitted = {kind: spelling.fit(rows, threads, progress) for kind, rows in matrices.items()}
        return cls(words, lengths, fitted)

    def of(self, kind: str) -> Fitted:
        return self.fitted.get(kind) or self.fitted["context"]

    def _shortest(self, words: Sequence[str]) -> Ngrams:
        """Every longer n-gram has one of these in it."""
        return Ngrams.of(words, (self.lengths[0], self.lengths[0]))

    @functools.cached_property
    def _known(self) -> Ids:
        return np.unique(self._shortest(self.words).hashes)

    def can_spell(self, words: Sequence[str]) -> Flags:
        """Whether each has an n-gram that a word of the vocabulary has too."""
        (starts, hashes), known = self._shortest(words), self._known
        if not len(known):
            return np.zeros(len(words), bool)
        found = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
        return np.diff(np.append(0, found.cumsum())[starts]) > 0

    def spell(self, words: Sequence[str], kind: str) -> Floats:
        """The mean of each word's n-grams, as fastText takes it."""
        ngrams = Ngrams.of(words, self.lengths)
        vectors = ngrams.sums(self.of(kind).buckets)
        vectors /= ngrams.sizes.clip(1)[:, None]
        return vectors


def refuse_too_large(n_words: int, dim: int, matrices: int) -> None:
    """Call this before training, so that none is lost."""
    n_buckets = bucket_count(n_words, 30 * n_words)
    if (size := 4 * dim * matrices * (n_words + n_buckets)) > (free := free_memory()):
        raise OutOfMemoryError(
            f"subwords need {size_text(size)} besides the model, and only {size_text(free)} of "
            "memory is free; lower dim, raise min_count or set max_vocab"
        )
