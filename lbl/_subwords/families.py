"""Word families: "walk", "walks" and "walked" differ as "talk", "talks" and "talked" do.

A pattern is a pair of endings, such as "s" and "ed", that many stems have both of. Spelling
proposes the pairs, and the trained vectors decide which are real: "corn" and "corner" are not.

Take the mean of a pattern's first words from each of them, and likewise for its second words. What
is left is the stem's meaning, so the two words of a true pair have a high cosine. A pair's weight
rises with that cosine, and with its mean over the pattern. Most patterns are accidents of spelling,
and get 0. A pattern's offset is its weighted mean of second word less first, a little lengthened.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Array, Counts, Floats, Hashes, Int32s
from lbl._base.threads import map_on_threads
from lbl._subwords import _families
from lbl._subwords.tuning import TUNING
from lbl._tokens.counts import TokenCounts

_WORDS_IN_PART = 2000
_MOST_PARTS = 128  # so that a part's number fits a byte, which sorts quickly
_PAIRS_IN_TASK = 30_000
_LEFT_OUT = -1  # as the place of a pair of endings that is no pattern


class Links(NamedTuple):
    """Word w has the links from `starts[w]` to `starts[w + 1]`. Each says that its vector should be
    that of `others[link]` plus `offsets[patterns[link]]`."""

    starts: Counts
    others: Int32s
    patterns: Int32s
    weights: Floats
    offsets: Floats


class Patterns(NamedTuple):
    """Pattern i has the pairs of words from `bounds[i]` to `bounds[i + 1]`."""

    pairs: Int32s
    bounds: Counts

    def between(self, first: int, stop: int) -> Patterns:
        """Returns the patterns from `first` up to `stop`, numbered from 0."""
        bounds = self.bounds[first : stop + 1]
        return Patterns(self.pairs[bounds[0] : bounds[-1]], bounds - bounds[0])


class _Cuts(NamedTuple):
    """Ways to cut words into a stem and an ending. Those with one stem are neighbours."""

    stems: Hashes
    words: Int32s
    endings: Hashes
    initials: Hashes  # of the endings' first characters


class _RankedCuts(NamedTuple):
    """The cuts that have a common ending, with that ending as its rank by frequency."""

    stems: Hashes
    words: Int32s
    endings: Int32s
    initials: Hashes


def _shared_cuts(words: TokenCounts, numbers: Counts) -> _Cuts:
    """Returns the cuts of these words that leave a stem which another of them has too. `numbers`
    has each word's number in the vocabulary."""
    owners, stems, endings, initials = _families.split(
        words.lines, len(words), TUNING.shortest_stem, TUNING.longest_ending
    )
    order = np.argsort(stems, kind="stable")
    is_same_as_next = np.diff(stems[order]) == 0
    is_shared = np.zeros(len(order), bool)
    is_shared[1:] = is_same_as_next
    is_shared[:-1] |= is_same_as_next
    order = order[is_shared]
    return _Cuts(
        stems[order], numbers[owners[order]].astype(np.int32), endings[order], initials[order]
    )


