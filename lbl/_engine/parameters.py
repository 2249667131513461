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
from lbl._engine.recipe_tuning import TUNING
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._engine.window import Window

_HUGE_PAGE = 2 << 20  # bytes
_CACHE_LINE = 64
_FLOATS_IN_LINE = 16
_NUMBERS_IN_BLOCK = 1 << 17
# The kernels take a sum or a pace below zero to mean a rate of zero. This one is so far below that
# it stays there.
_HELD_STILL = -(2.0**44)


def zero_rows(rows: int, stride: int) -> Floats:
    """Returns an aligned matrix of zeros whose pages do not exist yet. Each page lands on the
    memory node that first writes it."""
    size = 4 * rows * stride
    boundary = _HUGE_PAGE if size >= _HUGE_PAGE else _CACHE_LINE
    memory = mmap.mmap(-1, size + 2 * boundary, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if boundary == _HUGE_PAGE:
        ask_for_huge_pages(memory)  # rows are visited at random; fewer pages help
    address = np.frombuffer(memory, np.uint8).ctypes.data
    skip = -address % boundary
    return np.frombuffer(memory, np.float32, rows * stride, skip).reshape(rows, stride)


def blocks_of(matrix: Floats) -> list[Floats]:
    """Returns views that cut a matrix into blocks of rows, each small enough for the cache."""
    step = _NUMBERS_IN_BLOCK // math.prod(matrix.shape[1:])
    return [matrix[at : at + step] for at in range(0, len(matrix), step)]


def log_noise(settings: TunedSettings, counts: Counts) -> Doubles:
    """Returns log(k Pn(w)), which NCE takes from the model's log probability to make its logit."""
    return np.log(settings.noise * noise.noise_distribution(counts, settings.noise_power))


def _too_large(
    settings: TunedSettings, size: int, n_words: int, n_documents: int
) -> OutOfMemoryError:
    held = f"{n_words:,} words"
    if n_documents:
        held += f" and {n_documents:,} documents"
    other_model = ", or choose cbow-lbl" if n_documents or not settings.architecture.tied else ""
    return OutOfMemoryError(
        f"the model needs {size_text(size)} for {held} at dim {settings.dim}, and only "
        f"{size_text(free_memory())} of memory is free; lower dim, raise min_count, set "
        f"max_vocab{other_model}"
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Parameters:
    """The matrices that training changes. Each row has a vector of `dim` numbers, then padding, and
    last the row's sums and offset. `positions` has the rows that `Window` describes."""

    dim: int
    context: Floats
    target: Floats  # the same matrix, in a tied model
    documents: Floats
    positions: Floats

    @classmethod
    def zeros(cls, settings: TunedSettings, n_words: int, n_documents: int) -> Parameters:
        """Returns parameters that are all zeros, or raises `OutOfMemoryError`. A model without
        document vectors ignores `n_documents`."""
        architecture = settings.architecture
        if not architecture.has_documents:
            n_documents = 0
        stride = math.ceil((settings.dim + TAIL) / _FLOATS_IN_LINE) * _FLOATS_IN_LINE
        size = 4 * stride * (n_words * len(architecture.vector_kinds) + n_documents)
        if size > free_memory():
            raise _too_large(settings, size, n_words, n_documents)
        try:
            context = zero_rows(n_words, stride)
            target = context if architecture.tied else zero_rows(n_words, stride)
            documents = zero_rows(n_documents, stride)
        except (MemoryError, OSError):
            raise _too_large(settings, size, n_words, n_documents) from None
        positions = zero_rows(Window(settings).n_rows, stride)
        return cls(settings.dim, context, target, documents, positions)

    @classmethod
    def untrained(
        cls, settings: TunedSettings, recipe: Recipe, counts: Counts, n_documents: int
    ) -> Parameters:
        """Returns the parameters that a fresh run starts from, for words with these counts."""
        parameters = cls.zeros(settings, len(counts), n_documents)
        parameters._start(settings, recipe, counts)
        return parameters

    @property
    def stride(self) -> int:
        """The numbers in a padded row."""
        return int(self.context.shape[1])

    def matrix_of(self, kind: str) -> Floats:
        """Returns the padded rows of the "context" or the "target" vectors."""
        return self.target if kind == "target" else self.context

    def word_matrices(self) -> list[Floats]:
        """Returns the context matrix, and the target matrix if that is another."""
        return [self.context] if self.target is self.context else [self.context, self.target]

    def matrices(self) -> list[Floats]:
        """Returns every matrix once."""
        return [*self.word_matrices(), self.documents, self.positions]

    def with_new_documents(self, count: int, recipe: Recipe) -> Parameters:
        """Returns parameters with `count` untrained documents in place of the present ones. The
        words and the position weights are shared, and not copied."""
        size = 4 * self.stride * count
        if size > _HUGE_PAGE and size > free_memory():
            raise OutOfMemoryError(
                f"{count:,} new documents need {size_text(size)}, and only "
                f"{size_text(free_memory())} of memory is free; take fewer at a time"
            )
        documents = zero_rows(count, self.stride)
        documents[:, VECTOR_SUM] = recipe.document_sum_start
        return dataclasses.replace(self, documents=documents)

    def shrink_words(self, factor: float, threads: int) -> None:
        """Multiplies all word vectors by `factor`, in place."""

        def shrink(rows: Floats) -> None:
            vectors = rows[:, : self.dim]
            vectors *= factor

        blocks = [rows for matrix in self.word_matrices() for rows in blocks_of(matrix)]
        map_on_threads(shrink, blocks, threads)

    def clear_vectors(self, words: Flags) -> None:
        """Sets the flagged words' vectors to zeros. This is for words that will learn nothing, and
        whose random start must not pass for meaning."""
        for matrix in self.word_matrices():
            matrix[words, : self.dim] = 0

    @contextmanager
    def holding_still(self, words: Flags | None) -> Iterator[None]:
        """Keeps training from changing the flagged words, until the `with` block ends. `words` has
        a row of flags for each matrix of words."""
        held = [] if words is None else list(zip(self.word_matrices(), words, strict=True))
        sums = [matrix[rows, VECTOR_SUM:OFFSET] for matrix, rows in held]
        for matrix, rows in held:
            matrix[rows, VECTOR_SUM:OFFSET] = _HELD_STILL
        try:
            yield
        finally:
            for (matrix, rows), before in zip(held, sums, strict=True):
                matrix[rows, VECTOR_SUM:OFFSET] = before

    def biases(self, settings: TunedSettings, counts: Counts) -> Doubles:
        """Returns what the model adds to h . q_w to make log P(w | h): each word's b_w, or a tied
        model's prior."""
        return self.target[:, OFFSET] + log_noise(settings, counts)

    def _start(self, settings: TunedSettings, recipe: Recipe, counts: Counts) -> None:
        threads = settings.threads
        self._fill(self.context, recipe.vector_start, recipe.sum_start, settings.seed, threads)
        if self.target is not self.context:
            self._fill(self.target, 0, recipe.sum_start, settings.seed, threads)
        self._fill(self.documents, 0, recipe.document_sum_start, settings.seed, threads)
        self.target[:, OFFSET] = starting_offsets(settings, counts)
        steps = starting_steps(settings, recipe, counts)
        for matrix in self.word_matrices():
            matrix[:, PACE] = steps
        self.positions[:, : self.dim] = _starting_positions(settings, recipe)

    def position_weights(self, settings: TunedSettings) -> Floats:
        """Returns the papers' c_i: a row for each tap of the window, and one for any documents."""
        return self.positions[Window(settings).rows, : self.dim]

    def touch(self, threads: int) -> None:
        """Spreads the words' pages over the memory nodes, before one thread copies values in."""
        for matrix in self.word_matrices():
            self._fill(matrix, 0, 0, 0, threads)

    def _fill(self, matrix: Floats, size: float, sums: float, seed: int, threads: int) -> None:
        """Starts a matrix of zeros: each component uniform within plus or minus `size`, and each
        vector's AdaGrad sum at `sums`."""
        step = _HUGE_PAGE // (4 * self.stride)

        def fill(first: int) -> None:
            rows = matrix[first : first + step]
            if size:
                np.random.default_rng([seed, 1 + first]).random(dtype=np.float32, out=rows)
                rows -= 0.5
                rows *= 2 * size
                rows[:, self.dim :] = 0
            rows[:, VECTOR_SUM] = sums
            rows[:, BIAS_SUM] = 1

        map_on_threads(fill, range(0, len(matrix), step), threads)


def _start_near_rows(weights: Doubles, window: Window, recipe: Recipe) -> None:
    """Changes the starting position `weights` of the two taps beside the centre.

    Words that stand side by side differ in their part of speech, which a tied model can only say
    with weights below zero. Training is slow to cross zero, so a few components start there: a
    third of them for both taps, a third for the word before, and a third for the word after."""
    third = round(recipe.position_contrast * weights.shape[1] / 3)
    before = (-1, -1, TUNING.contrast_opposite)
    after = (-1, TUNING.contrast_opposite, -1)
    for row, factors in ((window.before, before), (window.after, after)):
        if row is not None:
            weights[row, : 3 * third] = recipe.position_start * np.repeat(factors, third)
            weights[row] *= recipe.near_start


def _starting_positions(settings: TunedSettings, recipe: Recipe) -> Doubles:
    window = Window(settings)
    predicts_word = settings.architecture.predicts_word
    # Models that predict the context apply the window's weights to the loss instead.
    sizes = window.row_means(window.weights if predicts_word else window.weights > 0)
    weights = np.repeat(sizes[:, None], settings.dim, axis=1)
    if settings.position_weights:
        spread = np.random.default_rng(settings.seed).standard_normal(weights.shape)
        weights *= recipe.position_start * (1 + recipe.position_spread * spread)
        _start_near_rows(weights, window, recipe)
    elif predicts_word:
        weights /= window.weights.sum()
    if settings.architecture.has_documents:
        weights[-1] = 1
    return weights


def starting_offsets(settings: TunedSettings, counts: Counts) -> Doubles:
    """Returns each word's offset: its log probability before any context, less log(k Pn(w)). That
    probability is the bias, which starts at the frequency after subsampling; or for a tied model
    the fixed prior, which is Pn(w) or 1."""
    if not settings.architecture.tied:
        observed = noise.observed_distribution(counts, settings.sample)
        offsets: Doubles = np.log(observed) - log_noise(settings, counts)
        return offsets
    if settings.prior == "noise":
        return np.full(len(counts), -np.log(settings.noise))
    return -log_noise(settings, counts)
