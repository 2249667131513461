"""Writes what lbl-train was asked for, and keeps the model if that fails."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from lbl._base.errors import ClosedPipeError, FileError
from lbl._base.progress import tell
from lbl._base.system import default_work_dir
from lbl._commands.outputs import output_name
from lbl._commands.shell import Terminated
from lbl._fit.training import Result
from lbl._io.output import is_stream
from lbl._model.model import Model
from lbl._trained import model_file


class Output(NamedTuple):
    """A file that may have been asked for, and the function that writes a file of that name."""

    name: str | None
    write: Callable[[str], None]


@contextmanager
def keeping(result: Callable[[], Result]) -> Iterator[None]:
    """Saves the model that `result` returns, and says where, if a signal or a lack of memory ends
    this block."""
    try:
        yield
    except (KeyboardInterrupt, Terminated, MemoryError):
        tell(_keep(result(), None))
        raise


def export(
    result: Result, model_name: str | None, vectors: Sequence[Output], extras: Sequence[Output]
) -> str:
    """Writes the model, the `vectors` and the `extras`, and returns a line that names the files.

    One output that fails does not cost the others. The error then says where the model is kept,
    unless only `extras` failed, or pipes whose readers had left.
    """
    written: list[str] = []
    failures: dict[str, FileError] = {}
    # The model goes first, as all else can be had from it.
    for name, write in [Output(model_name, result.model.save), *vectors, *extras]:
        if name:
            try:
                write(name)
                written.append(name)
            except FileError as error:
                failures[name] = error
    summary = [f"wrote {', '.join(map(output_name, written))}"] if written else []
    if not failures:
        return summary[0]
    extra_names = {extra.name for extra in extras}
    losses = [error for name, error in failures.items() if name not in extra_names]
    if not all(isinstance(error, ClosedPipeError) for error in losses):
        is_saved = model_name in written and not is_stream(model_name)
        summary.append(_keep(result, model_name if is_saved else None))
    raise FileError(None, "; ".join([*map(str, failures.values()), *summary]))


def _keep(result: Result, saved: str | None) -> str:
    """Saves the model, unless a checkpoint or the file `saved` has it. Returns where it is, as a
    message."""
    if result.checkpoint:
        return (
            f"the trained model is in {result.checkpoint}, and a rerun with --resume only exports"
        )
    saved = saved or _rescue(result.model)
    if not saved:
        return "the model could not be kept in the work, temporary, current or home folder either"
    return (
        f"the trained model is in {saved}, and lbl.Model.load({saved!r}).save_word2vec_format(PATH)"
        " exports it"
    )


def _rescue(model: Model) -> str | None:
    """Saves the model in the first folder that takes it, and returns the file's name."""
    folders = model.settings.work_dir, default_work_dir(), os.curdir, os.path.expanduser("~")
    for folder in dict.fromkeys(filter(None, folders)):
        with suppress(OSError):
            name = os.path.abspath(os.path.join(folder, f"lbl-rescued-{secrets.token_hex(4)}.lbl"))
            model_file.save(name, model._trained)  # subwords can be fitted after loading
            return name
    return None
