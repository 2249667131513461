"""Words as bags of character n-grams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats, Ids
from lbl._subwords._ngrams import add_up, hash_ngrams
from lbl._tokens.counts import TokenCounts


class Ngrams(NamedTuple):
    """Word i has the n-grams from `starts[i]` to `starts[i + 1]`."""

    starts: Counts
    hashes: Ids

    @classmethod
    def of(cls, words: Sequence[str], lengths: tuple[int, int]) -> Ngrams:
        """Returns the words' n-grams, from the first of `lengths` to the second. As in fastText,
        a word is put between `<` and `>`."""
        lines = "<" + ">\n<".join(words) + ">\n"
        return cls(*hash_ngrams(lines.encode(errors="surrogatepass"), len(words), *lengths))

    @classmethod
    def of_lines(cls, words: TokenCounts, lengths: tuple[int, int]) -> Ngrams:
        """Returns the same as `of`, for words that are lines of UTF-8 already."""
        lines = b"<" + words.lines.tobytes().replace(b"\n", b">\n<")
        return cls(*hash_ngrams(lines, len(words), *lengths))

    @property
    def sizes(self) -> Counts:
        """The number of each word's n-grams."""
        return np.diff(self.starts)

    def sums(self, rows: Floats) -> Floats:
        """Returns for each word the sum of its n-grams' `rows`. An n-gram's row is its hash modulo
        the number of rows."""
        ids = self.hashes % np.uint32(len(rows))
        if rows.dtype != np.float32:  # only the rows that are used get converted
            used, places = np.unique(ids, return_inverse=True)
            rows = rows[used].astype(np.float32)
            ids = places.astype(np.uint32)
        return add_up(rows, self.starts, ids)
