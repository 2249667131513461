"""Writes what lbl-train was asked for, and keeps the model if that fails."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress

from lbl._commands.shell import output_name
from lbl._errors import ClosedPipeError, FileError
from lbl._files.output import is_stream
from lbl._model import Model
from lbl._system import default_work_dir

Output = tuple[str, Callable[[str], None]]  # a name, and what writes it


def export(model: Model, model_name: str | None, others: Sequence[Output]) -> str:
    """One output that fails does not cost the others. Returns a line on what was written."""
    # The model goes first, as all else can be had from it.
    outputs: list[Output] = [(model_name, model.save)] if model_name else []
    written: list[str] = []
    failures: list[FileError] = []
    for name, write in (*outputs, *others):
        try:
            write(name)
            written.append(name)
        except FileError as error:
            failures.append(error)
    summary = [f"wrote {', '.join(map(output_name, written))}"] if written else []
    if not failures:
        return summary[0] if summary else ""
    if not all(isinstance(failure, ClosedPipeError) for failure in failures):
        is_saved = model_name in written and not is_stream(model_name)
        summary.append(_what_is_kept(model, model_name if is_saved else None))
    raise FileError(None, "; ".join([*map(str, failures), *summary]))


def _what_is_kept(model: Model, saved: str | None) -> str:
    if model._checkpoint:
        return (
            f"the trained model is in {model._checkpoint}, and a rerun with --resume only exports"
        )
    if not (saved := saved or _rescue(model)):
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
            model.save(name)
            return name
    return None
