"""Word families: "walk", "walks" and "walked" differ as "talk", "talks" and "talked" do.

A pattern is a pair of endings, such as "s" and "ed", that many stems have both of. Spelling
proposes the pairs, and the trained vectors decide which are real: "corn" and "corner" are not.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.threads import map_on_threads
from lbl._subwords import _families
from lbl._tokens.counts import TokenCounts

_SHORTEST_STEM, _LONGEST_ENDING = 3, 5  # characters
_MOST_ENDINGS = 1024
_LARGEST_FAMILY = 48  # the most frequent words of a stem; this keeps the pairs linear in the words
_PATTERNS_AT_ONCE = 128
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


def propose(words: TokenCounts) -> Patterns:
    cuts = _families.split(words.lines, len(words), _SHORTEST_STEM, _LONGEST_ENDING)
    order = np.argsort(cuts[1], kind="stable")
    same = np.diff(cuts[1][order]) == 0
    order = order[np.append(same, False)[: len(order)] | np.append(False, same)[: len(order)]]
    _, endings, uses = np.unique(cuts[2][order], return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-uses, kind="stable")).astype(np.int32)[endings]
    order, ranks = order[ranks < _MOST_ENDINGS], ranks[ranks < _MOST_ENDINGS]
    common = cuts[1][order], cuts[0][order], ranks, cuts[3][order], _LARGEST_FAMILY

    n_endings = min(len(uses), _MOST_ENDINGS)
    sizes = np.zeros((n_endings, n_endings), np.int64)
    _families.pair_up(*common, sizes, np.empty((0, 2), np.int32))
    bounds = np.append(0, sizes[kept := sizes >= _FEWEST_PAIRS].cumsum())
    places, pairs = np.full_like(sizes, -1), np.empty((bounds[-1], 2), np.int32)
    places[kept] = bounds[:-1]
    _families.pair_up(*common, places, pairs)
    return Patterns(pairs, bounds)


def _ramp(values: Any, ends: tuple[float, float]) -> Any:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def link(
    proposed: Patterns, vectors: Floats, scales: Floats, counts: Counts, threads: int
) -> Links:
    """The pairs that the vectors bear out. `scales` bring the vectors to unit length."""

    def judge(first: int) -> tuple[Any, Floats, Any, Floats]:
        bounds = proposed.bounds[first : first + _PATTERNS_AT_ONCE + 1]
        pairs, bounds = proposed.pairs[bounds[0] : bounds[-1]], bounds - bounds[0]
        own = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
        trust = (1 / (1 + _HALF_TRUSTED / counts[pairs].min(1))).astype(np.float32)
        centres = _families.means(vectors, scales, pairs, trust, bounds)
        cosines = _families.cosines(vectors, scales, pairs, centres, bounds)
        # A few pairs can agree by chance, so each pattern starts with three that do not.
        mean = np.bincount(own, trust * cosines) / (np.bincount(own, trust) + 3)
        weights = (_ramp(mean, _PATTERN_RAMP)[own] * _ramp(cosines, _PAIR_RAMP)).astype(np.float32)
        centres, kept = _families.means(vectors, scales, pairs, weights, bounds), weights > 0
        return pairs[kept], weights[kept], own[kept] + first, centres[:, 1] - centres[:, 0]

    firsts = range(0, max(len(proposed.bounds) - 1, 1), _PATTERNS_AT_ONCE)
    judged = map_on_threads(judge, firsts, threads)
    pairs, weights, patterns, offsets = map(np.concatenate, zip(*judged, strict=True))

    used, patterns = np.unique(patterns, return_inverse=True)
    offsets, patterns = offsets[used], patterns.astype(np.int32)

    # Each pair is a link of its second word, and with the opposite offset one of its first.
    owners = np.concatenate([pairs[:, 1], pairs[:, 0]])
    order = np.argsort(owners, kind="stable")
    return Links(
        np.searchsorted(owners[order], np.arange(len(vectors) + 1)),
        np.concatenate([pairs[:, 0], pairs[:, 1]])[order],
        np.concatenate([patterns, patterns + len(offsets)])[order],
        np.tile(weights, 2)[order],
        np.concatenate([offsets, -offsets]),
    )
