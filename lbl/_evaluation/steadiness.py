"""How many of a word's ten nearest words two models agree on."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from lbl._base.errors import DataError
from lbl._vectors.vectors import Vectors

NEAREST = 10
_BANDS, _ASKED = (0, 1000, 10_000, 50_000), 300  # where each band of ranks begins; words in it


def score(one: Vectors, other: Vectors) -> dict[str, Any]:
    index = {word: row for row, word in enumerate(other.words)}
    theirs = np.array([index.get(word, -1) for word in one.words])
    if (theirs < 0).all():
        raise DataError("the two sets of vectors have no word in common")
    bands = []
    for first, last in itertools.pairwise([*(n for n in _BANDS if n < len(theirs)), len(theirs)]):
        rows = first + np.flatnonzero(theirs[first:last] >= 0)
        rows = rows[np.linspace(0, len(rows), min(len(rows), _ASKED), False).astype(int)]
        words = [one.words[row] for row in rows]
        lists = [vectors.nearest(words, topn=NEAREST)[0] for vectors in (one, other)]
        shared = [len({*theirs[a[a >= 0]]} & {*b[b >= 0]}) for a, b in zip(*lists, strict=True)]
        mean = sum(shared) / len(rows) if len(rows) else None
        bands.append({"from": first + 1, "to": last, "asked": len(rows), "shared": mean})
    return {"bands": bands}
