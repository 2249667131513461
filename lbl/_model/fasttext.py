"""Writes fastText's `.bin`, in its format version 12."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.threads import slices
from lbl._io.output import write
from lbl._serving.word2vec_reader import FASTTEXT_MAGIC
from lbl._subwords.ngrams import Ngrams
from lbl._trained.trained_model import TrainedModel

_VERSION = 12
_NEGATIVE_SAMPLING = 2
_CBOW = 1
_SKIPGRAM = 2
_NOT_PRUNED = -1
_ROWS_AT_ONCE = 1 << 12


def _header(model: TrainedModel, n_buckets: int) -> bytes:
    settings = model.settings
    vocabulary = model.corpus.vocabulary
    shortest, longest = settings.subwords or (0, 0)
    arguments = {
        "dim": settings.dim,
        "ws": max(settings.sides),
        "epoch": settings.epochs,
        "minCount": min(settings.min_count, 2**31 - 1),
        "neg": settings.noise,
        "wordNgrams": 1,
        "loss": _NEGATIVE_SAMPLING,
        "model": _CBOW if settings.architecture.predicts_word else _SKIPGRAM,
        "bucket": n_buckets,
        "minn": shortest,
        "maxn": longest,
        "lrUpdateRate": 100,
        "t": settings.sample,
    }
    dictionary = {
        "size": len(vocabulary),
        "nwords": len(vocabulary),
        "nlabels": 0,
        "ntokens": int(vocabulary.counts.sum()),
        "pruneidx_size": _NOT_PRUNED,
    }
    values = *arguments.values(), *dictionary.values()
    return struct.pack("<4s13id3i2q", FASTTEXT_MAGIC, _VERSION, *values)


def _matrix_header(rows: int, dim: int) -> bytes:
    return struct.pack("<?2q", False, rows, dim)  # not quantised


def _blocks(matrix: Floats) -> Iterator[bytes]:
    return (matrix[some].tobytes() for some in slices(len(matrix), _ROWS_AT_ONCE))


def save(name: str, model: TrainedModel, kind: str) -> None:
    """Writes the vectors of this kind as the input matrix, and the others as the output matrix.

    A reader takes a word's vector as the mean of its own row and its n buckets. So the own row is
    written as n + 1 times the vector, less those buckets."""
    dim = model.settings.dim
    words = model.corpus.vocabulary.words
    vectors = model.vectors(kind)
    buckets = model.subwords.of(kind).buckets if model.subwords else vectors[:0]
    outputs = model.parameters.matrix_of("context" if kind == "target" else "target")
    with write(name) as file:
        file.write(_header(model, len(buckets)))
        for word, count in zip(words, model.corpus.vocabulary.counts.tolist(), strict=True):
            file.write(word.encode() + struct.pack("<xqx", count))
        file.write(_matrix_header(len(words) + len(buckets), dim))
        for some in slices(len(words), _ROWS_AT_ONCE):
            rows = vectors[some]
            if model.subwords:
                ngrams = Ngrams.of(words[some], model.subwords.lengths)
                rows = rows * (1 + ngrams.sizes[:, None]) - ngrams.sums(buckets)
            file.write(rows.astype(np.float32).tobytes())
        file.writelines(_blocks(buckets))
        file.write(_matrix_header(len(words), dim))
        file.writelines(_blocks(outputs[:, :dim]))
