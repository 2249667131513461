"""Improves trained vectors by what their spelling says, and learns a row for each n-gram."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._base.threads import map_on_threads, run_threads, slices, task_size
from lbl._subwords import _sweeps, families
from lbl._subwords._sweeps import WIDTH
from lbl._subwords.ngrams import Ngrams
from lbl._tokens.counts import TokenCounts

_REGRESSION_SWEEPS, _FAMILY_SWEEPS = 4, 4
_WORDS_AT_ONCE, _WORDS_IN_TASK = 1 << 15, 1 << 12
_MOST_BUCKETS = 2_000_000  # as fastText's


# Variances are relative to that of the n-grams' part of a vector. One set suits all five models.
_OWN_VARIANCE = 0.2  # of the part that spelling cannot tell
_NOISE, _MOST_NOISE = 50, 3  # a trained vector's error has about the variance _NOISE / count
# How far a word moves to what its n-grams say: from a tenth to all the way, as its length rises
# between these multiples of the mean. Short words are the least like their parts.
_LENGTH_RAMP, _LEAST_TRUST = (0.55, 1.2), 0.1
_FAMILY_PULL = 0.1  # of one link on a frequent word, against 1 for the word's own vector
_FAMILY_NOISE = 10  # a word that is seen so often is pulled twice as hard
_OFFSET_SCALE = 1.2  # noise in the vectors shortens the mean offset between their directions


class Fitted(NamedTuple):
    words: Floats  # the improved vectors
    buckets: Floats  # a word outside the vocabulary is the mean of its n-grams' rows


def bucket_count(n_words: int, n_ngrams: int) -> int:
    """`n_ngrams` counts repeats too. A large vocabulary has about four distinct ones for each
    word, but more buckets than this gave no better vectors."""
    return max(1, min(n_ngrams, 2 * n_words // 3 + 50_000, _MOST_BUCKETS))


def _columns(matrix: Floats, first: int) -> Floats:
    """A contiguous copy of WIDTH columns, with zeros past the last."""
    columns = np.zeros((len(matrix), WIDTH), np.float32)
    columns[:, : matrix.shape[1] - first] = matrix[:, first : first + WIDTH]
    return columns


def _characters(words: TokenCounts) -> Counts:
    """Returns the length of each word."""
    first_bytes = words.lines[words.lines >> 6 != 0b10]
    return np.diff(np.flatnonzero(first_bytes == ord("\n")), prepend=-1) - 1


class SubwordFit:
    """What follows from the vocabulary alone, for any matrix of its words."""

    def __init__(
        self,
        words: TokenCounts,
        lengths: tuple[int, int],
        buckets: int | None = None,
        threads: int = 1,
    ) -> None:
        self._counts = words.counts
        sizes = _characters(words).astype(np.float32)
        self._trust = np.interp(sizes / sizes.mean(), _LENGTH_RAMP, (0, 1)).clip(_LEAST_TRUST)
        self._proposed = families.propose(words, threads)
        # In order of frequency, the sweeps would take three times as long to settle.
        self._order = np.random.default_rng(0).permutation(len(words))
        n_parts = 1 + len(words) // task_size(len(words), _WORDS_IN_TASK)
        shuffled = list(words.take(self._order).split(n_parts))
        parts = map_on_threads(lambda part: Ngrams.of_lines(part, lengths), shuffled, threads)
        self._starts = np.concatenate([[0], *(part.sizes for part in parts)]).cumsum()
        self.n_buckets = buckets or bucket_count(len(words), int(self._starts[-1]))
        self._buckets = np.empty(self._starts[-1], np.uint32)
        firsts = np.cumsum([0, *(len(part.hashes) for part in parts)])

        def put_in_buckets(number: int) -> Floats:
            own = self._buckets[firsts[number] : firsts[number + 1]]
            np.remainder(parts[number].hashes, np.uint32(self.n_buckets), out=own)
            return _sweeps.unit_entries(parts[number].starts, own)

        self._entries = np.concatenate(map_on_threads(put_in_buckets, range(n_parts), threads))

    @POOL.run()
    def fit(
        self, vectors: Floats, axis: Floats | None, threads: int, progress: bool | None
    ) -> Fitted:
        """All vectors are brought to unit length for this, and get their lengths back after.

        Spelling says nothing of a word's frequency. So each word keeps its height along the `axis`
        that stands for that, and unknown words get the mean height."""
        (n_words, dim), counts = vectors.shape, self._counts
        axis = np.zeros(dim, np.float32) if axis is None else axis
        lengths, heights = _lengths_and_parts(vectors, axis, threads)
        scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-20)
        heights *= scales
        links = families.link(self._proposed, vectors, scales, counts, threads)
        noise = 1 / (counts / _NOISE + 1 / _MOST_NOISE)
        variances, pulls, anchors = np.array(
            [
                noise + _OWN_VARIANCE,
                noise * self._trust,
                1 / _FAMILY_PULL / (1 + _FAMILY_NOISE / counts),
            ],
            np.float32,
        )
        # A reader takes the mean of n rows where the fit took their sum over the root of n.
        root_of_n = np.sqrt(max(len(self._buckets), 1) / n_words)
        to_mean = lengths.mean() * root_of_n
        fitted = Fitted(*(np.empty((n, dim), np.float32) for n in (n_words, self.n_buckets)))

        def solve(first: int) -> Iterator[None]:
            """These columns, with a pause after each stretch of a sweep."""
            x, offsets = (
                _columns(vectors, first),
                _OFFSET_SCALE * _columns(links.offsets, first),
            )
            x *= scales[:, None]
            direction = _columns(axis[None], first)
            x -= heights[:, None] * direction
            offsets -= (links.offsets @ axis)[:, None] * (_OFFSET_SCALE * direction)
            alpha, z = np.zeros_like(x), np.zeros((self.n_buckets, WIDTH), np.float32)
            ngrams = self._order, self._starts, self._buckets, self._entries, variances
            for stretch in _stretches(n_words) * _REGRESSION_SWEEPS:
                _sweeps.regress(x, alpha, z, *ngrams, *stretch)
                yield
            x -= np.multiply(alpha, pulls[:, None], out=alpha)
            v = np.positive(x, out=alpha)
            for stretch in _stretches(n_words) * _FAMILY_SWEEPS:
                _sweeps.relax(x, v, *links[:4], offsets, anchors, *stretch)
                yield
            z += heights.mean() / root_of_n * direction
            width = min(WIDTH, dim - first)
            np.multiply(v[:, :width], lengths[:, None], out=fitted.words[:, first : first + width])
            np.multiply(z[:, :width], to_mean, out=fitted.buckets[:, first : first + width])

        with Progress(progress, "fitting subwords", n_words) as bar:
            _share_out(solve, range(0, dim, WIDTH), threads, lambda s: bar.update(int(s * n_words)))
            bar.update(n_words, epoch_ended=True)
        if axis.any():
            _put_heights_back(fitted.words, axis, heights, lengths, threads)
        return fitted


def _lengths_and_parts(vectors: Floats, axis: Floats, threads: int) -> Floats:
    """Returns two rows: each vector's length, and its part along the axis."""

    def measure(some: slice) -> Floats:
        rows = vectors[some]
        return np.stack([np.sqrt(np.einsum("ij,ij->i", rows, rows)), np.einsum("ij,j", rows, axis)])

    return np.hstack(map_on_threads(measure, slices(len(vectors), _WORDS_IN_TASK), threads))


