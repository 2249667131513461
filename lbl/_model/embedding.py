"""Features for documents, from any model."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from lbl._base.arrays import Counts, Floats, Ids
from lbl._base.threads import map_on_threads
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream, encode
from lbl._model._bags import Bags
from lbl._model.new_text import NewText, room_for, warn_of_zeros
from lbl._model.state import State
from lbl._model.topics import Table, Topics
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts, TokenIndex

_TASK = 1 << 17  # ids


class Embedder:
    def __init__(self, state: State) -> None:
        self._state, self._vectors = state, state.default_vectors()
        self._shares = state.vocabulary.counts / state.vocabulary.counts.sum()
        topics = state.topics or Topics.without_text(self._vectors, self._shares)
        self._topics = topics.filled(self._vectors)
        self._head = self._topics.head(self._shares)
        others = len(self._vectors) - len(topics.rows)
        self._tail = (
            np.zeros((others, state.settings.dim), np.float32),
            np.zeros((others, 2), np.float32),
        )
        self._is_ready = np.zeros(others, bool)

    @functools.cached_property
    def _index(self) -> TokenIndex:
        return TokenIndex(self._state.vocabulary.token_counts())

    def _with_rows(self, words: Counts, threads: int) -> Table:
        """The table of all words that the topics lack, in which these at least have their rows.
        Each row is worked out once, and memory is only taken for those that are."""
        (rows, terms), first = self._tail, len(self._topics.rows)

        def fill(some: Counts) -> None:
            found = self._topics.tail(self._vectors[first + some], self._shares[first + some])
            rows[some], terms[some] = found
            self._is_ready[some] = True

        missing = words[~self._is_ready[words]]
        map_on_threads(fill, np.split(missing, range(1024, len(missing), 1024)), threads)
        return rows, terms

    def all_other_words(self, threads: int) -> Table:
        return self._with_rows(np.arange(len(self._is_ready)), threads)

    def _other_words(self, tokens: TokenCounts, threads: int) -> tuple[Ids, Table]:
        """Each token's number, and a table with the rows of those that the topics lack."""
        state, first = self._state, len(self._topics.rows)
        places = self._index.places_of(tokens)
        others = np.flatnonzero((places >= first) & (places != DROPPED))
        tail = self._with_rows(words := places[others].astype(np.int64) - first, threads)
        if not state.subwords or not (is_unknown := places == DROPPED).any():
            return places, tail
        unknown = tokens.select(is_unknown).tokens()
        can_spell, kind = state.subwords.can_spell(unknown), state.settings.kind.default_vectors
        vectors = state.subwords.spell(list(itertools.compress(unknown, can_spell)), kind)
        others = np.append(others, np.flatnonzero(is_unknown)[can_spell])
        places[others] = first + np.arange(len(others))
        rows, terms = self._topics.tail(vectors, np.zeros(len(vectors)))
        return places, (np.vstack([tail[0][words], rows]), np.vstack([tail[1][words], terms]))

    def bags(self, tail: Table) -> Bags:
        return Bags(self._head, tail, self._topics.whitening)

    def of_stream(self, tokens: TokenStream, tail: Table, starts: Counts, threads: int) -> Floats:
        """`starts` are the documents'."""
        features = room_for(len(starts) - 1, self._state.settings.dim)
        cuts = np.unique(
            np.searchsorted(starts, [*range(starts[0], starts[-1], _TASK), starts[-1]])
        )

        def fill(documents: tuple[int, int]) -> None:
            (row, last), bags = documents, self.bags(tail)
            for at in range(starts[row], stop := starts[last], 2 * _TASK):
                row += bags.feed(tokens.read(at, min(at + 2 * _TASK, stop)), features[row:last])[1]

        map_on_threads(fill, list(itertools.pairwise(cuts.tolist())), threads)
        return features

    def embed(self, data: Any, progress: bool | None, **given: Any) -> tuple[DocumentIds, Floats]:
        """`given` has `threads` and `work_dir`."""
        text = NewText.read(data, self._state.rules, progress, given)
        places, tail = self._other_words(text.corpus.counts, text.threads)
        tokens = encode(text.corpus, places, text.cache, text.threads)
        features = self.of_stream(tokens, tail, tokens.document_starts, text.threads)
        warn_of_zeros(features, ids := text.corpus.read_ids())
        return ids, features
