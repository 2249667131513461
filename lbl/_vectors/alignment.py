"""Rotates one set of vectors into another's space."""

from __future__ import annotations

import dataclasses
import functools
from urllib.parse import unquote

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, UsageError, warn
from lbl._base.labels import escape
from lbl._base.threads import slices
from lbl._subwords.speller import Speller
from lbl._vectors.contents import Contents
from lbl._vectors.embedding import Embedder
from lbl._vectors.neighbours import normalized, widened
from lbl._vectors.topics import Topics


def _rotation(own: Contents, other: Contents) -> Floats:
    """The one that brings the shared words' directions closest together."""
    if (dim := own.vectors.shape[1]) != other.vectors.shape[1]:
        raise UsageError(
            f"vectors of {dim} numbers cannot be rotated into {other.vectors.shape[1]}"
        )
    find = other.words.find  # a word2vec file has an item's spaces escaped
    theirs = enumerate(
        row if (row := find(w)) is not None else find(unquote(w) if "%" in w else escape(w))
        for w in own.words.all
    )
    if not len(pairs := np.array([pair for pair in theirs if pair[1] is not None])):
        raise DataError("the two sets of vectors have no word in common")
    if len(pairs) < dim:
        warn(f"{len(pairs)} shared words leave most of the {dim} directions to chance")
    products = np.zeros((dim, dim))
    for some in slices(len(pairs), 1 << 13):
        ours, others = own.vectors[pairs[some, 0]], other.vectors[pairs[some, 1]]
        products += normalized(widened(ours)).T @ normalized(widened(others))
    left, _, right = np.linalg.svd(products)
    return widened(left @ right)


def aligned(own: Contents, other: Contents) -> Contents:
    """Subwords and the features of documents turn with the words."""
    rotation = _rotation(own, other)
    vectors, speller = widened(own.vectors) @ rotation, None
    if own.speller and len(own.speller.buckets) == 1:
        speller = Speller(*own.speller[:2], [widened(own.speller.buckets[0]) @ rotation])

    def embedder() -> Embedder:
        if (old := own.embedder()).vectors is not own.vectors:  # they are of another kind
            return old
        squares = (None if m is None else rotation.T @ m @ rotation for m in old.topics[1:])
        return Embedder(
            vectors, old.shares, Topics(widened(old.topics.rows) @ rotation, *squares), speller
        )

    return dataclasses.replace(
        own, vectors=vectors, speller=speller, embedder=functools.cache(embedder)
    )
