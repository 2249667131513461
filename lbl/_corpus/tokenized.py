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
    """How many documents and words reading has met, and how much it has left out."""

    documents: int = 0
    words_read: int = 0
    words_too_long: int = 0
    skipped_records: int = 0
    skipped_files: int = 0

    @classmethod
    def sum(cls, parts: Iterable[Totals]) -> Totals:
        """Returns the sum of the parts, field by field."""
        by_field = zip(*(part.values() for part in parts), strict=True)
        return cls(*map(sum, by_field))


@dataclass(frozen=True, eq=False)
class TokenizedCorpus:
    """A corpus as ids on disk, with the count of each distinct token.

    The `extents`, in order, are the text: ids of tokens, and the ends of records and documents.
    Each store has its own ids. `numbers[store][id]` is that token's place in `counts`, or DROPPED
    if the token is left out, such as a stop word or one that was too long.
    """

    options: CorpusOptions
    counts: TokenCounts
    totals: Totals
    extents: Sequence[Extent]
    numbers: Mapping[Store, Ids]
    read_ids: Callable[[], DocumentIds]  # gives the documents' ids, which few runs need
    inputs: InputFiles = field(default_factory=InputFiles)

    @property
    def length(self) -> int:
        """The number of ids in all extents."""
        return sum(extent.length for extent in self.extents)

    def id_maps(self, places: Ids) -> dict[Store, Ids]:
        """Takes an entry for each token of `counts`. Returns for each store a map from its ids to
        those entries. Stores that share their ids also share one map."""
        distinct = {id(numbers): numbers for numbers in self.numbers.values()}
        composed = {key: through(numbers, places) for key, numbers in distinct.items()}
        return {store: composed[id(numbers)] for store, numbers in self.numbers.items()}

    def with_only(self, kept: Flags) -> TokenizedCorpus:
        """Takes a flag for each token of `counts`. Returns the corpus as if the text never had the
        other tokens. Nothing on disk is changed."""
        places = np.where(kept, kept.cumsum() - 1, DROPPED).astype(np.uint32)
        counts = self.counts.select(kept)
        words_read = int(counts.counts.sum()) + self.totals.words_too_long
        totals = replace(self.totals, words_read=words_read)
        return replace(self, counts=counts, totals=totals, numbers=self.id_maps(places))

    def blocks(self, places: Ids) -> Iterator[Ids]:
        """Yields the whole corpus, extent by extent, with each token as its entry in `places`."""
        id_maps = self.id_maps(places)
        for extent in self.extents:
            ids, _, _ = renumber(extent.read(), id_maps[extent.store])
            yield ids

    def _blocks_of_places(self) -> Iterator[Ids]:
        """Yields the whole corpus, with each token as its place in `counts`."""
        return self.blocks(np.arange(len(self.counts), dtype=np.uint32))

    def pieces(self) -> Iterator[tuple[list[str], bool]]:
        """Yields the text as lists of tokens, each with whether a document ends after it.
        A long document comes in several lists."""
        spellings = np.array([*self.counts.tokens(), ""], object)  # the last is for END_DOCUMENT
        for block in self._blocks_of_places():
            ids = block[block != END_RECORD]
            tokens = spellings.take(ids, mode="clip").tolist()
            start = 0
            for end in np.flatnonzero(ids == END_DOCUMENT).tolist():
                yield tokens[start:end], True
                start = end + 1
            if start < len(ids):
                yield tokens[start:], False

    def opening(self, count: int) -> list[str]:
        """Returns up to so many tokens of the first document that has any."""
        for block in self._blocks_of_places():
            token_places = np.flatnonzero(block < END_RECORD)
            if len(token_places):
                start = int(token_places[0])
                ids = block[start : start + count]
                is_in_document = np.cumsum(ids == END_DOCUMENT) == 0
                return self._spelled(ids[is_in_document & (ids != END_RECORD)])
        return []

    def _spelled(self, places: Ids) -> list[str]:
        """Returns the tokens at these places of `counts`, and makes no string of any other."""
        is_needed = np.zeros(len(self.counts), bool)
        is_needed[places] = True
        needed = self.counts.select(is_needed).tokens()
        _, numbers = np.unique(places, return_inverse=True)
        return [needed[number] for number in numbers]

    def between(self, start: int, stop: int) -> Iterator[Extent]:
        """Yields the extents that hold the corpus's ids from the place `start` up to `stop`."""
        n_before = 0  # ids in the extents before this one
        for extent in self.extents:
            first = max(start - n_before, 0)
            end = min(stop - n_before, extent.length)
            if first < end:
                yield Extent(extent.store, extent.start + first, end - first)
            n_before += extent.length
            if n_before >= stop:
                return

    def document_start(self, start: int, stop: int) -> int:
        """Returns the first place from `start` on where a document begins, or `stop` if that is
        sooner."""
        if start == 0:
            return 0
        for extent in self.between(start - 1, stop - 1):  # a document begins after another's end
            ends = np.flatnonzero(extent.read() == END_DOCUMENT)
            if len(ends):
                return start + int(ends[0])
            start += extent.length
        return stop
