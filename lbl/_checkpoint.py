"""A model file that also says how far its run has come, and on which text."""

from __future__ import annotations

import dataclasses
import os
import time
import warnings
from dataclasses import dataclass
from typing import Any

from lbl import _options
from lbl._errors import DataError, UsageError
from lbl._files import model_file, output
from lbl._locations import local_path, shown
from lbl._options import Record
from lbl._reading.cache import TokenStream
from lbl._reading.reader import Reading
from lbl._state import State
from lbl._training.run import Place


@dataclass(frozen=True)
class Fingerprint(Record):
    """A corpus by its tokens alone."""

    documents: int
    words_read: int
    counts_digest: int  # of all distinct tokens with their counts
    order_digest: int  # of the words and boundaries with their places

    @classmethod
    def of(
        cls, reading: Reading, counts_digest: int, tokens: TokenStream, threads: int
    ) -> Fingerprint:
        """`counts_digest` is the table's, from before the vocabulary emptied it."""
        return cls(tokens.n_documents, reading.n_tokens, counts_digest, tokens.digest(threads))


@dataclass(frozen=True)
class Course(Record):
    """What a run knows that its model does not."""

    # The settings and rules as they were given, before tuning or inheriting.
    asked: dict[str, Any] = dataclasses.field(default_factory=dict)
    given_vocabulary: bool = False
    continued: bool = False
    first_epoch: int = 0  # so many reports and documents are from earlier runs
    first_document: int = 0
    corpus: Fingerprint | None = None
    place: Place = dataclasses.field(default_factory=Place)
    finished: bool = False
    ranks: int = 1  # with several, the place is in rounds, and the order is that of their shares


class Checkpoint:
    def __init__(self, path: Any, every: Any) -> None:
        self.name = _options.path("checkpoint", path)
        self._every: float = _options.real(0)("checkpoint_every", every)
        if output.is_stream(self.name):
            raise UsageError(f"checkpoint must be a regular file, which {shown(self.name)} is not")
        self.is_ours = False  # whether the file is of this run
        self.restart_timer()

    def restart_timer(self) -> None:
        self._since = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._since >= self._every

    @property
    def exists(self) -> bool:
        path = local_path(self.name)
        return os.path.exists(path) and os.path.getsize(path) > 0

    def announce_replacing(self) -> None:
        """Only another checkpoint may be replaced."""
        if "run" not in model_file.header_of(self.name):
            raise UsageError(
                f"{self.name} exists and is not a checkpoint; name another file, or delete it"
            )
        warnings.warn(
            f"{self.name} exists, and this run's first checkpoint will replace it; to go on from "
            "it, stop now and set resume (--resume)",
            RuntimeWarning,
            stacklevel=4,
        )

    def save(self, state: State, course: Course) -> None:
        model_file.save(self.name, state, dataclasses.asdict(course))
        self.is_ours = True

    def load(self) -> tuple[State, Course]:
        try:
            state, run = model_file.load_with_run(self.name)
        except DataError as error:
            raise DataError(
                f"cannot resume: {error}; or start afresh with another checkpoint"
            ) from None
        if run is None:
            raise DataError(
                f"{self.name} is a model and not a checkpoint; to train it further, give it as "
                "continue_from (--continue-from)"
            )
        self.is_ours = True
        run.update(corpus=Fingerprint(**run["corpus"]), place=Place(**run["place"]))
        return state, Course(**run)
