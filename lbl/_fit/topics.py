"""Learns what each word tells about the documents that it is in.

1. Each document gets the weighted sum of its unit word vectors, at unit length. These are centred
   and whitened. A long document counts as several, and of a large corpus a sample is enough.
2. A word's *topic row* is the mean of that over the documents that it is in. This is one step of
   the power iteration for the documents' principal components, started from the word vectors.
3. A linear regression predicts rows from word vectors. The rarer a word is, the more of its row it
   takes from that.

Both whitenings, this one and `embed`'s, are symmetric. That keeps the features near the space of
d-cbow's documents.
"""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator

import numpy as np

from lbl._base.arrays import Doubles, Floats
from lbl._base.threads import each_on_threads, map_on_threads, slices
from lbl._corpus.stream import TokenStream
from lbl._fit.run import Run
from lbl._fit.text_shard import TextShard
from lbl._fit.topic_tuning import TUNING
from lbl._serving._bags import Bags, terms
from lbl._serving.embedding import shares_of
from lbl._serving.neighbours import lengths, normalized
from lbl._serving.topics import MOST_WORDS, WIDEST, Topics, whitening_of
from lbl._trained.trained_model import TrainedModel

logger = logging.getLogger("lbl")
_ROWS_IN_TASK = 512
_DOCUMENTS_AT_ONCE = 1024
_CONTENDED = 1024  # frequent words, whose sums each piece of the text keeps to itself at first
_LEAST_VARIANCE = 1e-4  # of unit vectors that are not all alike
_LEAST_MEDIAN_SHARE = 1e-6  # of that variance, in the median direction


class _Moments:
    """The sums of the products of documents' vectors, each with a 1 after it."""

    def __init__(self, dim: int) -> None:
        self.sums = np.zeros((dim + 1, dim + 1))

    def add(self, vectors: Floats) -> None:
        padded = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
        self.sums += padded.T @ padded

    @property
    def n_documents(self) -> float:
        return float(self.sums[-1, -1])

    @property
    def are_enough(self) -> bool:
        return self.n_documents >= TUNING.least_documents * (len(self.sums) - 1)

    def mean(self) -> Doubles:
        return self.sums[-1, :-1] / max(self.n_documents, 1)

    def mean_products(self) -> Doubles:
        return self.sums[:-1, :-1] / max(self.n_documents, 1)


def _sampled_pieces(
    tokens: TokenStream, new_bags: Callable[[], Bags], dim: int, most: int
) -> Iterator[tuple[_Moments, Bags]]:
    """Makes the vectors of the documents in up to `most` evenly spread pieces of the text. Yields
    for each piece their moments, and the `Bags` that made them."""

    def read(start: int) -> tuple[_Moments, Bags]:
        bags = new_bags()
        bags.cut_after(TUNING.longest_document)
        moments = _Moments(dim)
        vectors = np.empty((_DOCUMENTS_AT_ONCE, dim), np.float32)
        ids = tokens.read(start, start + TUNING.piece)
        while len(ids):
            n_taken, n_written = bags.feed(ids, vectors)
            moments.add(vectors[:n_written])
            ids = ids[n_taken:]
        return moments, bags

    starts = np.arange(0, len(tokens), TUNING.piece)
    if len(starts) > most:
        starts = starts[np.linspace(0, len(starts) - 1, most).round().astype(int)]
    return each_on_threads(read, starts.tolist(), tokens.threads)


def _has_spread(covariance: Doubles) -> bool:
    """A few texts over and over span only a few directions, and would flatten all others."""
    variances = np.linalg.eigvalsh(covariance)
    total = variances.sum()
    return bool(total > _LEAST_VARIANCE and np.median(variances) > _LEAST_MEDIAN_SHARE * total)


def _mean_documents(model: TrainedModel, text: TextShard) -> tuple[Floats, Floats]:
    """Returns for each frequent word the mean of the whitened documents that it is in, and how far
    that is to be trusted, from 0 to 1. Both are zeros if the documents are too few or all alike."""
    dim = model.settings.dim
    vectors = model.vectors()
    weights = terms(shares_of(model.corpus.vocabulary.counts), lengths(vectors))
    rows = np.zeros((min(len(vectors), MOST_WORDS), dim), np.float32)
    uses = np.zeros(len(rows), np.float32)

    def summing_bags() -> Bags:
        bags = Bags((vectors, weights), (vectors[:0], weights[:0]), None)
        bags.add_to(rows, uses, _CONTENDED)
        return bags

    moments = _Moments(dim)
    for piece, bags in _sampled_pieces(text.tokens, summing_bags, dim, TUNING.most_pieces):
        moments.sums += piece.sums
        bags.hand_over()
    text.team.add_up(moments.sums)
    mean = moments.mean()
    covariance = moments.mean_products() - np.outer(mean, mean)
    if not (moments.are_enough and _has_spread(covariance)):
        return np.zeros_like(rows), np.zeros_like(uses)
    text.team.add_up(rows)
    text.team.add_up(uses)
    whitening = whitening_of(covariance)

    def whiten(some: slice) -> None:
        means = rows[some] / np.where(uses[some], uses[some], 1)[:, None]
        rows[some] = (means - mean.astype(np.float32)) @ whitening

    map_on_threads(whiten, slices(len(rows), _ROWS_IN_TASK), text.tokens.threads)
    return rows, uses / (uses + TUNING.prior)