def _cuts_in_parts(words: TokenCounts, threads: int) -> list[_Cuts]:
    """Deals the words into parts by their first characters, and returns each part's shared cuts.
    Words with one stem begin alike, so they fall in the same part."""
    n_parts = min(1 + len(words) // _WORDS_IN_PART, _MOST_PARTS)
    beginnings = _families.beginnings(words.lines, len(words), TUNING.shortest_stem)
    parts = beginnings % np.uint64(n_parts)
    order = np.argsort(parts.astype(np.uint8), kind="stable")
    bounds = np.searchsorted(parts[order], np.arange(n_parts + 1, dtype=np.uint64))
    dealt = words.take(order)
    starts = dealt.starts

    def cut(part: int) -> _Cuts:
        first, stop = bounds[part : part + 2]
        own = TokenCounts(dealt.lines[starts[first] : starts[stop]], dealt.counts[first:stop])
        return _shared_cuts(own, order[first:stop])

    return map_on_threads(cut, range(n_parts), threads)


def _common_endings(parts: list[_Cuts]) -> Hashes:
    """Returns the most common endings, the commonest first."""
    endings, uses = np.unique(np.concatenate([part.endings for part in parts]), return_counts=True)
    return endings[np.argsort(-uses, kind="stable")[: TUNING.most_endings]]


def _ranked(parts: list[_Cuts], common: Hashes, threads: int) -> list[_RankedCuts]:
    ranks = np.argsort(common).astype(np.int32)
    by_hash = common[ranks]

    def rank(cuts: _Cuts) -> _RankedCuts:
        places = np.searchsorted(by_hash, cuts.endings).clip(max=len(by_hash) - 1)
        kept = by_hash[places] == cuts.endings
        return _RankedCuts(
            cuts.stems[kept], cuts.words[kept], ranks[places[kept]], cuts.initials[kept]
        )

    return map_on_threads(rank, parts, threads)


def propose(words: TokenCounts, threads: int = 1) -> Patterns:
    """Returns the pairs of words that differ only in their endings, by pattern."""
    parts = _cuts_in_parts(words, threads)
    common = _common_endings(parts)
    ranked = _ranked(parts, common, threads)

    # The first pass only counts the pairs of words for each two endings.
    sizes = np.zeros((len(common), len(common)), np.int64)
    no_pairs = np.empty((0, 2), np.int32)
    for cuts in ranked:
        _families.pair_up(*cuts, TUNING.largest_family, sizes, no_pairs)
    is_pattern = sizes >= TUNING.fewest_pairs
    bounds = np.append(0, sizes[is_pattern].cumsum())

    # The second writes each pattern's pairs, from its first place on.
    places = np.full_like(sizes, _LEFT_OUT)
    places[is_pattern] = bounds[:-1]
    pairs = np.empty((bounds[-1], 2), np.int32)
    for cuts in ranked:
        _families.pair_up(*cuts, TUNING.largest_family, places, pairs)
    return Patterns(pairs, bounds)


class _Judged(NamedTuple):
    """The pairs of some patterns that the vectors bear out."""

    pairs: Int32s
    weights: Floats
    patterns: Int32s  # of each pair, as a row of `offsets`
    offsets: Floats


def _ramp(values: Array, ends: tuple[float, float]) -> Array:
    """Returns 0 for values up to the first end, 1 from the second on, and a line in between."""
    low, high = ends
    return np.clip((values - low) / (high - low), 0, 1)


def _judge(proposed: Patterns, vectors: Floats, scales: Floats, counts: Counts) -> _Judged:
    pairs, bounds = proposed
    n_patterns = len(bounds) - 1
    pattern_of_pair = np.repeat(np.arange(n_patterns, dtype=np.int32), np.diff(bounds))
    rarer_counts = counts[pairs].min(axis=1)
    trust = (1 / (1 + TUNING.half_trusted_count / rarer_counts)).astype(np.float32)

    # Without its ending's mean, each word of a true pair is left with the stem's meaning.
    centres = _families.means(vectors, scales, pairs, trust, bounds)
    cosines = _families.cosines(vectors, scales, pairs, centres, bounds)
    total_trust = np.bincount(pattern_of_pair, trust)
    mean_cosines = np.bincount(pattern_of_pair, trust * cosines) / total_trust
    by_pattern = _ramp(mean_cosines, TUNING.pattern_ramp)[pattern_of_pair]
    weights = (by_pattern * _ramp(cosines, TUNING.pair_ramp)).astype(np.float32)

    # The offsets come from the pairs that are left, and only their patterns get a number.
    centres = _families.means(vectors, scales, pairs, weights, bounds)
    kept = weights > 0
    is_used = np.bincount(pattern_of_pair[kept], minlength=n_patterns) > 0
    numbers = (is_used.cumsum() - 1).astype(np.int32)
    offsets = centres[is_used, 1] - centres[is_used, 0]
    return _Judged(pairs[kept], weights[kept], numbers[pattern_of_pair[kept]], offsets)


def link(
    proposed: Patterns, vectors: Floats, scales: Floats, counts: Counts, threads: int
) -> Links:
    """Returns each word's links, from those proposed pairs that the vectors bear out. `scales`
    bring the vectors to unit length."""

    def judge(patterns: tuple[int, int]) -> _Judged:
        return _judge(proposed.between(*patterns), vectors, scales, counts)

    # A task has whole patterns. Even with no pairs there is one, which gives the arrays' shapes.
    n_pairs = len(proposed.pairs)
    cuts = np.searchsorted(proposed.bounds, [*range(0, n_pairs, _PAIRS_IN_TASK), n_pairs])
    tasks = list(itertools.pairwise(np.unique(cuts).tolist())) or [(0, 0)]
    return _by_word(map_on_threads(judge, tasks, threads), len(vectors))


def _by_word(judged: list[_Judged], n_words: int) -> Links:
    """Makes each pair a link of both its words, with opposite offsets."""
    offsets = np.concatenate([part.offsets for part in judged])

    def deal(places: Counts, n_links: int) -> tuple[Int32s, Int32s, Floats]:
        """Advances each word's place by its links, and writes those unless `n_links` is 0."""
        others = np.empty(n_links, np.int32)
        patterns = np.empty(n_links, np.int32)
        weights = np.empty(n_links, np.float32)
        first_pattern = 0
        for part in judged:
            numbers = part.patterns + np.int32(first_pattern)
            _families.deal_links(
                part.pairs, part.weights, numbers, len(offsets), places, others, patterns, weights
            )
            first_pattern += len(part.offsets)
        return others, patterns, weights

    sizes = np.zeros(n_words, np.int64)
    deal(sizes, n_links=0)
    starts = np.append(0, sizes.cumsum())
    others, patterns, weights = deal(starts[:-1].copy(), n_links=starts[-1])
    return Links(starts, others, patterns, weights, np.concatenate([offsets, -offsets]))
