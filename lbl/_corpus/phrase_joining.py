"""Joins known phrases, on a corpus's ids."""

from __future__ import annotations

import dataclasses
import threading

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


def _rewritten(
    corpus: TokenizedCorpus, trie: Trie, n_phrases: int, cache: TokenCache, threads: int
) -> tuple[list[Extent], Counts]:
    """The new extents, and how often each phrase is in them. The threads rewrite the middle of
    each extent in place. A phrase may cross from one into the next, so the ends come last."""
    id_maps = corpus.id_maps(np.arange(len(corpus.counts), dtype=np.uint32))
    uses, lock = np.zeros(n_phrases, np.int64), threading.Lock()

    def join(ids: Ids) -> Ids:
        ids, phrases = trie.join(ids)
        distinct, counts = np.unique(phrases, return_counts=True)
        with lock:
            uses[distinct] += counts
        return ids

    def in_middle(extent: Extent) -> list[Ids | Extent]:
        assert isinstance(extent.store, CacheFile)
        ids = extent.read()
        ids = renumber(ids, id_maps[extent.store])[0]
        if not (middle := trie.middle(ids)):
            return [ids]
        start, stop = middle
        extent.store.write(extent.start, joined := join(ids[start:stop]))
        return [ids[:start].copy(), extent._replace(length=len(joined)), ids[stop:].copy()]

    extents, ends = list[Extent](), [np.empty(0, np.uint32)]
    parts = (part for some in map_on_threads(in_middle, corpus.extents, threads) for part in some)
    for part in (*parts, None):
        if isinstance(part, np.ndarray):
            ends.append(part)
            continue
        if len(seam := join(np.concatenate(ends))):
            extents.append(cache.append(seam))
        extents += [part] if part else []
        del ends[1:]
    return extents, uses


def join_phrases(
    corpus: TokenizedCorpus, phrases: Phrases, cache: TokenCache, threads: int
) -> TokenizedCorpus:
    """The corpus must lie in `cache`, where it is overwritten."""
    if not phrases:
        return corpus
    tokens, numbers, starts = phrases.numbered
    members, sizes = tokens.places_in(corpus.counts)[numbers], np.diff(starts)
    if not (can_occur := np.logical_and.reduceat(members != DROPPED, starts[:-1])).any():
        return corpus
    members, sizes = members[can_occur.repeat(sizes)], sizes[can_occur]
    trie = Trie(members, np.append(0, sizes.cumsum()), len(corpus.counts))
    extents, uses = _rewritten(corpus, trie, len(sizes), cache, threads)

    # A phrase may be spelled as a token that the text had already, or as another phrase.
    left = corpus.counts.counts.copy()
    np.subtract.at(left, members, uses.repeat(sizes))
    spelled = [JOINT.join(phrases.runs[number]) for number in np.flatnonzero(can_occur).tolist()]
    table = new_table()
    ids = [table.add_lines(corpus.counts.lines, left)]
    ids.append(table.add_lines(TokenCounts.of(spelled, uses).lines, uses))
    refuse_overflow(table)
    lines, counts, places = table.drain()
    stores: dict[Store, Ids] = dict.fromkeys(cache.files, places[np.concatenate(ids)])
    joined = dataclasses.replace(
        corpus, counts=TokenCounts(lines, counts), extents=extents, numbers=stores
    )
    return joined.with_only(counts > 0)
