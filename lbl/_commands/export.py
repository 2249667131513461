"""Writes what lbl-train was asked for, and keeps the model if that fails."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from lbl._base.errors import ClosedPipeError, FileError
from lbl._base.progress import tell
from lbl._base.system import default_work_dir
from lbl._commands.shell import Terminated, output_name
from lbl._fit.training import Result
from lbl._io.output import is_stream
from lbl._model.model import Model
from lbl._trained import model_file

Output = tuple[str | None, Callable[[str], None]]  # a name if it is asked for, and its writer


@contextmanager
def keeping(result: Callable[[], Result]) -> Iterator[None]:
    """A signal, or a lack of memory, does not cost the training that is done."""
    try:
        yield
    except (KeyboardInterrupt, Terminated, MemoryError):
        tell(_what_is_kept(result(), None))
        raise


def export(
    result: Result, model_name: str | None, vectors: Sequence[Output], extras: Sequence[Output]
) -> str:
    """One output that fails does not cost the others. Returns a line on what was written."""
    model, written = result.model, list[str]()
    failures: dict[str, FileError] = {}
    # The model goes first, as all else can be had from it.
    for name, write in [(model_name, model.save), *vectors, *extras]:
        if name:
            try:
                write(name)
                written.append(name)
            except FileError as error:
                failures[name] = error
    summary = [f"wrote {', '.join(map(output_name, written))}"] if written else []
    if not failures:
        return summary[0]
    lost = [error for name, error in failures.items() if name not in dict(extras)]
    if not all(isinstance(error, ClosedPipeError) for error in lost):
        is_saved = model_name in written and not is_stream(model_name)
        summary.append(_what_is_kept(result, model_name if is_saved else None))
    raise FileError(None, "; ".join([*map(str, failures.values()), *summary]))


def _what_is_kept(result: Result, saved: str | None) -> str:
    if result.checkpoint:
        return (
            f"the trained model is in {result.checkpoint}, and a rerun with --resume only exports"
        )
    if not (saved := saved or _rescue(result.model)):
        return "the model could not be kept in the work, temporary, current or home folder either"
    return (
        f"the trained model is in {saved}, and lbl.Model.load({saved!r}).save_word2vec_format(PATH)"
        " exports it"
    )


def _rescue(model: Model) -> str | None:
    folders = model.settings.work_dir, default_work_dir(), os.curdir, os.path.expanduser("~")
    for folder in dict.fromkeys(filter(None, folders)):
        with suppress(OSError):
            name = os.path.abspath(os.path.join(folder, f"lbl-rescued-{secrets.token_hex(4)}.lbl"))
            model_file.save(name, model._trained)  # subwords can be fitted after loading
            return name
    return None
