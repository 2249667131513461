"""Checks the names of a command's outputs, before the work begins."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Sequence

from lbl._io.locations import shown, suffix
from lbl._io.output import check_outputs, files_among

_ARGUMENTS_WITH_INPUTS = (
    "subject",
    "among",
    "read_vocab",
    "stop_words",
    "phrase_list",
    "init_vectors",
)
_FLAGS_THAT_WRITE_MODELS = ("--save-model", "--checkpoint")
_SUFFIXES_OF_OTHER_FORMATS = (".lbl", ".npy", ".npz", ".model", ".kv", ".pkl")


def output_name(name: str) -> str:
    """Returns what messages call an output."""
    return "standard output" if name == "-" else shown(name)


def warn_of_misleading_name(flag: str, name: str | None) -> None:
    """Warns if the name of a file in word2vec's format promises some other format."""
    if suffix(name or "") in _SUFFIXES_OF_OTHER_FORMATS:
        warnings.warn(
            f"{flag} writes word2vec's format, whatever the name; lbl-train's --save-model writes "
            "a whole model, which numpy.load reads too",
            RuntimeWarning,
            stacklevel=1,
        )


def check_files(
    args: argparse.Namespace, outputs: dict[str, str | None], sources: Sequence[object] = ()
) -> None:
    """Raises if one of `outputs`, which are keyed by their flags, cannot be written or is also an
    input. The inputs are the text's `sources`, and the other files that `args` names."""
    if all(name is None for name in outputs.values()):
        return
    validation = getattr(args, "validation", None) or ()
    other_inputs = files_among(*(getattr(args, name, None) for name in _ARGUMENTS_WITH_INPUTS))
    inputs = [*sources, *validation, *other_inputs]
    # Only --save-model may replace the model that is continued, as it holds all that one did.
    continued = files_among(getattr(args, "continue_from", None))
    check_outputs(outputs | {"--save-model": None}, inputs + continued, _FLAGS_THAT_WRITE_MODELS)
    check_outputs(outputs, inputs, _FLAGS_THAT_WRITE_MODELS)
