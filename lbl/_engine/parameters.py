"""A model's numbers, laid out as the kernels want them (see csrc/kernels.h)."""

from __future__ import annotations

import dataclasses
import math
import mmap
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lbl._base.arrays import Counts, Doubles, Flags, Floats
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import ask_for_huge_pages, free_memory, size_text
from lbl._base.threads import map_on_threads
from lbl._engine import noise
from lbl._engine._kernels import BIAS_SUM, OFFSET, PACE, TAIL, VECTOR_SUM
from lbl._engine.plan import starting_steps
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._engine.window import Window

_HUGE_PAGE = 2 << 20


def zero_rows(rows: int, stride: int) -> Floats:
    """A matrix whose pages do not exist yet: each lands on the memory node that first writes it."""
    size = 4 * rows * stride
    boundary = _HUGE_PAGE if size >= _HUGE_PAGE else 64
    memory = mmap.mmap(-1, size + 2 * boundary, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if boundary == _HUGE_PAGE:
        ask_for_huge_pages(memory)  # rows are visited at random; fewer pages help
    skip = -np.frombuffer(memory, np.uint8).ctypes.data % boundary
    return np.frombuffer(memory, np.float32, rows * stride, skip).reshape(rows, stride)


def blocks_of(matrix: Floats) -> list[Floats]:
    step = (1 << 17) // math.prod(matrix.shape[1:])
    return [matrix[at : at + step] for at in range(0, len(matrix), step)]


def log_noise(settings: TunedSettings, counts: Counts) -> Doubles:
    """log(k Pn(w)): what NCE takes from the model's log probability to make its logit."""
    return np.log(settings.noise * noise.noise_distribution(counts, settings.noise_power))


@dataclasses.dataclass(frozen=True, eq=False)
class Parameters:
    """`positions` has the rows that `Window` describes."""

    dim: int
    context: Floats
    target: Floats  # the same matrix, in a tied model
    documents: Floats
    positions: Floats

    @classmethod
    def zeros(cls, settings: TunedSettings, n_words: int, n_documents: int) -> Parameters:
        kind, stride = settings.kind, -(-(settings.dim + TAIL) // 16) * 16
        n_documents *= kind.has_documents
        size = 4 * stride * (n_words * (1 if kind.tied else 2) + n_documents)
        try:
            if size > free_memory():
                raise MemoryError
            context = zero_rows(n_words, stride)
            target = context if kind.tied else zero_rows(n_words, stride)
            documents = zero_rows(n_documents, stride)
        except (MemoryError, OSError):
            held = f"{n_words:,} words" + (f" and {n_documents:,} documents" if n_documents else "")
            other = ", or choose cbow-lbl" if n_documents or not kind.tied else ""
            raise OutOfMemoryError(
                f"the model needs {size_text(size)} for {held} at dim {settings.dim}, and only "
                f"{size_text(free_memory())} of memory is free; lower dim, raise min_count, set "
                f"max_vocab{other}"
            ) from None
        positions = zero_rows(Window(settings).n_rows, stride)
        return cls(settings.dim, context, target, documents, positions)

    @classmethod
    def untrained(
        cls, settings: TunedSettings, recipe: Recipe, counts: Counts, n_documents: int
    ) -> Parameters:
        parameters = cls.zeros(settings, len(counts), n_documents)
        parameters._start(settings, recipe, counts)
        return parameters

    @property
    def stride(self) -> int:
        return int(self.context.shape[1])

    def matrix_of(self, kind: str) -> Floats:
        """Returns the padded rows of the "context" or the "target" vectors."""
        return self.target if kind == "target" else self.context

    def word_matrices(self) -> list[Floats]:
        return [self.context] if self.target is self.context else [self.context, self.target]

    def matrices(self) -> list[Floats]:
        return [*self.word_matrices(), self.documents, self.positions]

    def with_new_documents(self, count: int, recipe: Recipe) -> Parameters:
        """The same words and position weights, not copies, with other documents, untrained."""
        if (size := 4 * self.stride * count) > _HUGE_PAGE and size > free_memory():
            raise OutOfMemoryError(
                f"{count:,} new documents need {size_text(size)}, and only "
                f"{size_text(free_memory())} of memory is free; take fewer at a time"
            )
        documents = zero_rows(count, self.stride)
        documents[:, VECTOR_SUM] = recipe.document_sum_start
        return dataclasses.replace(self, documents=documents)

    def shrink_words(self, factor: float, threads: int) -> None:
        blocks = [rows[:, : self.dim] for m in self.word_matrices() for rows in blocks_of(m)]
        map_on_threads(lambda vectors: np.multiply(vectors, factor, out=vectors), blocks, threads)

    def clear_vectors(self, words: Flags) -> None:
        """For words that will learn nothing, and whose random start must not pass for meaning."""
        for matrix in self.word_matrices():
            matrix[words, : self.dim] = 0

    @contextmanager
    def holding_still(self, words: Flags | None) -> Iterator[None]:
        """`words` has a row of flags for each matrix of words. The kernels take a sum or a pace
        below zero to mean a rate of zero. This one is so far below that it stays there."""
        held = [] if words is None else list(zip(self.word_matrices(), words, strict=True))
        sums = [matrix[rows, VECTOR_SUM:OFFSET] for matrix, rows in held]
        for matrix, rows in held:
            matrix[rows, VECTOR_SUM:OFFSET] = -(2.0**44)
        try:
            yield
        finally:
            for (matrix, rows), before in zip(held, sums, strict=True):
                matrix[rows, VECTOR_SUM:OFFSET] = before

    def biases(self, settings: TunedSettings, counts: Counts) -> Doubles:
        """What the model adds to h . q_w to make log P(w | h): b_w, or a tied model's prior."""
        return self.target[:, OFFSET] + log_noise(settings, counts)

    def _start(self, settings: TunedSettings, recipe: Recipe, counts: Counts) -> None:
        threads = settings.threads
        self._fill(self.context, recipe.vector_start, recipe.sum_start, settings.seed, threads)
        if self.target is not self.context:
            self._fill(self.target, 0, recipe.sum_start, settings.seed, threads)
        self._fill(self.documents, 0, recipe.document_sum_start, settings.seed, threads)
        self.target[:, OFFSET] = starting_offsets(settings, counts)
        self.context[:, PACE] = self.target[:, PACE] = starting_steps(settings, recipe, counts)
        self.positions[:, : self.dim] = _starting_positions(settings, recipe)

    def position_weights(self, settings: TunedSettings) -> Floats:
        """The papers' c_i: a row for each tap of the window, and with documents one more."""
        return self.positions[Window(settings).rows, : self.dim]

    def touch(self, threads: int) -> None:
        """Spread the words' pages over the memory nodes, before one thread copies values in."""
        for matrix in self.word_matrices():
            self._fill(matrix, 0, 0, 0, threads)

    def _fill(self, matrix: Floats, size: float, sums: float, seed: int, threads: int) -> None:
        step = _HUGE_PAGE // (4 * self.stride)

        def fill(first: int) -> None:
            rows = matrix[first : first + step]
            if size:
                np.random.default_rng([seed, 1 + first]).random(dtype=np.float32, out=rows)
                rows -= 0.5
                rows *= 2 * size
                rows[:, self.dim :] = 0
            rows[:, VECTOR_SUM], rows[:, BIAS_SUM] = sums, 1

        map_on_threads(fill, range(0, len(matrix), step), threads)


def _starting_positions(settings: TunedSettings, recipe: Recipe) -> Doubles:
    window, predicts_word = Window(settings), settings.kind.predicts_word
    # Models that predict the context apply the window's weights to the loss instead.
    sizes = window.row_means(window.weights if predicts_word else window.weights > 0)
    weights = np.repeat(sizes[:, None], settings.dim, axis=1)
    if settings.position_weights:
        spread = np.random.default_rng(settings.seed).standard_normal(weights.shape)
        weights *= recipe.position_start * (1 + recipe.position_spread * spread)
        # Words that stand side by side differ in their part of speech, which a tied model can only
        # say with weights below zero. Training is slow to cross zero, so a few components start
        # there: for the word before, the word after, or both.
        each = round(recipe.position_contrast * settings.dim / 3)
        for row, signs in ((window.before, (-1, -1, 1.5)), (window.after, (-1, 1.5, -1))):
            if row is not None:
                weights[row, : 3 * each] = recipe.position_start * np.repeat(signs, each)
                weights[row] *= recipe.near_start
    elif predicts_word:
        weights /= window.weights.sum()
    if settings.kind.has_documents:
        weights[-1] = 1
    return weights


def starting_offsets(settings: TunedSettings, counts: Counts) -> Doubles:
    """An offset is a word's log probability before any context, less log(k Pn(w)). That
    probability is the bias, which starts at the frequency after subsampling; or for a tied model
    the fixed prior, which is Pn(w) or 1."""
    if not settings.kind.tied:
        observed = noise.observed_distribution(counts, settings.sample)
        offsets: Doubles = np.log(observed) - log_noise(settings, counts)
        return offsets
    if settings.prior == "noise":
        return np.full(len(counts), -np.log(settings.noise))
    return -log_noise(settings, counts)
