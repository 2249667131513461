"""Improves trained vectors by what their spelling says, and learns a row for each n-gram.

Let x_w be a refined vector at unit length. Its height on the axis for frequency is set aside, since
spelling says nothing of that, and is put back at the end. An unknown word gets the mean height.

N-grams. A word's true vector is taken to be A_w z + u_w. The row A_w marks the word's n-grams and
has unit length. z has a row for each bucket of n-grams, with variance 1, and u_w is the word's own
part, with variance s. Training observes this with noise of variance n_w, which falls with the
word's count. The best estimate is ridge regression, and Gauss-Seidel on its dual needs no matrix
but z:

    delta = (x_w - A_w z - (s + n_w) alpha_w) / (1 + s + n_w)
    alpha_w += delta
    z += A_w' delta

After a few sweeps, y_w = x_w - t_w n_w alpha_w, where the trust t_w rises with the word's length. A
frequent word has little noise, and stays where it is. An unknown word is the mean of its rows of z.

Families. `families.py` finds pairs of forms, each with a weight e and its pattern's offset d. With
a_w rising with the word's count, the final vectors v minimise

    sum over words of a_w |v_w - y_w|^2  +  sum over pairs of e |v_second - v_first - d|^2

So the forms of a word pool what each has learned, and keep their differences. A smaller a_w helps
questions of form further, and costs questions of meaning.

Components are independent in both steps. Each thread solves eight at a time, in arrays that fit the
cache, so the result does not depend on the number of threads.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Doubles, Floats, Ids
from lbl._base.pool import POOL
from lbl._base.progress import Progress
from lbl._base.threads import map_on_threads, run_threads, slices, task_size
from lbl._subwords import _sweeps, families
from lbl._subwords._sweeps import WIDTH
from lbl._subwords.ngrams import Ngrams
from lbl._subwords.tuning import TUNING
from lbl._tokens.counts import TokenCounts

_WORDS_BETWEEN_PAUSES = 1 << 15
_WORDS_IN_TASK = 1 << 12
_LEAST_LENGTH = 1e-20  # of a vector that has a direction
_CONTINUATION_BITS = 0b10  # the top two of each byte but the first in a UTF-8 character


class Fitted(NamedTuple):
    """What subwords make of one matrix of word vectors."""

    words: Floats  # the improved vectors
    buckets: Floats  # a word outside the vocabulary is the mean of its n-grams' rows


def bucket_count(n_words: int, n_ngrams: int) -> int:
    """Returns the number of buckets for a vocabulary. `n_ngrams` counts repeats too."""
    wanted = int(n_words / TUNING.words_per_bucket) + TUNING.extra_buckets
    return max(1, min(n_ngrams, wanted, TUNING.most_buckets))


class _Design(NamedTuple):
    """The regression's sparse matrix A. Its row i is that of the word `order[i]`, and has
    `entries[i]` in each of the `buckets` from `starts[i]` to `starts[i + 1]`."""

    order: Counts
    starts: Counts
    buckets: Ids
    entries: Floats
    n_buckets: int


def _design_of(
    words: TokenCounts, lengths: tuple[int, int], n_buckets: int | None, threads: int
) -> _Design:
    # In order of frequency, the sweeps would take three times as long to settle.
    order = np.random.default_rng(0).permutation(len(words))
    n_parts = 1 + len(words) // task_size(len(words), _WORDS_IN_TASK)
    shuffled = list(words.take(order).split(n_parts))
    parts = map_on_threads(lambda part: Ngrams.of_lines(part, lengths), shuffled, threads)
    starts = np.concatenate([[0], *(part.sizes for part in parts)]).cumsum()
    n_ngrams = int(starts[-1])
    n_buckets = n_buckets or bucket_count(len(words), n_ngrams)
    buckets = np.empty(n_ngrams, np.uint32)
    part_starts = np.cumsum([0, *(len(part.hashes) for part in parts)])

    def put_in_buckets(number: int) -> Floats:
        own = buckets[part_starts[number] : part_starts[number + 1]]
        np.remainder(parts[number].hashes, np.uint32(n_buckets), out=own)
        return _sweeps.unit_entries(parts[number].starts, own)

    entries = np.concatenate(map_on_threads(put_in_buckets, range(n_parts), threads))
    return _Design(order, starts, buckets, entries, n_buckets)


def _trust_by_length(words: TokenCounts) -> Doubles:
    """Returns the share of the way that each word moves to what its n-grams say."""
    first_bytes = words.lines[words.lines >> 6 != _CONTINUATION_BITS]
    line_ends = np.flatnonzero(first_bytes == ord("\n"))
    characters = (np.diff(line_ends, prepend=-1) - 1).astype(np.float32)
    trust: Doubles = np.interp(characters / characters.mean(), TUNING.length_ramp, (0, 1))
    return trust


class _WordWeights(NamedTuple):
    """How firmly each word holds to its trained vector."""

    variances: Floats  # s + n_w, around what its n-grams say
    pulls: Floats  # t_w n_w, towards that
    anchors: Floats  # a_w, against its family

    @classmethod
    def of(cls, counts: Counts, trust: Doubles) -> _WordWeights:
        noise = 1 / (counts / TUNING.noise_count + 1 / TUNING.most_noise)
        anchors = 1 / TUNING.family_pull / (1 + TUNING.double_pull_count / counts)
        return cls(
            variances=(noise + TUNING.own_variance).astype(np.float32),
            pulls=(noise * trust).astype(np.float32),
            anchors=anchors.astype(np.float32),
        )


class _Trained(NamedTuple):
    """The trained vectors, and what the fit sets aside of each."""

    vectors: Floats
    axis: Floats  # stands for frequency; zeros if there is none
    lengths: Floats
    scales: Floats  # bring the vectors to unit length
    heights: Floats  # the cosines with the axis

    @classmethod
    def measured(cls, vectors: Floats, axis: Floats, threads: int) -> _Trained:
        def measure(some: slice) -> Floats:
            rows = vectors[some]
            return np.stack([_lengths(rows), np.einsum("ij,j", rows, axis)])

        parts = map_on_threads(measure, slices(len(vectors), _WORDS_IN_TASK), threads)
        lengths, along_axis = np.hstack(parts)
        scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > _LEAST_LENGTH)
        return cls(vectors, axis, lengths, scales, along_axis * scales)


def _lengths(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return np.sqrt(squares)


def _columns(matrix: Floats, first: int) -> Floats:
    """Returns a contiguous copy of WIDTH columns, with zeros past the matrix's last."""
    columns = np.zeros((len(matrix), WIDTH), np.float32)
    columns[:, : matrix.shape[1] - first] = matrix[:, first : first + WIDTH]
    return columns


