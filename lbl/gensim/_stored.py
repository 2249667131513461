"""The file of a saved model: a zip archive, with no pickle.

It holds `lbl-gensim.json` (the format's version, the arguments, keys and counts), an `.npy` file
for each matrix, and lbl's own model file, `model.lbl`.
"""

from __future__ import annotations

import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lbl import Model, __version__
from lbl._base.arrays import Array
from lbl._base.errors import DataError, UsageTypeError

FORMAT_VERSION = 1
_HEADER = "lbl-gensim.json"
_MODEL = "model.lbl"


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, Array]
    model: Model | None  # until it has been trained


def for_json(name: str, value: object) -> object:
    """Returns an attribute's value, if a file without pickles can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        raise UsageTypeError(
            f"the attribute {name!r} holds {type(value).__name__}, which JSON cannot; delete it, "
            "and store it beside the model"
        ) from None
    return value


def to_bytes(stored: Stored) -> bytes:
    header = {"format_version": FORMAT_VERSION, "written_by": __version__, **stored.header}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, tempfile.TemporaryDirectory() as folder:
        archive.writestr(_HEADER, json.dumps(header))
        for name, array in stored.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        if stored.model:
            stored.model.save(Path(folder, _MODEL))
            archive.write(Path(folder, _MODEL), _MODEL)
    return file.getvalue()


def foreign(name: str) -> DataError:
    return DataError(
        f"{name} was saved by gensim itself, as a pickle, which lbl never opens; load it with "
        "gensim's own class, before any patch(), and keep its wv"
    )


def from_bytes(data: bytes, name: str) -> Stored:
    if data.startswith(b"\x80"):
        raise foreign(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(archive, name)
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise DataError(f"{name} is cut off or damaged, or is no model of lbl.gensim") from error


def _read(archive: zipfile.ZipFile, name: str) -> Stored:
    header = json.loads(archive.read(_HEADER))
    if header["format_version"] > FORMAT_VERSION:
        raise DataError(f"{name} was written by lbl {header['written_by']}; upgrade lbl")
    arrays = {
        member.removesuffix(".npy"): np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        for member in archive.namelist()
        if member.endswith(".npy")
    }
    if _MODEL not in archive.namelist():
        return Stored(header, arrays, None)
    with tempfile.TemporaryDirectory() as folder:
        return Stored(header, arrays, Model.load(archive.extract(_MODEL, folder)))
