"""A file's checksum shows that it is as it was written, and not that it was written well."""

from __future__ import annotations

from typing import Any

import numpy as np

from lbl._base.options import integer, real
from lbl._engine._kernels import VECTOR_SUM
from lbl._engine.parameters import blocks_of
from lbl._model.state import State


class UnsoundError(ValueError):
    pass


def checked_state(state: State) -> State:
    """Refuses what would hang or crash the compiled loops, or spread to their results."""
    parameters, rare = state.parameters, state.rare_tokens
    for name, value in state.settings.items():
        if value is None and name not in ("max_vocab", "work_dir", "subwords"):
            raise UnsoundError(f"it has no {name}")
    for name, value in state.tally.items():
        integer(0)(name, value)
    for report in state.history:
        for name in ("epoch", "lr", "words", "trained_words", "seconds"):
            real(0)(name, report[name])
    fitted: list[Any] = [
        *(state.subwords.fitted.values() if state.subwords else ()),
        *filter(None, (state.topics, state.refined, state.inherited)),
    ]
    for matrix in (*parameters.matrices(), *(matrix for pair in fitted for matrix in pair)):
        if not all(np.isfinite(block).all() for block in blocks_of(matrix)):
            raise UnsoundError("some of its numbers are NaN or infinite")
    if any((matrix[:, VECTOR_SUM] <= 0).any() for matrix in parameters.matrices()[:-1]):
        raise UnsoundError("its optimizer's sums are not all above 0")
    if any(len(batch.ids) not in (0, batch.count) for batch in state.document_ids.batches):
        raise UnsoundError("it has not as many ids as documents")
    is_laid_out = rare.lines.dtype == np.uint8 and rare.counts.dtype == np.int64
    if not is_laid_out or rare.counts.shape != (np.count_nonzero(rare.lines == ord("\n")),):
        raise UnsoundError("its rare tokens do not match their counts")
    shape = len(parameters.word_matrices()), len(state.vocabulary)
    if state.frozen is not None and state.frozen.shape != shape:
        raise UnsoundError("its frozen words do not match its vocabulary")
    return state
