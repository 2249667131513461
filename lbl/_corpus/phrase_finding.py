"""Finds the pairs of tokens that word2phrase would join, in a bounded amount of memory.

Nearly all distinct pairs are too rare to be joined. A first pass over the ids counts them roughly,
in a *sketch* of a byte each, and never too low. A second counts exactly those that have a chance.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Array, Bytes, Counts, Doubles, Ids
from lbl._base.errors import warn
from lbl._base.system import size_text
from lbl._base.threads import map_on_threads, slices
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
DISCOUNT = 5  # word2phrase takes this from the count of each pair
_LEAST_COUNT = DISCOUNT + 1  # of a pair that can be joined, and so of its tokens
_FULL_BYTE = 255  # the highest count in the sketch
_SKETCH_AT_ONCE = 1 << 20  # bytes that readers add up at a time
_ROW = 16  # bytes of the table of exact counts
_FEWEST_ROWS = 1 << 12
_WORDS_PER_ROW = 32  # in the first table that is tried
_GROWTH = 4  # of the next table, when one overflows
_MOST_LOAD = 3 / 4  # the share of a table's rows that may be used
_ID_BITS = 32

_PairTable = NDArray[np.uint64]  # rows of a key and a count. A key is the two ids, plus one
_Pass = Callable[[Callable[[Ids], object]], None]  # shows the whole corpus to a function


class Readers:
    """Adds up what all readers of a corpus have seen. This class is for one machine, which has
    nothing to add. Under MPI, each rank is a reader."""

    leads = True  # whether this is the reader that logs and warns

    def frequent(self, counts: TokenCounts, least: int) -> TokenCounts:
        """Takes this reader's counts. Returns the tokens that all readers together have seen at
        least so often, most frequent first."""
        ranked, _ = counts.select(counts.counts >= least).ranked()
        return ranked

    def add_up(self, array: Array) -> Array:
        """Returns the sum of all readers' arrays."""
        return array

    def exchange(self, value: T) -> list[T]:
        """Returns each reader's value."""
        return [value]


class _PairCounts(NamedTuple):
    firsts: Counts  # the place of each pair's first token
    seconds: Counts
    counts: Doubles


def _over_pairs(
    corpus: TokenizedCorpus, places: Ids, threads: int, count: Callable[[Ids], object]
) -> None:
    """Calls `count` with arrays of ids, in which it sees each pair of neighbours once. Each token
    is given as its entry in `places`."""
    id_maps = corpus.id_maps(places)

    def count_extent(extent: Extent) -> list[int]:
        """Returns the extent's first and last id, kept apart so that they make no pair."""
        ids, _, _ = renumber(extent.read(), id_maps[extent.store])
        count(ids)
        return [ids[0], END_RECORD, ids[-1]] if len(ids) else []

    ends = map_on_threads(count_extent, corpus.extents, threads)
    count(np.fromiter(itertools.chain.from_iterable(ends), np.uint32))  # the pairs across extents


def _add_up_sketches(sketch: Bytes, readers: Readers) -> None:
    for some in slices(len(sketch), _SKETCH_AT_ONCE):
        total = readers.add_up(sketch[some].astype(np.int32))
        sketch[some] = np.minimum(total, _FULL_BYTE)


def _try_counting(
    over_pairs: _Pass, pairs: Pairs, n_rows: int, least: int, readers: Readers
) -> _PairTable | None:
    """Counts the pairs that may occur `least` times, in a table of so many rows. Returns the rows
    in use, or None if any reader's table overflows."""
    table = np.zeros((n_rows, 2), np.uint64)
    n_used = np.zeros(1, np.uint64)
    most_used = int(n_rows * _MOST_LOAD)

    def count(ids: Ids) -> None:
        if n_used[0] <= most_used:
            pairs.count(ids, least, table, n_used)

    over_pairs(count)
    overflows = bool(n_used[0] > most_used)
    if any(readers.exchange(overflows)):
        return None
    is_used = table[:, 0] != 0
    used_rows: _PairTable = table[is_used]
    return used_rows


def _exact_counts(over_pairs: _Pass, pairs: Pairs, n_words: int, readers: Readers) -> _PairCounts:
    """Returns the pairs that have a chance, with their counts. If they overflow the largest table,
    the rarer ones are left out. That follows from the text alone, whatever the thread count."""
    most_rows = MEMORY // 2 // _ROW
    n_rows = min(max(n_words // _WORDS_PER_ROW, _FEWEST_ROWS), most_rows)
    least = _LEAST_COUNT
    while (own_rows := _try_counting(over_pairs, pairs, n_rows, least, readers)) is None:
        if n_rows < most_rows:
            n_rows = min(_GROWTH * n_rows, most_rows)
        else:
            least *= 2
    if least > _LEAST_COUNT and readers.leads:
        warn(
            f"counting pairs for phrases may take {size_text(MEMORY)}, so it had to prune: no pair "
            f"that occurs fewer than {least:,} times is joined; a higher "
            "phrase_threshold needs less"
        )
    rows = np.concatenate(readers.exchange(own_rows))
    keys, key_of_row = np.unique(rows[:, 0] - 1, return_inverse=True)
    counts = np.bincount(key_of_row, weights=rows[:, 1]).astype(np.float64, copy=False)
    is_kept = counts >= least
    firsts, seconds = np.divmod(keys[is_kept], 1 << _ID_BITS)
    return _PairCounts(firsts.astype(np.int64), seconds.astype(np.int64), counts[is_kept])


def find_phrases(
    corpus: TokenizedCorpus, own_words: int, threads: int, readers: Readers
) -> Phrases:
    """Returns the pairs of neighbours a b whose score is above the corpus's `phrase_threshold`:

        (count(a b) - DISCOUNT) * all words / (count(a) * count(b))

    `own_words` is the number of words in `corpus`, which is this reader's share of the text.
    """
    n_words = sum(readers.exchange(own_words))
    threshold = corpus.options.phrase_threshold
    frequent = readers.frequent(corpus.counts, _LEAST_COUNT)
    tokens = frequent.tokens()
    if not tokens or not n_words:
        return Phrases(())
    places = corpus.counts.places_in(frequent)
    places[places == DROPPED] = END_RECORD  # a rare token keeps its neighbours apart
    over_pairs = functools.partial(_over_pairs, corpus, places, threads)

    counts = frequent.counts.astype(np.float64)
    may_lead = np.array([is_open_at(token, -1) for token in tokens])
    may_follow = np.array([is_open_at(token, 0) for token in tokens])
    counts_by_side = np.column_stack(
        [np.where(may_lead, counts, 0), np.where(may_follow, counts, 0)]
    )
    sketch = np.zeros(min(n_words, MEMORY // 2), np.uint8)
    pairs = Pairs(counts_by_side, DISCOUNT, threshold / n_words, sketch)
    over_pairs(pairs.estimate)
    _add_up_sketches(sketch, readers)

    firsts, seconds, together = _exact_counts(over_pairs, pairs, n_words, readers)
    is_phrase = (together - DISCOUNT) * n_words > threshold * counts[firsts] * counts[seconds]
    is_phrase &= may_lead[firsts] & may_follow[seconds]
    chosen = zip(firsts[is_phrase].tolist(), seconds[is_phrase].tolist(), strict=True)
    runs = ((tokens[first], tokens[second]) for first, second in chosen)
    return Phrases(tuple(run for run in runs if len(JOINT.join(run).encode()) <= LONGEST_TOKEN))
