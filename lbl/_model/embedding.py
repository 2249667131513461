"""Features for documents, from any model."""

from __future__ import annotations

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
from lbl._tokens.counts import TokenCounts

_TASK = 1 << 17  # ids


class Embedder:
    def __init__(self, state: State) -> None:
        self._state, self._vectors = state, state.default_vectors()
        self._shares = state.vocabulary.counts / state.vocabulary.counts.sum()
        topics = state.topics or Topics.without_text(self._vectors, self._shares)
        self._topics = topics.filled(self._vectors)
        self._head = self._topics.head(self._shares)

    def all_other_words(self) -> Table:
        first = len(self._topics.rows)
        return self._topics.tail(self._vectors[first:], self._shares[first:])

    def _other_words(self, tokens: TokenCounts) -> tuple[Ids, Table]:
        """Each token's number, and the rows of those that the topics lack."""
        state, first = self._state, len(self._topics.rows)
        places = state.vocabulary.places_of(tokens)
        others = np.flatnonzero((places >= first) & (places != DROPPED))
        vectors, shares = self._vectors[places[others]], self._shares[places[others]]
        if state.subwords and (is_unknown := places == DROPPED).any():
            unknown = tokens.select(is_unknown).tokens()
            can_spell = state.subwords.can_spell(unknown)
            kind = state.settings.kind.default_vectors
            spelled = state.subwords.spell(list(itertools.compress(unknown, can_spell)), kind)
            others = np.append(others, np.flatnonzero(is_unknown)[can_spell])
            vectors, shares = np.concatenate([vectors, spelled]), np.pad(shares, (0, len(spelled)))
        places[others] = first + np.arange(len(others))
        return places, self._topics.tail(vectors, shares)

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
        places, tail = self._other_words(text.corpus.counts)
        tokens = encode(text.corpus, places, text.cache, text.threads)
        features = self.of_stream(tokens, tail, tokens.document_starts(text.threads), text.threads)
        warn_of_zeros(features, ids := text.corpus.read_ids())
        return ids, features
