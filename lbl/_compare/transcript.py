"""A compared text as it was read, kept on disk so that passages can be quoted from it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts
from lbl._corpus.cache import TokenCache
from lbl._corpus.stream import encode
from lbl._new_text.reading import NewText
from lbl._tokens._sentinels import END_RECORD

REACH = 15  # tokens on each side of a use
NO_TOKEN = -1
_MOST_USES = 2000  # of a word in a group, from which passages are chosen; of more, a sample
_READ_REACH = 2 * REACH + 1  # ids, as a record may end after every token


class Windows(NamedTuple):
    """Some uses of a word, in the order of the text."""

    places: Counts
    documents: Counts
    tokens: Counts  # a row for each use, with the word in the middle and NO_TOKEN past the document


def _sample(places: Counts) -> Counts:
    return places[:: math.ceil(len(places) / _MOST_USES) or 1].copy()


class Transcript:
    """Has all the text's tokens, with or without a vector. `rows` has the row of each distinct one
    in the vectors, or -1, and `members` the documents of each group in the text."""

    def __init__(
        self, text: NewText, rows: Counts, members: Mapping[Hashable, Counts], cache: TokenCache
    ) -> None:
        self.rows = rows
        self.document_ids = text.corpus.read_ids()
        self._members = members
        self._tokens = text.corpus.counts
        self._stream = encode(
            text.corpus, np.arange(len(rows), dtype=np.uint32), cache, text.threads
        )
        # People ask about one word in group after group, and one search serves them all.
        self._last_search: tuple[int, dict[Hashable, Counts]] = (-1, {})

    @property
    def document_starts(self) -> Counts:
        """The place where each document begins, and then the place after the last document."""
        return self._stream.document_starts

    def _documents_at(self, places: Counts) -> Counts:
        return np.searchsorted(self.document_starts, places, "right") - 1

    def _places_by_group(self, row: int) -> dict[Hashable, Counts]:
        """Returns for each group the places of the word in this row of the vectors."""
        found = [
            self._stream.places_of(token) for token in np.flatnonzero(self.rows == row).tolist()
        ]
        places = np.sort(np.concatenate([np.empty(0, np.int64), *found]))
        owners = np.full(self._stream.n_documents, -1, np.int16)
        for number, documents in enumerate(self._members.values()):
            owners[documents] = number
        owners_of_places = owners[self._documents_at(places)]
        return {group: places[owners_of_places == n] for n, group in enumerate(self._members)}

    def counts(self, row: int) -> dict[Hashable, int]:
        """Returns how often each group has the word in this row of the vectors."""
        return {group: len(places) for group, places in self._places_by_group(row).items()}

    def windows(self, row: int, group: Hashable) -> Windows:
        """Returns a group's uses of the word in this row of the vectors."""
        last_row, by_group = self._last_search
        if last_row != row:
            by_group = {name: _sample(own) for name, own in self._places_by_group(row).items()}
            self._last_search = (row, by_group)
        places = by_group[group]
        documents = self._documents_at(places)
        firsts = np.maximum(places - _READ_REACH, self.document_starts[documents])
        stops = np.minimum(places + _READ_REACH, self.document_starts[documents + 1])
        tokens = np.full((len(places), 2 * REACH + 1), NO_TOKEN)
        for window, first, place, stop in zip(tokens, firsts, places, stops, strict=True):
            before, after = np.split(self._stream.read(int(first), int(stop)), [place - first])
            before = before[before < END_RECORD][-REACH:]
            after = after[after < END_RECORD][: REACH + 1]  # which begins with the word
            window[REACH - len(before) : REACH + len(after)] = np.append(before, after)
        return Windows(places, documents, tokens)

    def spelled(self, window: Counts) -> str:
        """Returns the text of a row of `Windows.tokens`."""
        distinct, numbers = np.unique(window[window != NO_TOKEN], return_inverse=True)
        spellings = self._tokens.take(distinct).tokens()
        return " ".join(spellings[number] for number in numbers)
