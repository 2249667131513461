"""A corpus as the ids of a vocabulary's words, which is what the training threads read."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.threads import map_on_threads
from lbl._corpus._ids import digest, mark_pairs, renumber
from lbl._corpus.cache import CacheFile, Extent, TokenCache
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

T = TypeVar("T")
_PIECE = 1 << 18  # ids that a pass over the whole stream reads at once
_GLANCE = 1 << 14  # ids that a search reads at once, if it is likely to end soon
_SAMPLES = 256  # places in the stream where `repeats` looks
_SAMPLE_LENGTH = 256  # ids
_FEWEST_TRIPLES = 256  # of neighbouring words, from which `repeats` can tell anything


@dataclass(frozen=True, eq=False)
class TokenStream:
    """Word ids and boundaries, in order. Extent i holds the places from `starts[i]` to
    `starts[i + 1]`. It lies in the cache's file `files[i]`, after `offsets[i]` other ids."""

    cache: TokenCache
    files: Counts
    offsets: Counts
    starts: Counts
    n_words: int  # in the text, not in the vocabulary
    n_documents: int
    threads: int  # for passes over it

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def descriptors(self) -> Counts:
        """The descriptor of each extent's file, for compiled code."""
        return np.array([file.descriptor for file in self.cache.files], np.int64)[self.files]

    def read(self, start: int, stop: int) -> Ids:
        """Returns the ids from the place `start` up to `stop`, or up to the end of the stream."""
        stop = min(stop, len(self))
        ids = np.empty(max(stop - start, 0), np.uint32)
        extent = int(self.starts.searchsorted(start, "right")) - 1
        at = start
        while at < stop:
            end = min(stop, int(self.starts[extent + 1]))
            offset = int(self.offsets[extent] + at - self.starts[extent])
            file = self.cache.files[self.files[extent]]
            file.read_into(offset, ids[at - start : end - start])
            at = end
            extent += 1
        return ids

    def _map_pieces(self, function: Callable[[Ids, int], T]) -> list[T]:
        """Returns `function(ids, their place)` for each piece of the stream, made on threads."""

        def of_piece(start: int) -> T:
            return function(self.read(start, start + _PIECE), start)

        return map_on_threads(of_piece, range(0, len(self), _PIECE), self.threads)

    def digest(self) -> int:
        """Returns a 64-bit hash of all ids in their order."""
        return sum(self._map_pieces(digest)) % 2**64

    def places_of(self, wanted: int) -> Counts:
        """Returns every place where this id stands."""

        def in_piece(ids: Ids, start: int) -> Counts:
            return np.flatnonzero(ids == wanted) + start

        return np.concatenate([np.empty(0, np.int64), *self._map_pieces(in_piece)])

    @functools.cached_property
    def document_starts(self) -> Counts:
        """The place where each document begins, and then the place after the last document."""
        return np.append(0, self.places_of(END_DOCUMENT) + 1)

    def repeats(self) -> float:
        """Returns the share of words that are the same as the one before, or as the one before
        that, whichever is more, beyond what chance would give. It is taken from samples."""
        starts = range(0, len(self), max(len(self) // _SAMPLES, _SAMPLE_LENGTH))
        gap = np.full(2, END_RECORD, np.uint32)  # so that no triple spans two samples
        samples = [np.append(self.read(start, start + _SAMPLE_LENGTH), gap) for start in starts]
        ids = np.concatenate([gap, *samples])
        triples = np.stack([ids[:-2], ids[1:-1], ids[2:]])
        triples = triples[:, triples.max(axis=0) < END_RECORD]  # those with only words
        n_triples = triples.shape[1]
        if n_triples < _FEWEST_TRIPLES:
            return 0
        first, second, third = triples
        _, counts = np.unique(first, return_counts=True)
        chance = np.square(counts / n_triples).sum()
        return float(max(np.mean(second == first), np.mean(third == first)) - chance)

    def has_neighbours(self) -> bool:
        """Returns whether any word follows another. Nearly always, the first look settles it."""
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
        if not ends:
            return []
        first, last = ends
        return [first, END_DOCUMENT, last]


class _Encoded(NamedTuple):
    """What has become of one extent."""

    file: int  # its number in the cache
    offset: int
    length: int
    n_words: int
    n_documents: int
    stand_ins: list[int]  # from `PairedWords.see`


def _encode_extent(
    extent: Extent, id_map: Ids, cache: TokenCache, paired: PairedWords | None
) -> _Encoded:
    ids, n_words, n_documents = renumber(extent.read(), id_map)
    if isinstance(extent.store, CacheFile) and extent.store in cache.files:
        file = extent.store
        offset = extent.start
    else:  # a prepared corpus must stay as it is
        file = cache.next_file()
        offset = file.reserve(len(ids))
    file.write(offset, ids)
    stand_ins = paired.see(ids) if paired else []
    return _Encoded(cache.files.index(file), offset, len(ids), n_words, n_documents, stand_ins)


def encode(
    corpus: TokenizedCorpus,
    places: Ids,
    cache: TokenCache,
    threads: int,
    paired: PairedWords | None = None,
) -> TokenStream:
    """Writes the corpus to `cache` as the ids of words, and returns it as a stream.

    `places` has an entry for each token of `corpus.counts`: its place in the vocabulary, or DROPPED
    to leave it out. What lies in this cache already is overwritten, so text that is read for one
    run takes its room on disk only once. `paired` gets to see all of the result.
    """
    id_maps = corpus.id_maps(places)

    def encode_extent(extent: Extent) -> _Encoded:
        return _encode_extent(extent, id_maps[extent.store], cache, paired)

    extents = map_on_threads(encode_extent, corpus.extents, threads)
    if paired:
        paired.see(np.array([id for extent in extents for id in extent.stand_ins], np.uint32))
    extents = [extent for extent in extents if extent.length]
    return TokenStream(
        cache,
        files=np.array([extent.file for extent in extents], np.int64),
        offsets=np.array([extent.offset for extent in extents], np.int64),
        starts=np.cumsum([0, *(extent.length for extent in extents)], dtype=np.int64),
        n_words=sum(extent.n_words for extent in extents),
        n_documents=sum(extent.n_documents for extent in extents),
        threads=threads,
    )
