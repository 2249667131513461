"""A run's last steps, which make it ready for documents."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats
from lbl._base.threads import each_on_threads, map_on_threads, slices
from lbl._corpus.stream import TokenStream
from lbl._engine._kernels import VECTOR_SUM
from lbl._fit.ending import Ending
from lbl._model.inference import Inferrer
from lbl._model.state import State
from lbl._vectors._bags import Bags, terms
from lbl._vectors.embedding import shares_of
from lbl._vectors.neighbours import lengths, normalized
from lbl._vectors.topics import MOST_WORDS, WIDEST, Topics, whitening_of

logger = logging.getLogger("lbl")
AddUp = Callable[[Any], Any]  # over all who share the corpus; in place
_PIECE, _LONGEST = 1 << 17, 2000  # ids that are read at once; words that count as one document
_MOST_PIECES, _PIECES_TO_WHITEN = 256, 64
_ROWS = 512  # in a task
_LEAST_DOCUMENTS = 10  # for each component
_PRIOR = 30  # occurrences that a word's vector is worth, in telling its topic
_PASSES, _FEATURES = 2, 0.3  # of inference; and the features' share of a vector's length
_CONTENDED = 1024  # words whose sums each piece of the text keeps to itself at first


def _moments(
    tokens: TokenStream, bags: Callable[[], Bags], dim: int, pieces: int, threads: int
) -> Iterator[tuple[Doubles, Bags]]:
    """Of the documents in each of so many pieces of the text, each with a 1 after its vector."""
    places = np.arange(0, len(tokens), _PIECE)

    def add(start: int) -> tuple[Doubles, Bags]:
        own, ids, total = bags(), tokens.read(start, start + _PIECE), np.zeros((dim + 1, dim + 1))
        own.cut_after(_LONGEST)
        while len(ids):
            taken, count = own.feed(ids, vectors := np.empty((1024, dim), np.float32))
            ids, padded = ids[taken:], np.pad(vectors[:count], ((0, 0), (0, 1)), constant_values=1)
            total += padded.T @ padded
        return total, own

    chosen = np.unique(np.linspace(0, len(places) - 1, pieces).round().astype(int))
    return each_on_threads(add, places[chosen].tolist() if len(places) else [], threads)


def _mean_documents(
    state: State, tokens: TokenStream, threads: int, add_up: AddUp
) -> tuple[Floats, Floats]:
    """For each frequent word, the mean of the whitened documents that it is in, and how much of
    the word that rests on. Both are zeros if the documents are too few, or all alike."""
    vectors, counts, dim = state.default_vectors(), state.vocabulary.counts, state.settings.dim
    words = vectors, terms(shares_of(counts), lengths(vectors))
    rows, seen = (
        np.zeros((min(len(counts), MOST_WORDS), *more), np.float32) for more in ([dim], [])
    )

    def summing() -> Bags:
        (bags := Bags(words, (vectors[:0], words[1][:0]), None)).add_to(rows, seen, _CONTENDED)
        return bags

    moments = np.zeros((dim + 1, dim + 1))
    for some, bags in _moments(tokens, summing, dim, _MOST_PIECES, threads):
        moments += some
        bags.hand_over()
    add_up(moments)
    mean = moments[-1, :-1] / (documents := max(moments[-1, -1], 1))
    covariance = moments[:-1, :-1] / documents - np.outer(mean, mean)
    if documents < _LEAST_DOCUMENTS * dim or not _has_spread(covariance):
        return np.zeros_like(rows), np.zeros_like(seen)
    add_up(rows), add_up(seen)
    whitening = whitening_of(covariance)

    def whiten(some: slice) -> None:
        means = rows[some] / np.where(seen[some], seen[some], 1)[:, None]
        rows[some] = (means - mean.astype(np.float32)) @ whitening

    map_on_threads(whiten, slices(len(rows), _ROWS), threads)
    return rows, seen


def _has_spread(covariance: Doubles) -> bool:
    """A few texts over and over span only a few directions, and would flatten all others."""
    variances = np.linalg.eigvalsh(covariance)
    return bool(variances.sum() > 1e-4 and np.median(variances) > 1e-6 * variances.sum())


def _filled(state: State, rows: Floats, trust: Floats, threads: int) -> Topics:
    """As far as a row is not trusted, it is made from the word's unit vector, by a regression."""
    vectors, blocks = state.default_vectors(), slices(len(rows), _ROWS)

    def products(some: slice) -> Doubles:
        trusted = (units := normalized(vectors[some])) * trust[some, None]
        return np.array([trusted.T @ units, trusted.T @ rows[some]], np.float64)

    left, right = functools.reduce(np.add, each_on_threads(products, blocks, threads))
    from_vectors = np.ascontiguousarray(
        np.linalg.solve(left + np.eye(len(left)), right), np.float32
    )

    def fill(some: slice) -> None:
        made = normalized(vectors[some]) @ from_vectors
        rows[some] += (1 - trust[some, None]) * (made - rows[some])

    map_on_threads(fill, blocks, threads)
    return Topics(rows, from_vectors, None)