class _Solver:
    """Fills `fitted`, WIDTH columns at a time. Its steps yield wherever they may be stopped."""

    def __init__(
        self, trained: _Trained, design: _Design, links: families.Links, weights: _WordWeights
    ) -> None:
        self._trained = trained
        self._design = design
        self._links = links
        self._weights = weights
        n_words, dim = trained.vectors.shape
        self._stretches = slices(n_words, _WORDS_BETWEEN_PAUSES)
        self.fitted = Fitted(
            words=np.empty((n_words, dim), np.float32),
            buckets=np.empty((design.n_buckets, dim), np.float32),
        )

    def solve(self, first: int) -> Iterator[None]:
        """Solves the columns from `first` on."""
        trained = self._trained
        axis = _columns(trained.axis[None], first)
        x = _columns(trained.vectors, first)
        x *= trained.scales[:, None]
        x -= trained.heights[:, None] * axis

        alpha = np.zeros_like(x)
        z = np.zeros((self._design.n_buckets, WIDTH), np.float32)
        yield from self._regress(x, alpha, z)

        # y takes over the memory of x, and v that of alpha.
        alpha *= self._weights.pulls[:, None]
        y = np.subtract(x, alpha, out=x)
        v = alpha
        v[:] = y
        yield from self._relax(y, v, self._offsets(first, axis))
        self._store(first, v, z, axis)

    def _regress(self, x: Floats, alpha: Floats, z: Floats) -> Iterator[None]:
        """Writes `alpha` and `z`, by ridge regression of `x` on the n-grams."""
        order, starts, buckets, entries, _ = self._design
        variances = self._weights.variances
        for _sweep in range(TUNING.regression_sweeps):
            for some in self._stretches:
                _sweeps.regress(
                    x, alpha, z, order, starts, buckets, entries, variances, some.start, some.stop
                )
                yield

    def _offsets(self, first: int, axis: Floats) -> Floats:
        """Returns these columns of the patterns' offsets, without their parts along the axis."""
        offsets = TUNING.offset_scale * _columns(self._links.offsets, first)
        heights = self._links.offsets @ self._trained.axis
        offsets -= heights[:, None] * (TUNING.offset_scale * axis)
        return offsets

    def _relax(self, y: Floats, v: Floats, offsets: Floats) -> Iterator[None]:
        """Moves each row of `v` to the weighted mean of its `y` and of what its family says."""
        starts, others, patterns, weights, _ = self._links
        anchors = self._weights.anchors
        for _sweep in range(TUNING.family_sweeps):
            for some in self._stretches:
                _sweeps.relax(
                    y, v, starts, others, patterns, weights, offsets, anchors, some.start, some.stop
                )
                yield

    def _store(self, first: int, v: Floats, z: Floats, axis: Floats) -> None:
        """Gives the words their lengths back, and the buckets the mean length and height."""
        trained = self._trained
        n_words, dim = trained.vectors.shape
        # A reader takes the mean of n rows where the fit took their sum over the root of n.
        root_of_n = np.sqrt(max(len(self._design.buckets), 1) / n_words)
        z += trained.heights.mean() / root_of_n * axis
        to_mean = trained.lengths.mean() * root_of_n
        width = min(WIDTH, dim - first)
        columns = slice(first, first + width)
        np.multiply(v[:, :width], trained.lengths[:, None], out=self.fitted.words[:, columns])
        np.multiply(z[:, :width], to_mean, out=self.fitted.buckets[:, columns])


