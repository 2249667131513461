"""The ids of documents that are files with absolute paths.

Such an id leaves out a *root*, so that a model does not give away where its text lay. The model
keeps a digest of each root. A file thus gets the same id again, and a file of the same name under
another root gets another.
"""

from __future__ import annotations

import dataclasses
import hashlib
import os
from collections.abc import Collection, Iterator, Sequence

from lbl._corpus.documents import Batch, DocumentIds
from lbl._tokens.tokenizer import plain_spelling

_DIGEST_LENGTH = 16  # hexadecimal digits


def _digest(root: str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:_DIGEST_LENGTH]


def _roots_of(path: str) -> Iterator[str]:
    """Yields the folders above a path, each with its last slash, the longest first."""
    return (path[: at + 1] for at in reversed(range(len(path))) if path[at] == "/")


def spellings_of_id(id: str, digests: Collection[str]) -> list[str]:
    """Returns what to look a document up by, in a model with these digests of roots."""
    plain = plain_spelling(id)
    spellings = [id, plain]
    if digests and os.path.isabs(plain):
        known_roots = (root for root in _roots_of(plain) if _digest(root) in digests)
        spellings += [plain.removeprefix(root) for root in known_roots]
    return spellings


def _path_of(file: Batch) -> str:
    return file.root + file.ids[0]


def _old_id(path: str, old: DocumentIds, digests: Collection[str]) -> str | None:
    """Returns the id that a model has for the file at this path, or None if it has none."""
    for spelling in spellings_of_id(path, digests):
        if old.find(spelling) is not None:
            return spelling
    return None


def _free_root(files: Sequence[Batch], old: DocumentIds) -> str:
    """Returns the longest root that gives none of these new files the id of an old document."""
    for root in _roots_of(files[0].root):
        if all(old.find(_path_of(file)[len(root) :]) is None for file in files):
            return root
    return ""


def placed_after(
    new: DocumentIds, old: DocumentIds, digests: tuple[str, ...]
) -> tuple[DocumentIds, tuple[str, ...]]:
    """Returns a model's `old` ids followed by the `new` ones, and the digests of all their roots.
    `digests` are the model's. A file that the model knows gets its old id again."""
    files = {number: batch for number, batch in enumerate(new.batches) if batch.root}
    ids: dict[int, str] = {}
    unknown: dict[int, Batch] = {}
    for number, file in files.items():
        if (id := _old_id(_path_of(file), old, digests)) is not None:
            ids[number] = id
        else:
            unknown[number] = file
    if unknown:
        root = _free_root(list(unknown.values()), old)
        for number, file in unknown.items():
            ids[number] = _path_of(file)[len(root) :]
        digests = tuple(dict.fromkeys([*digests, _digest(root)]))

    batches = list(new.batches)
    for number, id in ids.items():
        batches[number] = dataclasses.replace(files[number], ids=[id], root="")
    return DocumentIds([*old.batches, *batches]), digests
