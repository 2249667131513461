"""A model file that also says how far its run has come, and on which text."""

from __future__ import annotations

import dataclasses
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from lbl._base.errors import DataError, UsageError
from lbl._base.options import Record, integer, path, real
from lbl._engine.epochs import Cursor
from lbl._engine.settings import Settings, comparable
from lbl._io import output
from lbl._io.locations import local_path, shown
from lbl._model import model_file
from lbl._model.state import State
from lbl._text.options import RULES, CorpusOptions


@dataclass(frozen=True)
class Fingerprint(Record):
    """A corpus by its tokens alone."""

    documents: int
    words_read: int
    counts_digest: int  # of all distinct tokens with their counts
    order_digest: int  # of the words and boundaries with their places


@dataclass(frozen=True)
class RunInfo(Record):
    """What a run knows that its model does not. These names are the file's."""

    # The settings and rules as they were given, before tuning or inheriting.
    asked: dict[str, Any] = dataclasses.field(default_factory=dict)
    given_vocabulary: bool = False
    continued: bool = False
    first_epoch: int = 0  # so many reports and documents are from earlier runs
    first_document: int = 0
    corpus: Fingerprint | None = None
    place: Cursor = dataclasses.field(default_factory=Cursor)
    finished: bool = False
    ranks: int = 1  # with several, the place is in rounds, and the order is that of their shares


def asked_of(settings: Settings, options: CorpusOptions) -> dict[str, Any]:
    """All that must stay the same for a run to be resumed, but for the text."""
    asked = comparable(settings) | {name: options[name] for name in sorted(RULES)}
    for name in ("stop_words", "phrase_list"):  # which may be long
        digest = zlib.crc32(ascii(options[name]).encode())
        asked[name] = f"{len(options[name]):,} entries ({digest:08x})" if options[name] else None
    asked["id_field"] = options.id_field
    return {name: value for name, value in asked.items() if name not in ("threads", "work_dir")}


def _checked(info: RunInfo, state: State) -> RunInfo:
    """The compiled loops trust these numbers."""
    place = info.place
    integer(0, state.settings.epochs)("its epoch", place.epoch)
    integer(0, integer(1, 2**62)("its number of chunks", place.n_chunks))("its chunk", place.chunk)
    integer(0, len(state.document_ids))("first_document", info.first_document)
    integer(0, len(state.history))("first_epoch", info.first_epoch)
    if len(place.totals) != len(Cursor().totals):
        raise ValueError("it has the wrong number of totals")
    for number in (*place.totals, place.seconds):
        real(0)("each of its totals", number)
    return info


class Checkpoint:
    """`writers` is how many processes train the run that it holds."""

    def __init__(self, name: Any, every: Any, writers: int = 1) -> None:
        self.writers = writers
        self.name = path("checkpoint", name)
        self.every: float = real(0)("checkpoint_every", every)
        if output.is_stream(self.name):
            raise UsageError(f"checkpoint must be a regular file, which {shown(self.name)} is not")
        self._is_ours = False
        self.restart_timer()

    def restart_timer(self) -> None:
        self._since = time.monotonic()

    @property
    def is_ours(self) -> bool:
        """Whether the file is of this run."""
        return self._is_ours

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._since >= self.every

    @property
    def exists(self) -> bool:
        file = local_path(self.name)
        return os.path.exists(file) and os.path.getsize(file) > 0

    def check_replaceable(self) -> None:
        """Only the checkpoint of a finished run is."""
        if not isinstance(run := model_file.header_of(self.name).get("run"), dict):
            raise UsageError(
                f"{self.name} exists and is not a checkpoint; name another file, or delete it"
            )
        if not run.get("finished"):
            raise UsageError(
                f"{self.name} holds a run that has not finished; set resume (--resume), "
                "or name another file, or delete it"
            )

    def text_change(self, info: RunInfo, now: Any) -> str | None:
        """How the corpus with this fingerprint differs from the run's."""
        before: Any = info.corpus
        differences = {
            "words_read": f"it has {now.words_read:,} words, but had {before.words_read:,}",
            "documents": f"it has {now.documents:,} documents, but had {before.documents:,}",
            "counts_digest": "it is as long, but has other words",
            "order_digest": "it has the same words, but in another order or other documents",
        }
        if self.writers != info.ranks:
            del differences["order_digest"]
        elif self.writers > 1:
            differences["order_digest"] += ", or in files that the ranks share out differently"
        return next((text for name, text in differences.items() if now[name] != before[name]), None)

    def save(self, state: State, info: RunInfo) -> None:
        model_file.save(self.name, state, dataclasses.asdict(info) | {"ranks": self.writers})
        self._is_ours = True

    def load(self, work_dir: str | None) -> tuple[State, RunInfo]:
        try:
            state, run = model_file.load_with_run(self.name, work_dir)
        except DataError as error:
            raise DataError(
                f"cannot resume: {error}; or start afresh with another checkpoint"
            ) from None
        if run is None:
            raise DataError(
                f"{self.name} is a model and not a checkpoint; to train it further, give it as "
                "continue_from (--continue-from)"
            )
        if run.get("ranks", 1) != self.writers and not run.get("finished"):
            raise UsageError(
                f"cannot resume {self.name}: the number of ranks (--mpi) is {self.writers}, but "
                f"was {run.get('ranks', 1)}; put that back, or start afresh with another checkpoint"
            )
        self._is_ours = True
        try:
            run.update(corpus=Fingerprint(**run["corpus"]), place=Cursor(**run["place"]))
            return state, _checked(RunInfo(**run), state)
        except (TypeError, KeyError, ValueError) as error:
            raise DataError(f"cannot resume: {self.name} is damaged: {error}") from None


@contextmanager
def claimed(checkpoint: Checkpoint | None) -> Iterator[None]:
    """For one run at a time, since two would overwrite each other's work."""
    with output.exclusive(checkpoint.name) if checkpoint else nullcontext(True) as is_ours:
        if checkpoint and not is_ours:
            raise UsageError(
                f"another run is using the checkpoint {checkpoint.name}; wait for it to end, or "
                "name another file"
            )
        yield
