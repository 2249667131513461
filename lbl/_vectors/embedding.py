"""Features for documents, from any vectors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats
from lbl._base.threads import map_on_threads, slices
from lbl._corpus.stream import TokenStream, encode
from lbl._subwords.speller import Speller
from lbl._tokens._sentinels import DROPPED
from lbl._vectors._bags import Bags, WordRows
from lbl._vectors.coverage import Find, doubt_about
from lbl._vectors.new_text import NewText, room_for
from lbl._vectors.topics import Table, Topics

_TASK = 1 << 17  # ids


def shares_of(counts: Counts) -> Floats:
    shares: Floats = (counts / counts.sum()).astype(np.float32)
    return shares


class Embedder:
    """`shares` are the words' of the text. It has nothing of its own that grows with them."""

    def __init__(
        self, vectors: Floats, shares: Floats, topics: Topics, speller: Speller | None = None
    ) -> None:
        self.vectors, self.shares, self.topics, self.speller = vectors, shares, topics, speller
        self._rows = WordRows(vectors, shares, *topics)

    @classmethod
    def of(
        cls, vectors: Floats, counts: Counts, topics: Topics | None, speller: Speller | None = None
    ) -> Embedder:
        shares = shares_of(counts)
        return cls(
            vectors,
            shares,
            topics.filled(vectors) if topics else Topics.without_text(vectors, shares),
            speller,
        )

    def _spelled(self, tokens: Sequence[str]) -> tuple[Flags, WordRows | None]:
        """Which of these unknown tokens subwords can build, and their rows."""
        if not (self.speller and tokens):
            return np.zeros(len(tokens), bool), None
        can_spell = self.speller.can_spell(tokens)
        vectors = self.speller.spell(list(itertools.compress(tokens, can_spell)))
        return can_spell, WordRows(
            vectors, np.zeros(len(vectors), np.float32), vectors[:0], *self.topics[1:]
        )

    def table(self, words: Counts, threads: int, rows: WordRows | None = None) -> Table:
        table = room_for(len(words), self.vectors.shape[1]), np.empty((len(words), 2), np.float32)

        def fill(some: slice) -> None:
            (rows or self._rows).fill(words[some], table[0][some], table[1][some])

        map_on_threads(fill, slices(len(words), 1024), threads)
        return table

    def bags(self, table: Table, more: Table | None = None) -> Bags:
        return Bags(table, more or (table[0][:0], table[1][:0]), self.topics.whitening)

    def of_stream(self, tokens: TokenStream, tables: Sequence[Table], starts: Counts) -> Floats:
        """`starts` are the documents'."""
        features = room_for(len(starts) - 1, self.vectors.shape[1])
        cuts = np.searchsorted(starts, [*range(starts[0], starts[-1], _TASK), starts[-1]])

        def fill(documents: tuple[int, int]) -> None:
            (row, last), bags = documents, self.bags(*tables)
            for at in range(starts[row], stop := starts[last], 2 * _TASK):
                row += bags.feed(tokens.read(at, min(at + 2 * _TASK, stop)), features[row:last])[1]

        map_on_threads(fill, list(itertools.pairwise(np.unique(cuts).tolist())), tokens.threads)
        return features

    def of_corpus(self, text: NewText, find: Find) -> tuple[Floats, str]:
        """Returns each document's features, and any doubt about the unknown tokens."""
        rows = text.rows(find)
        is_unknown = rows < 0
        words, word_numbers = np.unique(rows[~is_unknown], return_inverse=True)
        others = text.corpus.counts.select(is_unknown).tokens() if self.speller else []
        can_spell, spelled = self._spelled(others)
        built = np.flatnonzero(is_unknown)[np.flatnonzero(can_spell)]
        places = np.full(len(rows), DROPPED, np.uint32)
        places[~is_unknown] = word_numbers
        places[built] = len(words) + np.arange(len(built))
        tables = (
            self.table(words, text.threads),
            self.table(np.arange(len(built)), text.threads, spelled),
        )
        doubt = text.doubt_about(places == DROPPED, find)
        tokens = encode(text.corpus, places, text.cache, text.threads)
        return self.of_stream(tokens, tables, tokens.document_starts), doubt

    def of_tokens(self, documents: list[list[str]], find: Find) -> tuple[Floats, str | None]:
        """Returns the same as `of_corpus`, with no file and no thread. The doubt is None if there
        is nothing at all to warn of."""
        features = np.empty((len(documents), self.vectors.shape[1]), np.float32)
        is_full = True
        unknown: list[str] = []
        for number, tokens in enumerate(documents):
            rows = list(map(find, tokens))
            spelled = None
            if self.speller and None in rows:
                distinct = list({t for t, row in zip(tokens, rows, strict=True) if row is None})
                can_spell, spelled = self._spelled(distinct)
                built = {t: ~n for n, t in enumerate(itertools.compress(distinct, can_spell))}
                rows = list(map(built.get, tokens, rows))
            if None in rows:
                unknown += [t for t, row in zip(tokens, rows, strict=True) if row is None]
            is_full &= self._rows.features(rows, spelled, features, number)
        doubt = ""
        if unknown:
            counted = zip(unknown, itertools.repeat(1))
            doubt = doubt_about(counted, len(unknown), sum(map(len, documents)), find)
        return features, None if is_full and not doubt else doubt
