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
_WORDS_IN_TASK = 1024


def room_for(documents: int, dim: int) -> Floats:
    """Returns an empty matrix with a row for each document, or raises `OutOfMemoryError`."""
    size = 4 * documents * dim
    if size > _SURELY_FREE and size > free_memory():
        raise OutOfMemoryError(
            f"{documents:,} documents need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; take fewer at a time"
        )
    return np.empty((documents, dim), np.float32)


def shares_of(counts: Counts) -> Floats:
    """Returns each word's share of the text."""
    shares: Floats = (counts / counts.sum()).astype(np.float32)
    return shares


class Embedder:
    """Makes documents' features from their words. `shares` has each word's share of the training
    text. An embedder allocates nothing that grows with the vocabulary."""

    def __init__(
        self, vectors: Floats, shares: Floats, topics: Topics, ngram_table: NgramTable | None = None
    ) -> None:
        self.vectors = vectors
        self.shares = shares
        self.topics = topics
        self.ngram_table = ngram_table
        self._rows = WordRows(vectors, shares, topics.rows, topics.from_vectors, topics.whitening)

    @classmethod
    def of(
        cls,
        vectors: Floats,
        counts: Counts,
        topics: Topics | None,
        ngram_table: NgramTable | None = None,
    ) -> Embedder:
        """Returns an embedder for words with these counts. Where `topics` or some of their rows are
        missing, the vectors stand in for them."""
        shares = shares_of(counts)
        topics = topics.filled(vectors) if topics else Topics.without_text(vectors, shares)
        return cls(vectors, shares, topics, ngram_table)

    def unknown_rows(self, tokens: Sequence[str]) -> tuple[Flags, WordRows | None]:
        """Returns which of these unknown tokens subwords can build, and the rows of those."""
        if not (self.ngram_table and tokens):
            return np.zeros(len(tokens), bool), None
        can_build = self.ngram_table.can_build(tokens)
        vectors = self.ngram_table.build(list(itertools.compress(tokens, can_build)))
        shares = np.zeros(len(vectors), np.float32)
        no_topic_rows = vectors[:0]
        topics = self.topics
        rows = WordRows(vectors, shares, no_topic_rows, topics.from_vectors, topics.whitening)
        return can_build, rows

    def table(self, words: Counts, threads: int, rows: WordRows | None = None) -> Table:
        """Returns the table that `bags` needs for these words. They are numbers in the vocabulary,
        or in `rows` if that is given."""
        source = rows or self._rows
        topic_rows = room_for(len(words), self.vectors.shape[1])
        terms = np.empty((len(words), 2), np.float32)

        def fill(some: slice) -> None:
            source.fill(words[some], topic_rows[some], terms[some])

        map_on_threads(fill, slices(len(words), _WORDS_IN_TASK), threads)
        return topic_rows, terms

    def table_of_all_words(self, threads: int) -> Table:
        """Returns the `table` of the whole vocabulary."""
        return self.table(np.arange(len(self.vectors)), threads)

    def bags(self, table: Table, more: Table | None = None) -> Bags:
        """Returns a `Bags` for one thread, which turns ids into features. The ids number the rows
        of `table`, and then those of `more`."""
        if more is None:
            topic_rows, terms = table
            more = (topic_rows[:0], terms[:0])
        return Bags(table, more, self.topics.whitening)

    def of_tokens(self, documents: list[list[str]], find: Find) -> tuple[Floats, str | None]:
        """Returns each document's features, and the text of any doubt about the unknown tokens.
        In place of that text is None if there is no doubt and no document got zeros.

        This is the quick path for short texts, with no file and no thread."""
        features = np.empty((len(documents), self.vectors.shape[1]), np.float32)
        all_have_words = True
        unknown: list[str] = []
        for number, tokens in enumerate(documents):
            rows = list(map(find, tokens))
            built_rows = None
            if self.ngram_table and None in rows:
                rows, built_rows = self._with_built_words(tokens, rows)
            if None in rows:
                unknown += [token for token, row in zip(tokens, rows, strict=True) if row is None]
            if not self._rows.features(rows, built_rows, features, number):
                all_have_words = False
        doubt = ""
        if unknown:
            counted = zip(unknown, itertools.repeat(1))
            doubt = doubt_about(counted, len(unknown), sum(map(len, documents)), find)
        if all_have_words and not doubt:
            return features, None
        return features, doubt

    def _with_built_words(
        self, tokens: list[str], rows: list[int | None]
    ) -> tuple[list[int | None], WordRows | None]:
        """Builds a document's unknown tokens from subwords. Returns its `rows` with those tokens
        numbered from -1 down, and the rows that these numbers stand for."""
        unknown = list({token for token, row in zip(tokens, rows, strict=True) if row is None})
        can_build, built_rows = self.unknown_rows(unknown)
        built = itertools.compress(unknown, can_build)
        numbers = {token: -1 - place for place, token in enumerate(built)}
        return list(map(numbers.get, tokens, rows)), built_rows
