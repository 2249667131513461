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


@dataclass(frozen=True, eq=False)
class Subwords:
    words: Sequence[str]
    lengths: tuple[int, int]  # of the n-grams
    fitted: Mapping[str, Fitted]  # by kind of vectors; a tied model has only "context"

    def grown(self, words: Sequence[str]) -> Subwords:
        """For a vocabulary that begins with this one. The new words' rows are zeros."""
        more = (0, len(words) - len(self.words)), (0, 0)
        fitted = {
            kind: old._replace(words=np.pad(old.words, more)) for kind, old in self.fitted.items()
        }
        return Subwords(words, self.lengths, fitted)

    def of(self, kind: str) -> Fitted:
        return self.fitted.get(kind) or self.fitted["context"]

    @functools.cached_property
    def _known(self) -> Ids:
        return np.unique(shortest_ngrams(self.words, self.lengths).hashes)

    def ngram_table(self, kind: str) -> NgramTable:
        kinds = ("context", "target") if kind == "both" else (kind,)
        return NgramTable(
            self.lengths, lambda: self._known, [self.of(own).buckets for own in kinds]
        )


def refuse_too_large(n_words: int, dim: int, matrices: int) -> None:
    """Call this before training, so that none is lost."""
    n_buckets = bucket_count(n_words, 30 * n_words)
    if (size := 4 * dim * matrices * (n_words + n_buckets)) > (free := free_memory()):
        raise OutOfMemoryError(
            f"subwords need {size_text(size)} besides the model, and only {size_text(free)} of "
            "memory is free; lower dim, raise min_count or set max_vocab"
        )
