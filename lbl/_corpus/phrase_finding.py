"""Finds the pairs of tokens that word2phrase would join, in a bounded amount of memory.

Nearly all distinct pairs are too rare to be joined. A first pass over the ids counts them roughly,
in a byte each, and never too low. A second counts exactly those that this leaves a chance.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import warn
from lbl._base.system import size_text
from lbl._base.threads import map_on_threads
from lbl._corpus._ids import renumber
from lbl._corpus._pairs import Pairs
from lbl._corpus.cache import Extent
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._tokens._sentinels import DROPPED, END_RECORD
from lbl._tokens.counts import TokenCounts
from lbl._tokens.phrases import JOINT, Phrases, is_open_at
from lbl._tokens.tokenizer import LONGEST_TOKEN

T = TypeVar("T")
MEMORY = 10**9  # bytes: half for the rough counts, and half for the exact ones
DISCOUNT = 5
_ROW = 16  # bytes of the table of exact counts


class Readers:
    """Adds up what all readers of a corpus have seen. One machine has nothing to add."""

    leads = True

    def frequent(self, counts: TokenCounts, least: int) -> TokenCounts:
        return counts.select(counts.counts >= least).ranked()[0]

    def add_up(self, array: Any) -> Any:
        return array

    def exchange(self, value: T) -> list[T]:
        return [value]


def _over_pairs(
    corpus: TokenizedCorpus, places: Ids, count: Callable[[Ids], object], threads: int
) -> None:
    """`count` sees each pair of neighbours once, with the tokens as their `places`."""
    id_maps = corpus.id_maps(places)

    def in_extent(extent: Extent) -> list[int]:
        ids = extent.read()
        count(ids := renumber(ids, id_maps[extent.store])[0])
        return [ids[0], END_RECORD, ids[-1]] if len(ids) else []

    ends = map_on_threads(in_extent, corpus.extents, threads)
    count(np.fromiter(itertools.chain.from_iterable(ends), np.uint32))


def _exact_counts(
    over_pairs: Callable[[Callable[[Ids], object]], None],
    pairs: Pairs,
    words: int,
    readers: Readers,
) -> Any:
    """Rows of a key and its count. Whether they fit follows from the text alone, so any number of
    threads prunes alike."""
    most = MEMORY // 2 // _ROW
    rows, least = min(max(words // 32, 1 << 12), most), DISCOUNT + 1
    while True:
        table, used = np.zeros((rows, 2), np.uint64), np.zeros(1, np.uint64)

        def count(ids: Ids) -> None:
            if used[0] <= rows * 3 // 4:  # noqa: B023
                pairs.count(ids, least, table, used)  # noqa: B023

        over_pairs(count)
        if not any(readers.exchange(bool(used[0] > rows * 3 // 4))):
            break
        if rows < most:
            rows = min(4 * rows, most)
        else:
            least *= 2
        del table
    if least > DISCOUNT + 1 and readers.leads:
        warn(
            f"counting pairs for phrases may take {size_text(MEMORY)}, so it had to prune: no pair "
            f"that occurs fewer than {least:,} times is joined; a higher "
            "phrase_threshold needs less"
        )
    found = np.concatenate(readers.exchange(table[table[:, 0] != 0]))
    keys, groups = np.unique(found[:, 0] - 1, return_inverse=True)
    counts = np.bincount(groups, found[:, 1])
    return keys[counts >= least], counts[counts >= least]


def find_phrases(
    corpus: TokenizedCorpus, own_words: int, threads: int, readers: Readers
) -> Phrases:
    """The pairs with (count(a b) - 5) * all words / (count(a) * count(b)) above the threshold."""
    words, threshold = sum(readers.exchange(own_words)), corpus.options.phrase_threshold
    frequent = readers.frequent(corpus.counts, DISCOUNT + 1)
    if not (tokens := frequent.tokens()) or not words:
        return Phrases(())
    places = corpus.counts.places_in(frequent)
    places[places == DROPPED] = END_RECORD
    is_open = np.array([(is_open_at(token, -1), is_open_at(token, 0)) for token in tokens])
    counts, sketch = frequent.counts.astype(np.float64), np.zeros(min(words, MEMORY // 2), np.uint8)
    pairs = Pairs(counts[:, None] * is_open, DISCOUNT, threshold / words, sketch)

    def over_pairs(count: Callable[[Ids], object]) -> None:
        _over_pairs(corpus, places, count, threads)

    over_pairs(pairs.estimate)
    for piece in np.split(sketch, range(1 << 20, len(sketch), 1 << 20)):
        piece[:] = np.minimum(readers.add_up(piece.astype(np.int32)), 255)
    keys, together = _exact_counts(over_pairs, pairs, words, readers)
    firsts, seconds = (keys >> 32).astype(np.int64), (keys & 0xFFFFFFFF).astype(np.int64)
    passes = (together - DISCOUNT) * words > threshold * counts[firsts] * counts[seconds]
    runs = zip(firsts[passes].tolist(), seconds[passes].tolist(), strict=True)
    spelled = ((tokens[a], tokens[b]) for a, b in runs if is_open[a, 0] and is_open[b, 1])
    return Phrases(tuple(r for r in spelled if len(JOINT.join(r).encode()) <= LONGEST_TOKEN))
