"""--log: a line of JSON for each epoch."""

from __future__ import annotations

import json
import warnings

from lbl._base.errors import FileError
from lbl._io.locations import is_url
from lbl._io.output import is_compressed, is_stream, write
from lbl._model.model import Model


class EpochLog:
    """A callback. The log always holds the model's whole history, a resumed run's too."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._n_written = 0  # epochs

    def write(self, model: Model) -> None:
        """Brings the log up to date with the model's history."""
        # A plain file grows, so that `tail -f` follows it. Other files can only be written anew.
        grows = not (is_url(self._name) or is_compressed(self._name))
        first = self._n_written if grows else 0
        with write(self._name, append=first > 0) as file:
            for report in model.history[first:]:
                entry = {**report, "words_per_second": report.words_per_second}
                file.write(json.dumps(entry).encode() + b"\n")
        self._n_written = len(model.history)

    def __call__(self, model: Model, _: object) -> None:
        try:
            self.write(model)
        except FileError as error:
            if not is_stream(self._name):
                self._n_written = 0  # the file may now end in half a line, so it starts anew
            warnings.warn(f"{error}; training goes on", RuntimeWarning, stacklevel=1)
