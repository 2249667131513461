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
_FLOOR = 1e-3  # see `whitening_of`
_FLOOR_WITHOUT_TEXT = 0.1
_TINY_VARIANCE = 1e-30  # keeps a whitening finite

Table = tuple[Floats, Floats]  # rows, and for each its weight and the power of its count


class Topics(NamedTuple):
    """A document's features are a weighted sum of its words' topic rows, times `whitening`."""

    rows: Floats  # of the most frequent words
    from_vectors: Floats | None  # makes any other word's row from its unit vector
    whitening: Floats | None

    @classmethod
    def without_text(cls, vectors: Floats, shares: Floats) -> Topics:
        """Returns topics for vectors whose text is not at hand. The rows are the unit word vectors,
        and a document is taken to be words drawn at random by their `shares`."""
        rows = normalized(vectors[:MOST_WORDS])
        if rows.shape[1] > WIDEST:
            return cls(rows, None, None)
        shares = shares[: len(rows)]
        weights = terms(shares, np.ones(len(rows), np.float32))[:, :1]
        weighted = rows * weights
        expected = weighted * shares[:, None]
        mean = expected.sum(axis=0)
        moments = np.outer(mean, mean) + expected.T @ weighted / _USUAL_LENGTH
        return cls(rows, None, whitening_of(moments, _FLOOR_WITHOUT_TEXT))

    def filled(self, vectors: Floats) -> Topics:
        """Returns these topics with each row of zeros predicted from its word's vector. New words
        have such rows while a model is being continued."""
        missing = np.flatnonzero(~self.rows.any(axis=1))
        if not len(missing):
            return self
        predicted, _ = project(vectors[missing], self.from_vectors)
        rows = self.rows.copy()
        rows[missing] = predicted
        return self._replace(rows=rows)


def whitening_of(moments: Doubles, floor: float = _FLOOR) -> Floats:
    """Returns the symmetric matrix that whitens vectors with these second moments. Of all
    whitenings, that one turns vectors the least. `floor` is added to each variance, as a share of
    their mean, so that a direction of mere noise is not blown up."""
    variances, axes = np.linalg.eigh(moments.astype(np.float64))
    scales = (variances.clip(0) + floor * variances.mean() + _TINY_VARIANCE) ** -0.5
    return np.ascontiguousarray((axes * scales) @ axes.T, np.float32)
