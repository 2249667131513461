"""A corpus as the ids of a vocabulary's words, which is what the training threads read."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.threads import map_on_threads
from lbl._corpus._ids import digest, mark_pairs, renumber
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.tokenized import TokenizedCorpus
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
        stop = min(stop, len(self))
        ids = np.empty(max(stop - start, 0), np.uint32)
        extent = int(self.starts.searchsorted(start, "right")) - 1
        at = start
        while at < stop:
            end = min(stop, int(self.starts[extent + 1]))
            offset = int(self.offsets[extent] + at - self.starts[extent])
            self.cache.files[self.files[extent]].read_into(offset, ids[at - start : end - start])
            at = end
            extent += 1
        return ids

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

    def has_neighbours(self) -> bool:
        """Whether any word follows another. Nearly always, the first look settles it."""
        for start in range(0, len(self), _GLANCE):
            is_word = self.read(start, start + _GLANCE + 1) < END_RECORD
            if (is_word[1:] & is_word[:-1]).any():
                return True
        return False


class PairedWords:
    """Notes the words that stand beside a different one. A text teaches nothing of the others."""

    def __init__(self, n_words: int, across_records: bool) -> None:
        self.flags: Flags = np.zeros(n_words, bool)
        self._across_records = across_records

    def see(self, ids: Ids) -> list[int]:
        """Takes any stretch of the text, on any thread. Returns ids that stand in for it: to see
        those of all stretches in their order finds the pairs that were cut apart."""
        ends = mark_pairs(ids, self.flags.view(np.uint8), self._across_records)
        return [ends[0], END_DOCUMENT, ends[1]] if ends else []


def encode(
    corpus: TokenizedCorpus,
    places: Ids,
    cache: TokenCache,
    threads: int,
    paired: PairedWords | None = None,
) -> TokenStream:
    """Write the corpus to `cache`, with each token as its entry in `places`, unless that is
    DROPPED. What lies in that cache already is overwritten, so text that is read for one run takes
    its room on disk only once. `paired` gets to see all of the result."""
    id_maps = corpus.id_maps(places)

    def rewrite(extent: Extent) -> tuple[tuple[int, ...], list[int]]:
        ids, words, documents = renumber(extent.read(), id_maps[extent.store])
        own = next((file for file in cache.files if file is extent.store), None)
        file = own or cache.next_file()
        start = extent.start if own else file.reserve(len(ids))
        file.write(start, ids)
        ends = paired.see(ids) if paired else []
        return (cache.files.index(file), start, len(ids), words, documents), ends

    rewritten = map_on_threads(rewrite, corpus.extents, threads)
    if paired:
        paired.see(np.array([id for _, ends in rewritten for id in ends], np.uint32))
    table = np.array([row for row, _ in rewritten], np.int64).reshape(-1, 5)
    files, offsets, lengths, words, documents = table[table[:, 2] > 0].T.copy()
    starts, sums = np.append(0, lengths.cumsum()), (int(words.sum()), int(documents.sum()))
    return TokenStream(cache, files, offsets, starts, *sums, threads)
