"""Features for documents, from any vectors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._base.threads import map_on_threads, slices
from lbl._serving._bags import Bags, WordRows
from lbl._serving.coverage import Find, doubt_about
from lbl._serving.topics import Table, Topics
from lbl._subwords.ngram_table import NgramTable

_SURELY_FREE = 1 << 24  # bytes


def room_for(documents: int, dim: int) -> Floats:
    """Returns an empty matrix, or says that memory is too small for it."""
    size = 4 * documents * dim
    if size > _SURELY_FREE and size > free_memory():
        raise OutOfMemoryError(
            f"{documents:,} documents need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; take fewer at a time"
        )
    return np.empty((documents, dim), np.float32)


def shares_of(counts: Counts) -> Floats:
    shares: Floats = (counts / counts.sum()).astype(np.float32)
    return shares


class Embedder:
    """`shares` are the words' of the text. It has nothing of its own that grows with them."""

    def __init__(
        self, vectors: Floats, shares: Floats, topics: Topics, ngram_table: NgramTable | None = None
    ) -> None:
        self.vectors, self.shares, self.topics, self.ngram_table = (
            vectors,
            shares,
            topics,
            ngram_table,
        )
        self._rows = WordRows(vectors, shares, *topics)

    @classmethod
    def of(
        cls,
        vectors: Floats,
        counts: Counts,
        topics: Topics | None,
        ngram_table: NgramTable | None = None,
    ) -> Embedder:
        shares = shares_of(counts)
        return cls(
            vectors,
            shares,
            topics.filled(vectors) if topics else Topics.without_text(vectors, shares),
            ngram_table,
        )

    def unknown_rows(self, tokens: Sequence[str]) -> tuple[Flags, WordRows | None]:
        """Which of these unknown tokens subwords can build, and their rows."""
        if not (self.ngram_table and tokens):
            return np.zeros(len(tokens), bool), None
        can_build = self.ngram_table.can_build(tokens)
        vectors = self.ngram_table.build(list(itertools.compress(tokens, can_build)))
        return can_build, WordRows(
            vectors, np.zeros(len(vectors), np.float32), vectors[:0], *self.topics[1:]
        )

    def table(self, words: Counts, threads: int, rows: WordRows | None = None) -> Table:
        table = room_for(len(words), self.vectors.shape[1]), np.empty((len(words), 2), np.float32)

        def fill(some: slice) -> None:
            (rows or self._rows).fill(words[some], table[0][some], table[1][some])

        map_on_threads(fill, slices(len(words), 1024), threads)
        return table

    def table_of_all_words(self, threads: int) -> Table:
        return self.table(np.arange(len(self.vectors)), threads)

    def bags(self, table: Table, more: Table | None = None) -> Bags:
        return Bags(table, more or (table[0][:0], table[1][:0]), self.topics.whitening)

    def of_tokens(self, documents: list[list[str]], find: Find) -> tuple[Floats, str | None]:
        """Returns each document's features, with no file and no thread, and any doubt about the
        unknown tokens. That is None if there is nothing at all to warn of."""
        features = np.empty((len(documents), self.vectors.shape[1]), np.float32)
        is_full = True
        unknown: list[str] = []
        for number, tokens in enumerate(documents):
            rows = list(map(find, tokens))
            spelled = None
            if self.ngram_table and None in rows:
                distinct = list({t for t, row in zip(tokens, rows, strict=True) if row is None})
                can_build, spelled = self.unknown_rows(distinct)
                built = {t: ~n for n, t in enumerate(itertools.compress(distinct, can_build))}
                rows = list(map(built.get, tokens, rows))
            if None in rows:
                unknown += [t for t, row in zip(tokens, rows, strict=True) if row is None]
            is_full &= self._rows.features(rows, spelled, features, number)
        doubt = ""
        if unknown:
            counted = zip(unknown, itertools.repeat(1))
            doubt = doubt_about(counted, len(unknown), sum(map(len, documents)), find)
        return features, None if is_full and not doubt else doubt
