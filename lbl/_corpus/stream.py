"""A corpus as the ids of a vocabulary's words, which is what the training threads read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.threads import map_on_threads
from lbl._corpus._ids import digest, renumber
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.tokenized import Tokenized
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class TokenStream:
    """Word ids and boundaries, in order. Extent i holds the places from `starts[i]` to
    `starts[i + 1]`. It lies in the cache's file `descriptors[i]`, after `offsets[i]` other ids."""

    # A chunk finds its document by counting from its extent's start.
    longest_extent: ClassVar[int] = 1 << 14

    cache: TokenCache
    descriptors: Counts
    offsets: Counts
    starts: Counts
    documents_before: Counts
    n_words: int

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def n_documents(self) -> int:
        return int(self.documents_before[-1])

    def read(self, start: int, stop: int) -> Ids:
        files = {file.descriptor: file for file in self.cache.files}
        parts = [np.empty(0, np.uint32)]
        extent = int(np.searchsorted(self.starts, start, "right")) - 1
        while start < min(stop, len(self)):
            end = min(stop, int(self.starts[extent + 1]))
            offset = int(self.offsets[extent] + start - self.starts[extent])
            parts.append(files[self.descriptors[extent]].read(offset, end - start))
            start, extent = end, extent + 1
        return np.concatenate(parts)

    def _map_pieces(self, function: Callable[[Ids, int], T], threads: int) -> list[T]:
        """`function(ids, their place)` over the whole stream."""
        step = 16 * self.longest_extent
        places = range(0, len(self), step)
        return map_on_threads(lambda at: function(self.read(at, at + step), at), places, threads)

    def digest(self, threads: int) -> int:
        return sum(self._map_pieces(digest, threads)) % 2**64

    def document_starts(self, threads: int) -> Counts:
        """And the place after the last document."""
        ends = self._map_pieces(
            lambda ids, at: np.flatnonzero(ids == END_DOCUMENT) + at + 1, threads
        )
        return np.concatenate([[0], *ends])

    def absent_words(self, n_words: int, threads: int) -> Flags:
        absent = np.ones(n_words, bool)
        self._map_pieces(lambda ids, _: absent.put(ids[ids < END_RECORD], False), threads)
        return absent

    def repeats(self) -> float:
        """The share of words that are the same as the one before, beyond what chance would give.
        It is taken from a few hundred places."""
        step = max(len(self) // 256, 256)
        places = range(0, len(self) - 1, step)
        pairs = [np.stack([(ids := self.read(at, at + 257))[:-1], ids[1:]]) for at in places]
        first, second = np.concatenate([np.empty((2, 0), np.uint32), *pairs], axis=1)
        first, second = (ids[np.maximum(first, second) < END_RECORD] for ids in (first, second))
        if len(first) < 256:
            return 0
        chance = np.square(np.unique(first, return_counts=True)[1] / len(first)).sum()
        return float((first == second).mean() - chance)

    def lone_words(self, n_words: int, threads: int) -> Flags:
        """Those that never stand beside another word."""
        lone = np.ones(n_words, bool)

        def look(start: int) -> None:
            ids = self.read(start, start + step + 1)
            paired = np.maximum(ids[1:], ids[:-1]) < END_RECORD
            lone[ids[1:][paired]] = lone[ids[:-1][paired]] = False

        map_on_threads(look, range(0, len(self), step := 16 * self.longest_extent), threads)
        return lone

    def has_neighbours(self) -> bool:
        """Whether any word follows another. Nearly always, the first look settles it."""
        for start in range(0, len(self), self.longest_extent):
            is_word = self.read(start, start + self.longest_extent + 1) < END_RECORD
            if (is_word[1:] & is_word[:-1]).any():
                return True
        return False


def encode(corpus: Tokenized, places: Ids, cache: TokenCache, threads: int) -> TokenStream:
    """Write the corpus to `cache`, with each token as its entry in `places`, unless that is
    DROPPED. What lies in that cache already is overwritten, so text that is read for one run takes
    its room on disk only once."""
    id_maps, step = corpus.id_maps(places), TokenStream.longest_extent

    def rewrite(extent: Extent) -> tuple[int, Counts]:
        ids = extent.read()
        kept, words, documents = renumber(ids, id_maps[extent.store], step)
        own = next((file for file in cache.files if file is extent.store), None)
        file = own or cache.next_file()
        file.write(start := extent.start if own else file.reserve(kept), ids[:kept])
        at = np.arange(0, kept, step)
        columns = np.full(len(at), file.descriptor), start + at, np.minimum(step, kept - at)
        return words, np.stack([*columns, documents])

    results = map_on_threads(rewrite, corpus.extents, threads)
    table = np.concatenate([np.empty((4, 0), np.int64), *(part for _, part in results)], axis=1)
    descriptors, offsets, lengths, documents = np.ascontiguousarray(table)
    starts, before = (np.concatenate([[0], sizes.cumsum()]) for sizes in (lengths, documents))
    return TokenStream(cache, descriptors, offsets, starts, before, sum(n for n, _ in results))
