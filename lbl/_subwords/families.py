"""Word families: "walk", "walks" and "walked" differ as "talk", "talks" and "talked" do.

A pattern is a pair of endings, such as "s" and "ed", that many stems have both of. Spelling
proposes the pairs, and the trained vectors decide which are real: "corn" and "corner" are not.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats, Hashes, Int32s
from lbl._base.threads import map_on_threads
from lbl._subwords import _families
from lbl._tokens.counts import TokenCounts

_SHORTEST_STEM, _LONGEST_ENDING = 3, 5  # characters
_MOST_ENDINGS = 1024
_LARGEST_FAMILY = 48  # the most frequent words of a stem; this keeps the pairs linear in the words
_WORDS_IN_PART = 2000
_MOST_PARTS = 128
_PAIRS_IN_TASK = 30_000
_FEWEST_PAIRS = 10  # in a pattern
_HALF_TRUSTED = 30  # a count at which a vector tells half as much as a frequent word's
# Weights rise from 0 to 1 between these cosines: a pattern's mean one, and a pair's own.
_PATTERN_RAMP, _PAIR_RAMP = (0.15, 0.25), (-0.1, 0.25)


class Links(NamedTuple):
    """Word w has the links from `starts[w]` to `starts[w + 1]`. Each says that its vector should be
    that of `others[link]` plus `offsets[patterns[link]]`."""

    starts: Counts
    others: Any
    patterns: Any
    weights: Floats
    offsets: Floats


class Patterns(NamedTuple):
    """Pattern i has the pairs of words from `bounds[i]` to `bounds[i + 1]`."""

    pairs: Any
    bounds: Counts


class _Cuts(NamedTuple):
    """Ways to cut words into a stem and an ending. Those with one stem are neighbours."""

    stems: Hashes  # as hashes
    words: Int32s
    endings: Hashes
    initials: Hashes  # the endings' first characters


def _shared_cuts(words: TokenCounts, numbers: Counts) -> _Cuts:
    """Returns the cuts of these words that leave a stem which another of them has too."""
    owners, stems, endings, initials = _families.split(
        words.lines, len(words), _SHORTEST_STEM, _LONGEST_ENDING
    )
    order = np.argsort(stems, kind="stable")
    is_same = np.diff(stems[order]) == 0
    is_shared = np.zeros(len(order), bool)
    is_shared[1:] = is_same
    is_shared[:-1] |= is_same
    order = order[is_shared]
    return _Cuts(
        stems[order], numbers[owners[order]].astype(np.int32), endings[order], initials[order]
    )


def _cuts_in_parts(words: TokenCounts, threads: int) -> list[_Cuts]:
    """Words with one stem begin alike, so they fall in the same part."""
    n_parts = min(1 + len(words) // _WORDS_IN_PART, _MOST_PARTS)
    parts = _families.beginnings(words.lines, len(words), _SHORTEST_STEM) % np.uint64(n_parts)
    order = np.argsort(parts.astype(np.uint8), kind="stable")
    bounds = np.searchsorted(parts[order], np.arange(n_parts + 1, dtype=np.uint64))
    dealt = words.take(order)
    starts = dealt.starts

    def cut(part: int) -> _Cuts:
        first, last = bounds[part : part + 2]
        own = TokenCounts(dealt.lines[starts[first] : starts[last]], dealt.counts[first:last])
        return _shared_cuts(own, order[first:last])

    return map_on_threads(cut, range(n_parts), threads)


def propose(words: TokenCounts, threads: int = 1) -> Patterns:
    """Returns the pairs of words that differ only in their endings, by pattern."""
    parts = _cuts_in_parts(words, threads)
    endings, uses = np.unique(np.concatenate([part.endings for part in parts]), return_counts=True)
    common = endings[np.argsort(-uses, kind="stable")[:_MOST_ENDINGS]]
    ranks = np.argsort(common).astype(np.int32)
    common.sort()

    def with_common_endings(cuts: _Cuts) -> tuple[Hashes, Int32s, Int32s, Hashes]:
        places = np.searchsorted(common, cuts.endings).clip(max=len(common) - 1)
        kept = common[places] == cuts.endings
        return cuts.stems[kept], cuts.words[kept], ranks[places[kept]], cuts.initials[kept]

    numbered = map_on_threads(with_common_endings, parts, threads)
    sizes = np.zeros((len(common), len(common)), np.int64)
    for cuts in numbered:
        _families.pair_up(*cuts, _LARGEST_FAMILY, sizes, np.empty((0, 2), np.int32))
    is_pattern = sizes >= _FEWEST_PAIRS
    bounds = np.append(0, sizes[is_pattern].cumsum())
    places = np.full_like(sizes, -1)
    places[is_pattern] = bounds[:-1]
    pairs = np.empty((bounds[-1], 2), np.int32)
    for cuts in numbered:
        _families.pair_up(*cuts, _LARGEST_FAMILY, places, pairs)
    return Patterns(pairs, bounds)


class _Judged(NamedTuple):
    """The pairs of some patterns that the vectors bear out."""

    pairs: Int32s
    weights: Floats
    patterns: Int32s  # of each pair, as a row of `offsets`
    offsets: Floats


def _ramp(values: Any, ends: tuple[float, float]) -> Any:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def link(
    proposed: Patterns, vectors: Floats, scales: Floats, counts: Counts, threads: int
) -> Links:
    """The pairs that the vectors bear out. `scales` bring the vectors to unit length."""

    def judge(patterns: tuple[int, int]) -> _Judged:
        bounds = proposed.bounds[patterns[0] : patterns[1] + 1]
        pairs, bounds = proposed.pairs[bounds[0] : bounds[-1]], bounds - bounds[0]
        own = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
        trust = (1 / (1 + _HALF_TRUSTED / counts[pairs].min(1))).astype(np.float32)
        centres = _families.means(vectors, scales, pairs, trust, bounds)
        cosines = _families.cosines(vectors, scales, pairs, centres, bounds)
        # A few pairs can agree by chance, so each pattern starts with three that do not.
        mean = np.bincount(own, trust * cosines) / (np.bincount(own, trust) + 3)
        weights = (_ramp(mean, _PATTERN_RAMP)[own] * _ramp(cosines, _PAIR_RAMP)).astype(np.float32)
        centres, kept = _families.means(vectors, scales, pairs, weights, bounds), weights > 0
        is_used = np.bincount(own[kept], minlength=len(centres)) > 0
        numbers = (is_used.cumsum() - 1).astype(np.int32)
        offsets = centres[is_used, 1] - centres[is_used, 0]
        return _Judged(pairs[kept], weights[kept], numbers[own[kept]], offsets)

    n_pairs = len(proposed.pairs)
    cuts = np.searchsorted(proposed.bounds, [*range(0, n_pairs, _PAIRS_IN_TASK), n_pairs])
    tasks = list(itertools.pairwise(np.unique(cuts).tolist())) or [(0, 0)]
    return _by_word(map_on_threads(judge, tasks, threads), len(vectors))


def _by_word(judged: list[_Judged], n_words: int) -> Links:
    offsets = np.concatenate([part.offsets for part in judged])

    def deal(places: Counts, n_links: int) -> tuple[Int32s, Int32s, Floats]:
        links = np.empty(n_links, np.int32), np.empty(n_links, np.int32), np.empty(n_links, "f4")
        first = 0
        for part in judged:
            patterns = part.patterns + np.int32(first)
            _families.deal_links(part.pairs, part.weights, patterns, len(offsets), places, *links)
            first += len(part.offsets)
        return links

    sizes = np.zeros(n_words, np.int64)
    deal(sizes, 0)
    starts = np.append(0, sizes.cumsum())
    return Links(starts, *deal(starts[:-1].copy(), starts[-1]), np.concatenate([offsets, -offsets]))
