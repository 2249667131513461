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
from lbl._subwords.ngram_table import NgramTable

_ROWS_AT_ONCE = 1 << 13
_LEAST_FIT = 0.1  # of the way from what unrelated vectors would reach to a perfect fit


def _shared_rows(own: Contents, other: Contents) -> Counts:
    """Returns a pair of rows for each word that has a direction in both."""
    find = other.words.find
    pairs = []
    for row, word in enumerate(own.words.all):
        theirs = find(word)
        if theirs is None:  # a word2vec file has an item's spaces escaped
            theirs = find(unquote(word) if "%" in word else escape(word))
        if theirs is not None:
            pairs.append((row, theirs))
    rows = np.array(pairs, np.int64).reshape(-1, 2)
    ours_are_set = np.asarray(own.vectors.any(axis=1))
    theirs_are_set = np.asarray(other.vectors.any(axis=1))
    shared: Counts = rows[ours_are_set[rows[:, 0]] & theirs_are_set[rows[:, 1]]]
    return shared


def _mean_products(own: Floats, other: Floats, ours: Counts, theirs: Counts) -> Doubles:
    products = np.zeros((own.shape[1], own.shape[1]))
    for some in slices(len(ours), _ROWS_AT_ONCE):
        products += normalized(widened(own[ours[some]])).T @ normalized(
            widened(other[theirs[some]])
        )
    return products / len(ours)


def _rotation(own: Contents, other: Contents) -> Floats:
    """The one that brings the shared words' directions closest together."""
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
    shuffled = np.random.default_rng(0).permutation(theirs)
    by_chance = np.linalg.norm(_mean_products(own.vectors, other.vectors, ours, shuffled), "nuc")
    if len(ours) < dim:
        warn(f"{len(ours)} shared words leave most of the {dim} directions to chance")
    elif values.sum() - by_chance < _LEAST_FIT * (1 - by_chance):
        warn(
            f"the shared words fit hardly better than chance, with a mean cosine of "
            f"{values.sum():.2f} against {by_chance:.2f}, so the rotation means little"
        )
    return widened(left @ right)


def aligned(own: Contents, other: Contents) -> Contents:
    """Subwords and the features of documents turn with the words."""
    rotation = _rotation(own, other)
    vectors, ngram_table = widened(own.vectors) @ rotation, None
    if own.ngram_table and len(own.ngram_table.buckets) == 1:
        ngram_table = NgramTable(
            *own.ngram_table[:2], [widened(own.ngram_table.buckets[0]) @ rotation]
        )

    def embedder() -> Embedder:
        if (old := own.embedder()).vectors is not own.vectors:  # they are of another kind
            return old
        squares = (None if m is None else rotation.T @ m @ rotation for m in old.topics[1:])
        return Embedder(
            vectors, old.shares, Topics(widened(old.topics.rows) @ rotation, *squares), ngram_table
        )

    return dataclasses.replace(
        own, vectors=vectors, ngram_table=ngram_table, embedder=functools.cache(embedder)
    )