def _second_moments(
    state: State, topics: Topics, tokens: TokenStream, threads: int, add_up: AddUp
) -> Doubles:
    """Of the documents' features, before whitening."""
    embedder = dataclasses.replace(state, topics=topics._replace(whitening=None)).embedder()
    table, dim = embedder.table(np.arange(len(state.vocabulary)), threads), state.settings.dim
    bags = functools.partial(embedder.bags, table)
    for pieces in (_PIECES_TO_WHITEN, _MOST_PIECES):
        moments = np.zeros((dim + 1, dim + 1))
        for some, _ in _moments(tokens, bags, dim, pieces, threads):
            moments += some
        if add_up(moments)[-1, -1] >= _LEAST_DOCUMENTS * dim:
            break
    return moments[:-1, :-1] / max(float(moments[-1, -1]), 1)


def _merged(state: State, old: Topics, tokens: TokenStream, threads: int, add_up: AddUp) -> Topics:
    """A continued model's. Old and new count by their shares of the text."""
    assert old.whitening is not None
    share, is_old = state.tally.words_kept / state.vocabulary.counts.sum(), old.rows.any(axis=1)
    if state.frozen is not None:  # so that features of the old words stay
        return old.filled(state.default_vectors())
    rows, seen = _mean_documents(state, tokens, threads, add_up)
    trust = seen / (seen + _PRIOR)
    new = np.where(is_old, np.minimum(trust, share), 1).astype(np.float32)[:, None]
    rows[:], trust[is_old] = new * rows + (1 - new) * old.rows, 1
    topics = _filled(state, rows, trust, threads)
    before = np.linalg.matrix_power(np.linalg.inv(old.whitening.astype(np.float64)), 2)
    moments = (1 - share) * before / before.trace()
    moments += share * _second_moments(state, topics, tokens, threads, add_up)
    return topics._replace(whitening=whitening_of(moments, floor=0))


def learn_topics(state: State, ending: Ending) -> State:
    if ending.words_only:
        return state
    topics = _topics(state, ending.tokens, ending.tokens.threads, ending.add_up)
    return dataclasses.replace(state, topics=topics)


def _topics(state: State, tokens: TokenStream, threads: int, add_up: AddUp) -> Topics | None:
    """None if the text cannot tell them."""
    if state.topics:
        return _merged(state, state.topics, tokens, threads, add_up)
    dim, most = state.settings.dim, state.tally.documents + state.tally.words_kept / _LONGEST
    if most >= _LEAST_DOCUMENTS * dim and dim <= WIDEST:
        rows, seen = _mean_documents(state, tokens, threads, add_up)
        if seen.any():
            topics = _filled(state, rows, seen / (seen + _PRIOR), threads)
            moments = _second_moments(state, topics, tokens, threads, add_up)
            return topics._replace(whitening=whitening_of(moments))
    logger.info(
        f"embed will give a weighted mean of word vectors; to do better it needs "
        f"{_LEAST_DOCUMENTS * dim:,} distinct documents, and a dim of up to {WIDEST:,}"
    )
    return None


def carried_topics(old: State, places: Counts, n_words: int) -> Topics | None:
    """For a vocabulary in which the old words have these places. A word without a row has zeros."""
    if not old.topics:
        return None
    rows = np.zeros((min(n_words, MOST_WORDS), old.settings.dim), np.float32)
    stays = np.flatnonzero(places[: len(old.topics.rows)] < len(rows))
    rows[places[stays]] = old.topics.rows[stays]
    return old.topics._replace(rows=rows)


def refit_documents(state: State, ending: Ending) -> State:
    """A document's vector adds up steps towards word vectors that have moved since, and the first
    steps, when words meant little, were the longest. So it is inferred again. Its features then
    make up for the noise of so few passes."""
    if ending.words_only or not state.settings.kind.has_documents:
        return state
    tokens, documents, dim = ending.tokens, ending.documents, state.settings.dim
    documents[:, :dim], documents[:, VECTOR_SUM] = 0, state.recipe.document_sum_start
    own, starts = dataclasses.replace(state.parameters, documents=documents), tokens.document_starts
    passes, threads = min(state.settings.epochs, _PASSES), tokens.threads
    Inferrer(state).fit(own, tokens, starts, passes, threads, ending.progress)
    embedder, step = state.embedder(), 1 << 15
    table = embedder.table(np.arange(len(state.vocabulary)), threads)
    for at in range(0, len(documents), step):
        vectors = documents[at : at + step, :dim]
        features = embedder.of_stream(tokens, [table], starts[at : at + step + 1])
        vectors += _FEATURES * lengths(vectors)[:, None] * features
    return state