def _with_regression(vectors: Floats, rows: Floats, trust: Floats, threads: int) -> Topics:
    """Fits a linear map from the words' unit `vectors` to their `rows`. As far as a row is not
    trusted, it is replaced by what the map gives. The result has no whitening yet."""
    tasks = slices(len(rows), _ROWS_IN_TASK)

    def products(some: slice) -> Doubles:
        units = normalized(vectors[some])
        trusted = units * trust[some, None]
        return np.array([trusted.T @ units, trusted.T @ rows[some]], np.float64)

    with_units, with_rows = functools.reduce(np.add, each_on_threads(products, tasks, threads))
    solution = np.linalg.solve(with_units + np.eye(len(with_units)), with_rows)
    from_vectors = np.ascontiguousarray(solution, np.float32)

    def mix(some: slice) -> None:
        predicted = normalized(vectors[some]) @ from_vectors
        rows[some] += (1 - trust[some, None]) * (predicted - rows[some])

    map_on_threads(mix, tasks, threads)
    return Topics(rows, from_vectors, None)


def _feature_moments(model: TrainedModel, topics: Topics, text: TextShard) -> Doubles:
    """Returns the mean products of the documents' features under `topics` that lack a whitening."""
    dim = model.settings.dim
    embedder = dataclasses.replace(model, topics=topics).embedder()
    new_bags = functools.partial(embedder.bags, embedder.table_of_all_words(text.tokens.threads))
    for n_pieces in (TUNING.pieces_to_whiten, TUNING.most_pieces):
        moments = _Moments(dim)
        for piece, _ in _sampled_pieces(text.tokens, new_bags, dim, n_pieces):
            moments.sums += piece.sums
        text.team.add_up(moments.sums)
        if moments.are_enough:
            break
    return moments.mean_products()


def _fresh_topics(model: TrainedModel, text: TextShard) -> Topics | None:
    """Returns None if the text cannot tell them."""
    dim = model.settings.dim
    tally = model.corpus.tally
    most_documents = tally.documents + tally.words_kept / TUNING.longest_document
    if most_documents < TUNING.least_documents * dim or dim > WIDEST:
        return None
    rows, trust = _mean_documents(model, text)
    if not trust.any():
        return None
    topics = _with_regression(model.vectors(), rows, trust, text.tokens.threads)
    return topics._replace(whitening=whitening_of(_feature_moments(model, topics, text)))


def _continued_topics(model: TrainedModel, old: Topics, text: TextShard) -> Topics:
    """Old and new count by their shares of the text."""
    new_share = model.corpus.tally.words_kept / model.corpus.vocabulary.counts.sum()
    has_old_row = old.rows.any(axis=1)
    rows, trust = _mean_documents(model, text)
    shares = np.where(has_old_row, np.minimum(trust, new_share), 1).astype(np.float32)[:, None]
    rows[:] = shares * rows + (1 - shares) * old.rows
    trust[has_old_row] = 1
    topics = _with_regression(model.vectors(), rows, trust, text.tokens.threads)

    # A whitening is the inverse root of the moments that it was made from.
    assert old.whitening is not None
    old_moments = np.linalg.matrix_power(np.linalg.inv(old.whitening.astype(np.float64)), 2)
    moments = (1 - new_share) * old_moments / old_moments.trace()
    moments += new_share * _feature_moments(model, topics, text)
    return topics._replace(whitening=whitening_of(moments, floor=0))


def learn_topics(run: Run, text: TextShard) -> None:
    """Sets `run.topics`, in two passes over a sample of the text."""
    model = run.draft()
    if not run.topics:
        run.topics = _fresh_topics(model, text)
    elif run.inheritance.frozen is None:
        run.topics = _continued_topics(model, run.topics, text)
    else:  # the features of frozen words stay as they are
        run.topics = run.topics.filled(model.vectors())
    if not run.topics:
        logger.info(
            f"embed will give a weighted mean of word vectors; to do better it needs "
            f"{TUNING.least_documents * run.settings.dim:,} distinct documents, and a dim of up to "
            f"{WIDEST:,}"
        )
