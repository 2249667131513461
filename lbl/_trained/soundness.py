"""A file's checksum shows that it is as it was written, and not that it was written well."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.options import integer, real
from lbl._engine._kernels import VECTOR_SUM
from lbl._engine.parameters import blocks_of
from lbl._trained.corpus_summary import CorpusSummary
from lbl._trained.snapshot import Snapshot
from lbl._trained.trained_model import TrainedModel

_OPTIONAL_SETTINGS = ("max_vocab", "work_dir", "subwords")


class UnsoundError(ValueError):
    pass


def _check_figures(model: TrainedModel) -> None:
    for name, value in model.settings.items():
        if value is None and name not in _OPTIONAL_SETTINGS:
            raise UnsoundError(f"it has no {name}")
    for name, value in model.corpus.tally.items():
        integer(0)(name, value)
    for report in model.history:
        for name in ("epoch", "lr", "words", "trained_words", "seconds"):
            real(0)(name, report[name])


def _check_corpus(corpus: CorpusSummary) -> None:
    if any(len(batch.ids) not in (0, batch.count) for batch in corpus.document_ids.batches):
        raise UnsoundError("it has not as many ids as documents")
    rare = corpus.rare_tokens
    has_types = rare.lines.dtype == np.uint8 and rare.counts.dtype == np.int64
    if not has_types or rare.counts.shape != (np.count_nonzero(rare.lines == ord("\n")),):
        raise UnsoundError("its rare tokens do not match their counts")


def _matrices(snapshot: Snapshot) -> Iterator[Floats]:
    model = snapshot.draft
    yield from model.parameters.matrices()
    fitted = model.subwords.fitted.values() if model.subwords else ()
    for part in (*fitted, model.topics, model.refined, snapshot.inheritance.pending_refining):
        yield from (value for value in part or () if isinstance(value, np.ndarray))


def check_soundness(snapshot: Snapshot) -> None:
    """Raises for what would hang or crash the compiled loops, or spread to their results."""
    model = snapshot.draft
    parameters = model.parameters
    _check_figures(model)
    for matrix in _matrices(snapshot):
        if not all(np.isfinite(block).all() for block in blocks_of(matrix)):
            raise UnsoundError("some of its numbers are NaN or infinite")
    for matrix in (*parameters.word_matrices(), parameters.documents):
        if (matrix[:, VECTOR_SUM] <= 0).any():
            raise UnsoundError("its optimizer's sums are not all above 0")
    _check_corpus(model.corpus)
    frozen = snapshot.inheritance.frozen
    shape = len(parameters.word_matrices()), len(model.corpus.vocabulary)
    if frozen is not None and frozen.shape != shape:
        raise UnsoundError("its frozen words do not match its vocabulary")