def _put_heights_back(
    words: Floats, axis: Floats, heights: Floats, lengths: Floats, threads: int
) -> None:
    """Gives each of the fitted `words` the angle to the axis that it had. `heights` are the cosines
    of those angles, and `lengths` those of the vectors before the fit."""

    def raise_words(some: slice) -> None:
        before = lengths[some] * np.sqrt(np.maximum(1 - heights[some] ** 2, 0))
        after = np.sqrt(np.einsum("ij,ij->i", words[some], words[some]))
        shrinkage = np.divide(after, before, out=np.ones_like(after), where=before > after)
        words[some] += np.outer(heights[some] * lengths[some] * shrinkage, axis)

    map_on_threads(raise_words, slices(len(words), _WORDS_IN_TASK), threads)


def _stretches(n_words: int) -> list[tuple[int, int]]:
    return [(at, min(at + _WORDS_AT_ONCE, n_words)) for at in range(0, n_words, _WORDS_AT_ONCE)]


def _share_out(
    task: Callable[[int], Iterator[None]], items: range, threads: int, show: Callable[[float], None]
) -> None:
    """Tasks that can be stopped wherever they yield. `show` gets the share that is done."""
    waiting, done, cancelled = iter(items), list[int](), threading.Event()

    def work(_: int) -> None:
        for item in waiting:
            if any(cancelled.is_set() for _ in task(item)):
                return
            done.append(item)

    count = min(threads, len(items))
    run_threads(work, count, cancel=cancelled.set, tick=lambda: show(len(done) / len(items)))
