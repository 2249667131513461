"""What each word tells about the documents that it is in. docs/design.md has the method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._model._bags import project
from lbl._model.neighbours import lengths, normalized

MOST_WORDS = 60_000  # that have a row of their own; the model file's format depends on it
WIDEST = 1024  # beyond this dim, a matrix of dim by dim costs more than it gives
_HALF_WEIGHT = 5e-3  # the share of the text at which a word's weight is halved
_POWERS, _HALF_POWER = (1.1, 0.3), 5e-5  # of a rare and a frequent word's count; where it is midway
_EVENING = 0.6  # a row is divided by its length to this power
_USUAL_LENGTH = 200  # of a document, in words

Table = tuple[Floats, Floats]  # rows, and for each its weight and the power of its count


class Topics(NamedTuple):
    rows: Floats  # of the most frequent words
    from_vectors: Floats | None  # makes any other word's row from its unit vector
    whitening: Floats | None

    @classmethod
    def without_text(cls, vectors: Floats, shares: Doubles) -> Topics:
        """The rows are the unit word vectors, and documents are taken to be words at random."""
        rows, share = normalized(vectors[:MOST_WORDS]), shares[:MOST_WORDS, None].astype(np.float32)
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

    def head(self, shares: Doubles) -> Table:
        return self.rows, terms(shares[: len(self.rows)], lengths(self.rows), _EVENING)

    def tail(self, vectors: Floats, shares: Doubles) -> Table:
        """For words without a row. The bits of each do not depend on the others."""
        rows, sizes = project(np.ascontiguousarray(vectors), self.from_vectors)
        return rows, terms(shares, sizes, _EVENING)


def terms(shares: Doubles, sizes: Floats, evening: float = 1) -> Floats:
    """A rare word that comes again is the document's subject. A frequent one is only habit."""
    weights = _HALF_WEIGHT / (_HALF_WEIGHT + shares)
    weights /= np.where(sizes, sizes.astype(np.float64), 1) ** evening
    powers = _POWERS[1] + (_POWERS[0] - _POWERS[1]) * _HALF_POWER / (_HALF_POWER + shares)
    return np.stack([weights, powers], axis=1).astype(np.float32)


def whitening_of(moments: Doubles, floor: float = 1e-3) -> Floats:
    """The symmetric one, which turns vectors the least. `floor` is added to each variance, as a
    share of their mean, so that a direction of mere noise is not blown up."""
    variances, axes = np.linalg.eigh(moments.astype(np.float64))
    scales = (variances.clip(0) + floor * variances.mean() + 1e-30) ** -0.5
    return np.ascontiguousarray((axes * scales) @ axes.T, np.float32)
