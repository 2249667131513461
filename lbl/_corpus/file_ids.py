"""The ids of documents that are files with absolute paths.

Such an id leaves out a *root*, so that a model does not give away where its text lay. The model
keeps a digest of each root. A file thus gets the same id again, and a file of the same name under
another root gets another.
"""

from __future__ import annotations

import dataclasses
import hashlib
import os
from collections.abc import Collection, Iterator

from lbl._corpus.documents import Batch, DocumentIds
from lbl._tokens.tokenizer import plain_spelling


def _digest(root: str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def _roots_of(path: str) -> Iterator[str]:
    """Yields the folders above a path, each with its last slash, the longest first."""
    return (path[: at + 1] for at in reversed(range(len(path))) if path[at] == "/")


def spellings_of_id(id: str, digests: Collection[str]) -> list[str]:
    """Returns what to look a document up by, in a model with these digests of roots."""
    plain = plain_spelling(id)
    roots = _roots_of(plain) if digests and os.path.isabs(plain) else ()
    return [id, plain, *(plain[len(root) :] for root in roots if _digest(root) in digests)]


def placed_after(
    new: DocumentIds, old: DocumentIds, digests: tuple[str, ...]
) -> tuple[DocumentIds, tuple[str, ...]]:
    """Returns a model's `old` ids followed by the `new` ones, and the digests of their roots."""
    files = [batch for batch in new.batches if batch.root]
    ids: dict[int, str] = {}
    strangers = []
    for batch in files:
        spellings = spellings_of_id(batch.root + batch.ids[0], digests)
        if known := [name for name in spellings if old.find(name) is not None]:
            ids[id(batch)] = known[0]
        else:
            strangers.append(batch)
    if strangers:
        paths = [batch.root + batch.ids[0] for batch in strangers]
        for root in [*_roots_of(strangers[0].root), ""]:
            if all(old.find(path[len(root) :]) is None for path in paths):
                break
        ids |= {id(batch): path[len(root) :] for batch, path in zip(strangers, paths, strict=True)}
        digests = tuple(dict.fromkeys([*digests, _digest(root)]))

    def placed(batch: Batch) -> Batch:
        return dataclasses.replace(batch, ids=[ids[id(batch)]], root="") if batch.root else batch

    return DocumentIds([*old.batches, *map(placed, new.batches)]), digests
