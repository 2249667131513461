"""Joins known phrases, on a corpus's ids."""

from __future__ import annotations

import dataclasses
import itertools
import threading
from collections.abc import Iterable

import numpy as np

from lbl._base.arrays import Counts, Ids
from lbl._base.threads import map_on_threads
from lbl._corpus._ids import renumber
from lbl._corpus._trie import Trie
from lbl._corpus.cache import CacheFile, Extent, Store, TokenCache
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts, new_table, refuse_overflow
from lbl._tokens.phrases import JOINT, Phrases


class _Joiner:
    """Rewrites a corpus with its phrases joined, and counts the `uses` of each phrase.

    In the result, a token's id is its place in the corpus's counts, and the phrases' ids follow.
    """

    def __init__(self, corpus: TokenizedCorpus, trie: Trie, n_phrases: int) -> None:
        self.uses: Counts = np.zeros(n_phrases, np.int64)
        self._extents = corpus.extents
        self._id_maps = corpus.id_maps(np.arange(len(corpus.counts), dtype=np.uint32))
        self._trie = trie
        self._lock = threading.Lock()

    def rewrite(self, cache: TokenCache, threads: int) -> list[Extent]:
        """Returns the new extents. The threads rewrite the middle of each extent in place. A phrase
        may cross from one extent into the next, so the seams between the middles come last."""
        stretches = map_on_threads(self._join_middle, self._extents, threads)
        extents: list[Extent] = []
        seam: list[Ids] = []
        for stretch in itertools.chain.from_iterable(stretches):
            if isinstance(stretch, Extent):
                extents += self._join_seam(seam, cache)
                extents.append(stretch)
                seam = []
            else:
                seam.append(stretch)
        return extents + self._join_seam(seam, cache)

    def _join(self, ids: Ids) -> Ids:
        joined, phrases = self._trie.join(ids)
        distinct, counts = np.unique(phrases, return_counts=True)
        with self._lock:
            self.uses[distinct] += counts
        return joined

    def _join_middle(self, extent: Extent) -> list[Ids | Extent]:
        """Returns the ids before the middle, the extent of the joined middle, and the ids after it.
        If the extent has no middle that stands alone, the result is just all its ids."""
        assert isinstance(extent.store, CacheFile)
        ids, _, _ = renumber(extent.read(), self._id_maps[extent.store])
        middle = self._trie.middle(ids)
        if middle is None:
            return [ids]
        start, stop = middle
        joined = self._join(ids[start:stop])
        extent.store.write(extent.start, joined)
        return [ids[:start].copy(), extent._replace(length=len(joined)), ids[stop:].copy()]

    def _join_seam(self, seam: Iterable[Ids], cache: TokenCache) -> list[Extent]:
        """Appends the joined ids of a seam to the cache. Returns their extent, if there are any."""
        joined = self._join(np.concatenate([np.empty(0, np.uint32), *seam]))
        return [cache.append(joined)] if len(joined) else []


def _with_phrases(tokens: TokenCounts, phrases: TokenCounts) -> tuple[TokenCounts, Ids]:
    """Returns both lists as one, and the place there of each token and then of each phrase.
    A phrase may be spelled as a token that the text had already, or as another phrase."""
    table = new_table()
    token_ids = table.add_lines(tokens.lines, tokens.counts)
    phrase_ids = table.add_lines(phrases.lines, phrases.counts)
    refuse_overflow(table)
    lines, counts, places = table.drain()
    return TokenCounts(lines, counts), places[np.concatenate([token_ids, phrase_ids])]


def join_phrases(
    corpus: TokenizedCorpus, phrases: Phrases, cache: TokenCache, threads: int
) -> TokenizedCorpus:
    """Returns the corpus with each of the phrases as one token, and with counts to match.
    The corpus must lie in `cache`, where it is overwritten."""
    if not phrases:
        return corpus
    tokens, token_numbers, starts = phrases.numbered
    members = tokens.places_in(corpus.counts)[token_numbers]  # of all phrases, end to end
    sizes = np.diff(starts)
    can_occur = np.logical_and.reduceat(members != DROPPED, starts[:-1])
    if not can_occur.any():
        return corpus
    members = members[can_occur.repeat(sizes)]
    sizes = sizes[can_occur]
    trie = Trie(members, np.append(0, sizes.cumsum()), len(corpus.counts))
    joiner = _Joiner(corpus, trie, n_phrases=len(sizes))
    extents = joiner.rewrite(cache, threads)

    counts_left = corpus.counts.counts.copy()
    np.subtract.at(counts_left, members, joiner.uses.repeat(sizes))
    spelled = [JOINT.join(phrases.runs[number]) for number in np.flatnonzero(can_occur).tolist()]
    counts, places = _with_phrases(
        TokenCounts(corpus.counts.lines, counts_left), TokenCounts.of(spelled, joiner.uses)
    )
    numbers: dict[Store, Ids] = dict.fromkeys(cache.files, places)
    joined = dataclasses.replace(corpus, counts=counts, extents=extents, numbers=numbers)
    return joined.with_only(counts.counts > 0)
