"""What each word tells about the documents that it is in. docs/design.md has the method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._serving._bags import project, terms
from lbl._serving.neighbours import normalized

MOST_WORDS = 60_000  # that have a row of their own; the model file's format depends on it
WIDEST = 1024  # beyond this dim, a matrix of dim by dim costs more than it gives
_USUAL_LENGTH = 200  # of a document, in words

Table = tuple[Floats, Floats]  # rows, and for each its weight and the power of its count


class Topics(NamedTuple):
    rows: Floats  # of the most frequent words
    from_vectors: Floats | None  # makes any other word's row from its unit vector
    whitening: Floats | None

    @classmethod
    def without_text(cls, vectors: Floats, shares: Floats) -> Topics:
        """The rows are the unit word vectors, and documents are taken to be words at random."""
        rows, share = normalized(vectors[:MOST_WORDS]), shares[:MOST_WORDS, None]
        if rows.shape[1] > WIDEST:
            return cls(rows, None, None)
        weighted = rows * terms(shares[: len(rows)], np.ones(len(rows), np.float32))[:, :1]
        mean = (weighted * share).sum(axis=0)
        moments = np.outer(mean, mean) + (weighted * share).T @ weighted / _USUAL_LENGTH
        return cls(rows, None, whitening_of(moments, floor=0.1))

    def filled(self, vectors: Floats) -> Topics:
        """While a model is continued, its new words' rows are zeros. These take them from their
        vectors."""
        if not len(missing := np.flatnonzero(~self.rows.any(axis=1))):
            return self
        (rows := self.rows.copy())[missing] = project(vectors[missing], self.from_vectors)[0]
        return self._replace(rows=rows)


def whitening_of(moments: Doubles, floor: float = 1e-3) -> Floats:
    """The symmetric one, which turns vectors the least. `floor` is added to each variance, as a
    share of their mean, so that a direction of mere noise is not blown up."""
    variances, axes = np.linalg.eigh(moments.astype(np.float64))
    scales = (variances.clip(0) + floor * variances.mean() + 1e-30) ** -0.5
    return np.ascontiguousarray((axes * scales) @ axes.T, np.float32)
