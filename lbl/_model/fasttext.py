"""Writes fastText's `.bin`, in its format version 12."""

from __future__ import annotations

import struct

import numpy as np

from lbl._base.arrays import Floats
from lbl._io.output import write
from lbl._model.state import State
from lbl._subwords.ngrams import Ngrams
from lbl._vectors.word2vec_reader import FASTTEXT_MAGIC

_VERSION = 12
_NEGATIVE_SAMPLING, _CBOW, _SKIPGRAM = 2, 1, 2
_ROWS_AT_ONCE = 1 << 12


def _header(state: State, n_buckets: int) -> bytes:
    settings, words = state.settings, len(state.vocabulary)
    arguments = {
        "dim": settings.dim,
        "ws": max(settings.sides),
        "epoch": settings.epochs,
        "minCount": min(settings.min_count, 2**31 - 1),
        "neg": settings.noise,
        "wordNgrams": 1,
        "loss": _NEGATIVE_SAMPLING,
        "model": _CBOW if settings.kind.predicts_word else _SKIPGRAM,
        "bucket": n_buckets,
        **dict(zip(("minn", "maxn"), settings.subwords or (0, 0), strict=True)),
        "lrUpdateRate": 100,
    }
    # The dictionary's entries, words, labels and tokens; -1 says that it is not pruned.
    sizes = words, words, 0, int(state.vocabulary.counts.sum()), -1
    return struct.pack(
        "<4s13id3i2q", FASTTEXT_MAGIC, _VERSION, *arguments.values(), settings.sample, *sizes
    )


def _matrix_header(rows: int, dim: int) -> bytes:
    return struct.pack("<?2q", False, rows, dim)  # not quantised


def save(name: str, state: State, kind: str, vectors: Floats) -> None:
    """A reader takes a word's vector as the mean of its own row and its n buckets. So the own row
    is written as n + 1 times the vector, less those buckets."""
    (words, counts), subwords = (state.vocabulary.words, state.vocabulary.counts), state.subwords
    buckets = subwords.of(kind).buckets if subwords else vectors[:0]
    others = state.parameters.context if kind == "target" else state.parameters.target
    dim = state.settings.dim
    with write(name) as file:
        file.write(_header(state, len(buckets)))
        for word, count in zip(words, counts.tolist(), strict=True):
            file.write(word.encode() + struct.pack("<xqx", count))
        file.write(_matrix_header(len(words) + len(buckets), dim))
        for at in range(0, len(words), _ROWS_AT_ONCE):
            rows = vectors[at : at + _ROWS_AT_ONCE]
            if subwords:
                ngrams = Ngrams.of(words[at : at + _ROWS_AT_ONCE], subwords.lengths)
                rows = rows * (1 + ngrams.sizes[:, None]) - ngrams.sums(buckets)
            file.write(rows.astype(np.float32).tobytes())
        for header, matrix in ((b"", buckets), (_matrix_header(len(words), dim), others)):
            file.write(header)
            for at in range(0, len(matrix), _ROWS_AT_ONCE):
                file.write(matrix[at : at + _ROWS_AT_ONCE, :dim].tobytes())