class SubwordFit:
    """Holds what follows from the vocabulary alone, and fits any matrix of its words. `lengths` are
    the shortest and the longest n-gram's, and `buckets` overrides the usual number of buckets."""

    def __init__(
        self,
        words: TokenCounts,
        lengths: tuple[int, int],
        buckets: int | None = None,
        threads: int = 1,
    ) -> None:
        self._counts = words.counts
        self._trust = _trust_by_length(words)
        self._proposed = families.propose(words, threads)
        self._design = _design_of(words, lengths, buckets, threads)
        self.n_buckets = self._design.n_buckets

    @POOL.run()
    def fit(
        self, vectors: Floats, axis: Floats | None, threads: int, progress: bool | None
    ) -> Fitted:
        """Takes the words' trained vectors, and returns better ones and the buckets' rows. All
        vectors are brought to unit length for this, and get their lengths back after.

        Spelling says nothing of a word's frequency. So each word keeps its height along the `axis`
        that stands for frequency, and unknown words get the mean height."""
        n_words, dim = vectors.shape
        if axis is None:
            axis = np.zeros(dim, np.float32)
        trained = _Trained.measured(vectors, axis, threads)
        links = families.link(self._proposed, vectors, trained.scales, self._counts, threads)
        solver = _Solver(trained, self._design, links, _WordWeights.of(self._counts, self._trust))
        with Progress(progress, "fitting subwords", n_words) as bar:

            def show(share: float) -> None:
                bar.update(int(share * n_words))

            _share_out(solver.solve, range(0, dim, WIDTH), threads, show)
            bar.update(n_words, epoch_ended=True)
        if axis.any():
            _put_heights_back(solver.fitted.words, trained, threads)
        return solver.fitted


def _put_heights_back(words: Floats, trained: _Trained, threads: int) -> None:
    """Gives each of the fitted `words` its height on the axis back. One that the fit has shortened
    gets less, so that it keeps its angle to the axis."""

    def raise_words(some: slice) -> None:
        heights = trained.heights[some]
        lengths = trained.lengths[some]
        # These are the lengths across the axis, before the fit and after it.
        before = lengths * np.sqrt(np.maximum(1 - heights**2, 0))
        after = _lengths(words[some])
        shrinkage = np.divide(after, before, out=np.ones_like(after), where=before > after)
        words[some] += np.outer(heights * lengths * shrinkage, trained.axis)

    map_on_threads(raise_words, slices(len(words), _WORDS_IN_TASK), threads)


def _share_out(
    task: Callable[[int], Iterator[None]], items: range, threads: int, show: Callable[[float], None]
) -> None:
    """Runs `task` on each item, on threads. After an error or Ctrl-C, each task stops where it next
    yields. `show` gets the share of the items that is done."""
    waiting = iter(items)
    done: list[int] = []
    cancelled = threading.Event()

    def work(_thread: int) -> None:
        for item in waiting:
            for _pause in task(item):
                if cancelled.is_set():
                    return
            done.append(item)

    count = min(threads, len(items))
    run_threads(work, count, cancel=cancelled.set, tick=lambda: show(len(done) / len(items)))
