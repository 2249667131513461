"""The file from which a run that was stopped can go on."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lbl._base.errors import DataError, UsageError
from lbl._base.options import integer, path, real
from lbl._engine.epochs import Cursor
from lbl._fit.run_info import Fingerprint, RunInfo
from lbl._io import output
from lbl._io.locations import local_path, shown
from lbl._trained import model_file
from lbl._trained.members import Header
from lbl._trained.snapshot import Snapshot
from lbl._trained.trained_model import TrainedModel

OR_AFRESH = "or start afresh with another checkpoint"


def _checked_info(stored: Header, model: TrainedModel) -> RunInfo:
    """The compiled loops trust these numbers."""
    place = Cursor(**stored["place"])
    parts: Header = {"corpus": Fingerprint(**stored["corpus"]), "place": place}
    info = RunInfo(**stored | parts)
    integer(0, model.settings.epochs)("its epoch", place.epoch)
    integer(1, 2**62)("its number of chunks", place.n_chunks)
    integer(0, place.n_chunks)("its chunk", place.chunk)
    integer(0, len(model.corpus.document_ids))("first_document", info.first_document)
    integer(0, len(model.history))("first_epoch", info.first_epoch)
    if len(place.totals) != len(Cursor().totals):
        raise ValueError("it has the wrong number of totals")
    for number in (*place.totals, place.seconds):
        real(0)("each of its totals", number)
    return info


class Checkpoint:
    """Is due `every` so many seconds, and holds a run of so many `ranks`."""

    def __init__(self, name: object, every: object, ranks: int = 1) -> None:
        self.name = path("checkpoint", name)
        self.every: float = real(0)("checkpoint_every", every)
        self.is_ours = False  # whether the file is of this run
        self._ranks = ranks
        if output.is_stream(self.name):
            raise UsageError(f"checkpoint must be a regular file, which {shown(self.name)} is not")
        self.restart_timer()

    def restart_timer(self) -> None:
        self._since = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._since >= self.every

    @property
    def exists(self) -> bool:
        file = local_path(self.name)
        return os.path.exists(file) and os.path.getsize(file) > 0

    def check_replaceable(self) -> None:
        """Raises unless the file is the checkpoint of a finished run."""
        run = model_file.header_of(self.name).get("run")
        if not isinstance(run, dict):
            raise UsageError(
                f"{self.name} exists and is not a checkpoint; name another file, or delete it"
            )
        if not run.get("finished"):
            raise UsageError(
                f"{self.name} holds a run that has not finished; set resume (--resume), "
                "or name another file, or delete it"
            )

    def text_change(self, info: RunInfo, now: Fingerprint) -> str | None:
        """Returns how the corpus that was read `now` differs from the run's, if it does."""
        before = info.corpus
        assert before
        if now.words_read != before.words_read:
            return f"it has {now.words_read:,} words, but had {before.words_read:,}"
        if now.documents != before.documents:
            return f"it has {now.documents:,} documents, but had {before.documents:,}"
        if now.counts_digest != before.counts_digest:
            return "it is as long, but has other words"
        if now.order_digest == before.order_digest or self._ranks != info.ranks:
            return None
        change = "it has the same words, but in another order or other documents"
        if self._ranks > 1:
            change += ", or in files that the ranks share out differently"
        return change

    def save(self, snapshot: Snapshot, info: RunInfo) -> None:
        """Replaces the file."""
        run = dataclasses.asdict(info) | {"ranks": self._ranks}
        model_file.save_checkpoint(self.name, snapshot, run)
        self.is_ours = True

    def load(self, work_dir: str | None) -> tuple[Snapshot, RunInfo]:
        """Returns what `save` was given, or says why the run cannot go on from the file."""
        try:
            snapshot, run = model_file.load(self.name, work_dir)
        except DataError as error:
            raise DataError(f"cannot resume: {error}; {OR_AFRESH}") from None
        if run is None:
            raise DataError(
                f"{self.name} is a model and not a checkpoint; to train it further, give it as "
                "continue_from (--continue-from)"
            )
        if run.get("ranks", 1) != self._ranks and not run.get("finished"):
            raise UsageError(
                f"cannot resume {self.name}: the number of ranks (--mpi) is {self._ranks}, but "
                f"was {run.get('ranks', 1)}; put that back, {OR_AFRESH}"
            )
        self.is_ours = True
        try:
            return snapshot, _checked_info(run, snapshot.draft)
        except (TypeError, KeyError, ValueError) as error:
            raise DataError(f"cannot resume: {self.name} is damaged: {error}") from None


@contextmanager
def claimed(checkpoint: Checkpoint | None) -> Iterator[None]:
    """Keeps other runs from the checkpoint, since two would overwrite each other's work."""
    if checkpoint is None:
        yield
        return
    with output.exclusive(checkpoint.name) as is_free:
        if not is_free:
            raise UsageError(
                f"another run is using the checkpoint {checkpoint.name}; wait for it to end, or "
                "name another file"
            )
        yield
