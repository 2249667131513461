"""A corpus as the ids of a vocabulary's words, which is what the training threads read."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lbl._base.arrays import Counts, Ids
from lbl._base.threads import each_on_threads, map_on_threads
from lbl._corpus._ids import digest, renumber
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.tokenized import Tokenized
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

T = TypeVar("T")
_PIECE, _GLANCE = 1 << 18, 1 << 14  # ids that are read at once


@dataclass(frozen=True, eq=False)
class TokenStream:
    """Word ids and boundaries, in order. Extent i holds the places from `starts[i]` to
    `starts[i + 1]`. It lies in the cache's file `files[i]`, after `offsets[i]` other ids."""

    cache: TokenCache
    files: Counts
    offsets: Counts
    starts: Counts
    n_words: int
    n_documents: int
    threads: int  # for passes over it

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def descriptors(self) -> Counts:
        """Of each extent's file, for compiled code."""
        return np.array([file.descriptor for file in self.cache.files], np.int64)[self.files]

    def read(self, start: int, stop: int) -> Ids:
        parts = [np.empty(0, np.uint32)]
        extent = int(np.searchsorted(self.starts, start, "right")) - 1
        while start < min(stop, len(self)):
            end = min(stop, int(self.starts[extent + 1]))
            offset = int(self.offsets[extent] + start - self.starts[extent])
            parts.append(self.cache.files[self.files[extent]].read(offset, end - start))
            start, extent = end, extent + 1
        return parts[1] if len(parts) == 2 else np.concatenate(parts)

    def _map_pieces(self, function: Callable[[Ids, int], T]) -> list[T]:
        """`function(ids, their place)` over the whole stream."""
        places = range(0, len(self), _PIECE)
        return map_on_threads(
            lambda at: function(self.read(at, at + _PIECE), at), places, self.threads
        )

    def digest(self) -> int:
        return sum(self._map_pieces(digest)) % 2**64

    @functools.cached_property
    def document_starts(self) -> Counts:
        """And the place after the last document."""
        ends = self._map_pieces(lambda ids, at: np.flatnonzero(ids == END_DOCUMENT) + at + 1)
        return np.concatenate([[0], *ends])

    def repeats(self) -> float:
        """The share of words that are the same as the one before, or as the one before that,
        whichever is more, beyond what chance would give. It is taken from a few hundred places."""
        places = range(0, len(self), max(len(self) // 256, 256))
        gap = np.full(2, END_RECORD, np.uint32)
        ids = np.concatenate([gap, *(np.append(self.read(at, at + 256), gap) for at in places)])
        threes = np.stack([ids[:-2], ids[1:-1], ids[2:]])
        threes = threes[:, threes.max(axis=0) < END_RECORD]
        if threes.shape[1] < 256:
            return 0
        chance = np.square(np.unique(threes[0], return_counts=True)[1] / threes.shape[1]).sum()
        return float((threes[1:] == threes[0]).mean(axis=1).max() - chance)

    def lone_uses(self, n_words: int, in_document: bool) -> Counts:
        """Returns how often each word stands in a record, or a document, that has no other word."""

        def lone_runs(start: int) -> tuple[Ids, Counts]:
            """The words and lengths of such records that begin in this piece."""
            ids = self.read(max(start - 1, 0), start + _PIECE + _GLANCE)
            if not start:
                ids = np.append(np.uint32(END_DOCUMENT), ids)
            ends = np.flatnonzero(ids == END_DOCUMENT if in_document else ids >= END_RECORD)
            firsts, lasts = ends[:-1] + 1, ends[1:] - 1
            may_be = (firsts <= _PIECE) & (ids[firsts] == ids[lasts]) & (ids[firsts] < END_RECORD)
            firsts, lasts = firsts[may_be], lasts[may_be]
            is_lone = firsts == lasts
            for number in np.flatnonzero(~is_lone & (ids[firsts] == ids[firsts + 1])).tolist():
                is_lone[number] = (ids[firsts[number] : lasts[number]] == ids[lasts[number]]).all()
            return ids[firsts[is_lone]], (lasts - firsts + 1)[is_lone]

        uses = np.zeros(n_words, np.int64)
        for ids, lengths in each_on_threads(lone_runs, range(0, len(self), _PIECE), self.threads):
            np.add.at(uses, ids, lengths)
        return uses

    def has_neighbours(self) -> bool:
        """Whether any word follows another. Nearly always, the first look settles it."""
        for start in range(0, len(self), _GLANCE):
            is_word = self.read(start, start + _GLANCE + 1) < END_RECORD
            if (is_word[1:] & is_word[:-1]).any():
                return True
        return False


def encode(corpus: Tokenized, places: Ids, cache: TokenCache, threads: int) -> TokenStream:
    """Write the corpus to `cache`, with each token as its entry in `places`, unless that is
    DROPPED. What lies in that cache already is overwritten, so text that is read for one run takes
    its room on disk only once."""
    id_maps = corpus.id_maps(places)

    def rewrite(extent: Extent) -> tuple[int, ...]:
        ids, words, documents = renumber(extent.read(), id_maps[extent.store])
        own = next((file for file in cache.files if file is extent.store), None)
        file = own or cache.next_file()
        file.write(start := extent.start if own else file.reserve(len(ids)), ids)
        return cache.files.index(file), start, len(ids), words, documents

    table = np.array(map_on_threads(rewrite, corpus.extents, threads), np.int64).reshape(-1, 5)
    files, offsets, lengths, words, documents = table[table[:, 2] > 0].T.copy()
    starts, sums = np.append(0, lengths.cumsum()), (int(words.sum()), int(documents.sum()))
    return TokenStream(cache, files, offsets, starts, *sums, threads)
