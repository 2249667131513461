"""Opens a file of vectors or a model, whichever it is."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

from lbl._base.system import default_work_dir
from lbl._io.archives import one_file
from lbl._io.blocks import Blocks, peek
from lbl._io.locations import shown
from lbl._io.protected import begins_a_model
from lbl._io.reading import is_plain_file, open_seekable, spool
from lbl._io.sources import split_member
from lbl._serving import contents
from lbl._serving.contents import Contents
from lbl._serving.word2vec_reader import is_numpys, read_vectors
from lbl._text.options import CorpusOptions

if TYPE_CHECKING:
    from lbl._trained.trained_model import TrainedModel

_HEAD = 64  # bytes that show the format


def _seekable(name: str, data: Blocks, work_dir: str | None) -> IO[bytes]:
    """Returns the file itself, or a temporary copy of its `data` if that had to be unpacked."""
    _, member = split_member(name)
    if not member and is_plain_file(name) and not name.lower().endswith(".zip"):
        return open_seekable(name, bool)
    return spool(data, f"a copy of {shown(name)}", work_dir or default_work_dir())


def read_any(
    name: str, decoding: CorpusOptions | None, work_dir: str | None
) -> TrainedModel | Contents:
    """Returns what a model's file, a vectors file, or one in word2vec's format holds."""
    head, data = peek(one_file(name, is_numpys), _HEAD)
    if begins_a_model(head):
        from lbl._trained import model_file

        with _seekable(name, data, work_dir) as file:
            return model_file.read(file, shown(name)).as_model()
    if contents.begins_one(head):
        with _seekable(name, data, work_dir) as file:
            return contents.mapped(file, shown(name))
    words, vectors = read_vectors(shown(name), data, decoding)
    return Contents.foreign(words, vectors)
