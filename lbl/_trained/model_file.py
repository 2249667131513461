"""A whole model, or a checkpoint, in one file. docs/model-file.md describes the format."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, NamedTuple

from lbl._base.errors import DataError, LBLError, UsageError
from lbl._io.container import has_checksum, is_cut_in_checksum, is_intact, read_array, write_arrays
from lbl._io.locations import shown
from lbl._io.output import write
from lbl._io.protected import MODEL_HEADER, ZIP_MAGIC, begins_a_model, holds_a_model
from lbl._io.reading import open_seekable
from lbl._serving import contents
from lbl._trained.members import FORMAT_VERSION, Header, MemberReader, members_of, upgraded
from lbl._trained.snapshot import Snapshot
from lbl._trained.soundness import UnsoundError, check_soundness
from lbl._trained.trained_model import TrainedModel
from lbl._version import VERSION

_HEAD = 64  # bytes that show the format


class Stored(NamedTuple):
    """What a file holds."""

    snapshot: Snapshot
    run: Header | None  # how far the run had come, if the file is a checkpoint

    def as_model(self) -> TrainedModel:
        return self.snapshot.as_model()


def save(name: str, model: TrainedModel) -> None:
    """Writes a model's file."""
    with write(name) as file:
        write_arrays(file, members_of(Snapshot(model), None), model.settings.threads)


def save_checkpoint(name: str, snapshot: Snapshot, run: Mapping[str, object]) -> None:
    """Writes a checkpoint, with `run` in its header."""
    with write(name) as file:
        write_arrays(file, members_of(snapshot, run), snapshot.draft.settings.threads)


def to_bytes(model: TrainedModel) -> bytes:
    """Returns what `save` would write."""
    file = io.BytesIO()
    write_arrays(file, members_of(Snapshot(model), None))
    return file.getvalue()


def load(name: str, work_dir: str | None = None) -> Stored:
    """Reads a file. If that has to be unpacked or fetched, the copy lies in `work_dir`."""
    with open_seekable(name, begins_a_model, work_dir) as file:
        return read(file, shown(name))


def _header_in(archive: zipfile.ZipFile) -> Header:
    return dict(json.loads(read_array(archive, MODEL_HEADER).tobytes()))


def header_of(name: str) -> Header:
    """Returns a file's header, without any check. It is empty for a file that is no whole model."""
    with (
        open_seekable(name, begins_a_model) as file,
        suppress(zipfile.BadZipFile, KeyError, ValueError),
    ):
        return _header_in(zipfile.ZipFile(file))
    return {}


def refuse_unfinished_run(name: str) -> None:
    """Raises if writing a model under this name would replace the checkpoint of such a run."""
    run = header_of(name).get("run") if holds_a_model(name) else None
    if isinstance(run, dict) and not run.get("finished"):
        raise UsageError(
            f"{name} holds a run that has not finished, which a model would replace; write "
            "another file, or delete that one first"
        )


def read(file: IO[bytes], name: str) -> Stored:
    """Reads and checks an open file. `name` is for messages."""
    archive = _archive_in(file, name)
    try:
        header = _header_in(archive)
        if header["format_version"] > FORMAT_VERSION:
            raise DataError(
                f"{name} is in format version {header['format_version']}, which is newer than the "
                f"{FORMAT_VERSION} that lbl {VERSION} reads; upgrade lbl"
            )
        if not is_intact(file):
            raise _cut_off(name) if is_cut_in_checksum(file) else _altered(name)
        snapshot = MemberReader(archive, upgraded(header, archive.namelist())).snapshot()
        check_soundness(snapshot)
    except (UsageError, UnsoundError) as error:
        raise DataError(f"{name} is not a sound model: {error}") from None
    except (LBLError, MemoryError):
        raise
    except Exception as error:  # damage can surface anywhere in zipfile, numpy or json
        raise _altered(name) from error
    return Stored(snapshot, header.get("run"))


def _archive_in(file: IO[bytes], name: str) -> zipfile.ZipFile:
    """Opens the archive, or says what else the file is."""
    head = file.read(_HEAD)
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        if begins_a_model(head):
            raise (_altered(name) if has_checksum(file) else _cut_off(name)) from None
        is_stub = len(head) < _HEAD and ZIP_MAGIC.startswith(head[: len(ZIP_MAGIC)])
        raise (_cut_off(name) if is_stub else _foreign(name, head)) from None
    if not begins_a_model(head) and f"{MODEL_HEADER}.npy" not in archive.namelist():
        raise DataError(f"{name} is not an lbl model, but some other zip archive")
    return archive


def _foreign(name: str, head: bytes) -> DataError:
    if contents.begins_one(head):
        return DataError(f"{name} is not an lbl model; if it holds vectors, Vectors.load opens it")
    if head[:1] == b"\x80" and b"gensim" in head:
        return DataError(
            f"{name} is not an lbl model but gensim's, a pickle, which is never opened; export it "
            "with model.wv.save_word2vec_format(PATH), and give that as init_vectors"
        )
    return DataError(
        f"{name} is not an lbl model; Model.save and --save-model write those, "
        "and a word2vec file can start a run as init_vectors (--init-vectors)"
    )


def _altered(name: str) -> DataError:
    return DataError(f"{name} has been altered or damaged: its checksum does not match")


def _cut_off(name: str) -> DataError:
    return DataError(f"{name} is cut off; copy it again")
