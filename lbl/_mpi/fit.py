"""The loop over epochs, with each decision taken by all ranks together."""

from __future__ import annotations

import functools
from typing import Any

from lbl._engine.epochs import Report
from lbl._fit.fit import Fit
from lbl._model.model import Model
from lbl._mpi.documents import Documents
from lbl._mpi.wire import Wire


class SharedFit(Fit):
    """Rank 0 alone validates and writes checkpoints. With `whole_model`, its callbacks see every
    rank's documents."""

    def __init__(self, *fit: Any, wire: Wire, documents: Documents, whole_model: bool) -> None:
        super().__init__(*fit)
        self._wire, self._documents, self._whole_model = wire, documents, whole_model

    def _must_save(self) -> bool:
        if not self._wire.maximum(super()._must_save()):
            return False
        self._signals.adopt(self._wire.maximum(self._signals.pending or 0))
        return True

    def _completed(self, report: Report) -> Report:
        return self._wire.broadcast(functools.partial(super()._completed, report))

    def _add_up(self, array: Any) -> Any:
        return self._wire.add_up(array)

    def _pull_back(self) -> None:
        super()._pull_back()  # only rank 0 has the anchor
        if self._info.continued:
            parameters = self._state.parameters
            for matrix in (*parameters.word_matrices(), parameters.positions):
                self._wire.spread(matrix)
            self._model = Model(self._state)

    def _call_back(self, is_last: bool) -> bool:
        wire = self._wire
        if self._whole_model and wire.maximum(bool(self._request.callbacks) and not wire.rank):
            self._documents.collect()
        failure, stop = self._answers()
        if wire.maximum(failure is not None):
            self._save(finished=is_last)
        if failure:
            raise failure
        return bool(wire.maximum(stop))

    def _save(self, finished: bool = False) -> bool:
        if not self._checkpoint:
            return False
        self._documents.collect()
        is_saved = self._wire.broadcast(functools.partial(super()._save, finished))
        self._checkpoint.restart_timer()
        return is_saved
