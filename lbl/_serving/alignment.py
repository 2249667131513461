"""Rotates one set of vectors into another's space."""

from __future__ import annotations

import dataclasses
import functools
from urllib.parse import unquote

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._base.errors import DataError, UsageError, warn
from lbl._base.labels import escape
from lbl._base.threads import slices
from lbl._serving.contents import Contents
from lbl._serving.embedding import Embedder
from lbl._serving.neighbours import normalized, widened
from lbl._serving.topics import Topics

_ROWS_AT_ONCE = 1 << 13
_LEAST_FIT = 0.1  # of the way from what unrelated vectors would reach to a perfect fit


def _shared_rows(own: Contents, other: Contents) -> Counts:
    """Returns a pair of rows for each word that has a direction in both sets of vectors."""
    find = other.words.find
    pairs = []
    for row, word in enumerate(own.words.all):
        their_row = find(word)
        if their_row is None:  # a word2vec file has an item's spaces escaped
            their_row = find(unquote(word) if "%" in word else escape(word))
        if their_row is not None:
            pairs.append((row, their_row))
    rows = np.array(pairs, np.int64).reshape(-1, 2)
    ours_are_set = np.asarray(own.vectors.any(axis=1))
    theirs_are_set = np.asarray(other.vectors.any(axis=1))
    shared: Counts = rows[ours_are_set[rows[:, 0]] & theirs_are_set[rows[:, 1]]]
    return shared


def _mean_products(own: Floats, other: Floats, ours: Counts, theirs: Counts) -> Doubles:
    """Returns the mean outer product of the unit vectors in the rows `ours` and `theirs`."""
    products = np.zeros((own.shape[1], own.shape[1]))
    for some in slices(len(ours), _ROWS_AT_ONCE):
        our_units = normalized(widened(own[ours[some]]))
        their_units = normalized(widened(other[theirs[some]]))
        products += our_units.T @ their_units
    return products / len(ours)


def _rotation(own: Contents, other: Contents) -> Floats:
    """Returns the rotation that brings the shared words' directions closest together, by
    orthogonal Procrustes. It warns if that rotation means little."""
    dim = own.vectors.shape[1]
    if dim != other.vectors.shape[1]:
        raise UsageError(
            f"vectors of {dim} numbers cannot be rotated into {other.vectors.shape[1]}"
        )
    ours, theirs = _shared_rows(own, other).T
    if not len(ours):
        raise DataError("the two sets of vectors have no word in common")
    left, values, right = np.linalg.svd(_mean_products(own.vectors, other.vectors, ours, theirs))
    # The singular values add up to the mean cosine of the pairs after the rotation.
    mean_cosine = values.sum()
    shuffled = np.random.default_rng(0).permutation(theirs)
    by_chance = np.linalg.norm(_mean_products(own.vectors, other.vectors, ours, shuffled), "nuc")
    if len(ours) < dim:
        warn(f"{len(ours)} shared words leave most of the {dim} directions to chance")
    elif mean_cosine - by_chance < _LEAST_FIT * (1 - by_chance):
        warn(
            f"the shared words fit hardly better than chance, with a mean cosine of "
            f"{mean_cosine:.2f} against {by_chance:.2f}, so the rotation means little"
        )
    return widened(left @ right)


def _rotated_topics(topics: Topics, rotation: Floats) -> Topics:
    def rotated_map(matrix: Floats | None) -> Floats | None:
        return None if matrix is None else rotation.T @ matrix @ rotation

    rows = widened(topics.rows) @ rotation
    return Topics(rows, rotated_map(topics.from_vectors), rotated_map(topics.whitening))


def aligned(own: Contents, other: Contents) -> Contents:
    """Returns `own`, rotated into the space of `other`. Subwords and the features of documents turn
    with the words."""
    rotation = _rotation(own, other)
    vectors = widened(own.vectors) @ rotation
    ngram_table = None
    if own.ngram_table and len(own.ngram_table.buckets) == 1:
        buckets = widened(own.ngram_table.buckets[0]) @ rotation
        ngram_table = own.ngram_table._replace(buckets=[buckets])

    def embedder() -> Embedder:
        old = own.embedder()
        if old.vectors is not own.vectors:  # `embed` uses another kind of vectors
            return old
        return Embedder(vectors, old.shares, _rotated_topics(old.topics, rotation), ngram_table)

    return dataclasses.replace(
        own, vectors=vectors, ngram_table=ngram_table, embedder=functools.cache(embedder)
    )
