"""What a model with subwords has besides its trained parameters."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._subwords.fit import Fitted, bucket_count
from lbl._subwords.ngram_table import NgramTable, shortest_ngrams

_NGRAMS_PER_WORD = 30  # a guess, for the memory that they will need


@dataclass(frozen=True, eq=False)
class Subwords:
    """A vocabulary, with the vectors and the buckets that subwords have fitted for it."""

    words: Sequence[str]
    lengths: tuple[int, int]  # of the n-grams
    fitted: Mapping[str, Fitted]  # by kind of vectors; a tied model has only "context"

    def grown(self, words: Sequence[str]) -> Subwords:
        """Returns these subwords for a vocabulary that begins with the present one. The new words'
        rows are zeros."""
        n_new = len(words) - len(self.words)
        fitted = {}
        for kind, old in self.fitted.items():
            fitted[kind] = old._replace(words=np.pad(old.words, ((0, n_new), (0, 0))))
        return Subwords(words, self.lengths, fitted)

    def of(self, kind: str) -> Fitted:
        """Returns the fit of the "context" or the "target" vectors. A tied model's are the same."""
        return self.fitted.get(kind) or self.fitted["context"]

    @functools.cached_property
    def _known(self) -> Ids:
        return np.unique(shortest_ngrams(self.words, self.lengths).hashes)

    def ngram_table(self, kind: str) -> NgramTable:
        """Returns the table that builds unknown words' "context", "target" or "both" vectors."""
        kinds = ("context", "target") if kind == "both" else (kind,)
        buckets = [self.of(each).buckets for each in kinds]
        return NgramTable(self.lengths, lambda: self._known, buckets)


def refuse_too_large(n_words: int, dim: int, matrices: int) -> None:
    """Raises `OutOfMemoryError` if subwords for so many matrices of words would not fit. Call this
    before training, so that no training is lost."""
    n_buckets = bucket_count(n_words, _NGRAMS_PER_WORD * n_words)
    size = 4 * dim * matrices * (n_words + n_buckets)
    free = free_memory()
    if size > free:
        raise OutOfMemoryError(
            f"subwords need {size_text(size)} besides the model, and only {size_text(free)} of "
            "memory is free; lower dim, raise min_count or set max_vocab"
        )
