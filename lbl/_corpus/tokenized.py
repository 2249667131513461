"""Text that has been read, as a finished value. `PreparedCorpus` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lbl._base.arrays import Flags, Ids
from lbl._base.options import Record
from lbl._corpus._ids import renumber
from lbl._corpus.cache import Extent, Store
from lbl._corpus.documents import DocumentIds
from lbl._io.protected import InputFiles
from lbl._text.options import CorpusOptions
from lbl._tokens._sentinels import DROPPED, END_DOCUMENT, END_RECORD
from lbl._tokens.counts import TokenCounts, through


@dataclass(frozen=True)
class Totals(Record):
    """What reading met."""

    documents: int = 0
    words_read: int = 0
    words_too_long: int = 0
    skipped_records: int = 0
    skipped_files: int = 0

    @classmethod
    def sum(cls, parts: Iterable[Totals]) -> Totals:
        return cls(*map(sum, zip(*(part.values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class TokenizedCorpus:
    """The extents hold each store's own ids for tokens, and the ends of records and documents.
    `numbers[store][id]` is that token's place in `counts`, or DROPPED if it was too long."""

    options: CorpusOptions
    counts: TokenCounts
    totals: Totals
    extents: Sequence[Extent]
    numbers: Mapping[Store, Ids]
    read_ids: Callable[[], DocumentIds]  # most runs never need them
    inputs: InputFiles = field(default_factory=InputFiles)

    @property
    def length(self) -> int:
        """In ids."""
        return sum(extent.length for extent in self.extents)

    def id_maps(self, places: Ids) -> dict[Store, Ids]:
        """From each store's ids to `places`, which has an entry for each token of `counts`."""
        distinct = {id(numbers): numbers for numbers in self.numbers.values()}
        composed = {key: through(numbers, places) for key, numbers in distinct.items()}
        return {store: composed[id(numbers)] for store, numbers in self.numbers.items()}

    def with_only(self, kept: Flags) -> TokenizedCorpus:
        """The other tokens are as if the text never had them."""
        places = np.where(kept, kept.cumsum() - 1, DROPPED).astype(np.uint32)
        counts = self.counts.select(kept)
        totals = replace(
            self.totals, words_read=int(counts.counts.sum()) + self.totals.words_too_long
        )
        return replace(self, counts=counts, totals=totals, numbers=self.id_maps(places))

    def blocks(self, places: Ids) -> Iterator[Ids]:
        """The whole corpus, with each token as its entry in `places`."""
        id_maps = self.id_maps(places)
        for extent in self.extents:
            ids = extent.read()
            yield renumber(ids, id_maps[extent.store])[0]

    def pieces(self) -> Iterator[tuple[list[str], bool]]:
        """Tokens, and whether a document ends after them. A long one comes in several pieces."""
        tokens = np.array([*self.counts.tokens(), ""], object)
        for ids in self.blocks(np.arange(len(self.counts), dtype=np.uint32)):
            ids, start = ids[ids != END_RECORD], 0
            spelled = tokens.take(ids, mode="clip").tolist()
            for end in np.flatnonzero(ids == END_DOCUMENT).tolist():
                yield spelled[start:end], True
                start = end + 1
            if start < len(ids):
                yield spelled[start:], False

    def opening(self, count: int) -> list[str]:
        """Up to so many tokens of the first document that has any."""
        counts = self.counts
        for ids in self.blocks(np.arange(len(counts), dtype=np.uint32)):
            if len(words := np.flatnonzero(ids < END_RECORD)):
                ids = ids[words[0] :][:count]
                ids = ids[(np.cumsum(ids == END_DOCUMENT) == 0) & (ids != END_RECORD)]
                chosen = np.zeros(len(counts), bool)
                chosen[ids] = True
                tokens = self.counts.select(chosen).tokens()
                return [tokens[n] for n in np.unique(ids, return_inverse=True)[1]]
        return []

    def between(self, start: int, stop: int) -> Iterator[Extent]:
        """The extents of the ids at these places."""
        for store, first, length in self.extents:
            if (size := min(stop, length) - max(start, 0)) > 0:
                yield Extent(store, first + max(start, 0), size)
            start, stop = start - length, stop - length
            if stop <= 0:
                return

    def document_start(self, start: int, stop: int) -> int:
        """The first place from `start` on where a document begins, or `stop` if that is sooner."""
        if start == 0:
            return 0
        for extent in self.between(start - 1, stop - 1):
            if len(ends := np.flatnonzero(extent.read() == END_DOCUMENT)):
                return start + int(ends[0])
            start += extent.length
        return stop
