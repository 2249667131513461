"""When which words are merged.

Frequent words change fastest, so their copies drift apart soonest, and they hold the ranks' spaces
together. A cycle of rounds ends with a merge of all words. The most frequent third is merged
twice as often, its most frequent third twice as often again, and so on.
"""

from __future__ import annotations

_LEVELS = 4  # a cycle has 2^_LEVELS rounds
_CYCLES_IN_RUN, _CYCLES_IN_EPOCH = 20, 2  # at least; fewer cost accuracy
_SHORTEST_CYCLE, _FEWEST_CYCLES = 1 << 19, 4  # words of one rank; and in a run that is too short
_NARROWING = 3  # of the words, for each doubling of the merges
_LONGEST_ROUND = 1 << 26  # words of one rank; a checkpoint waits for a round's end
_ALWAYS_MERGED = 1024  # words


def rounds_in_epoch(words_of_rank: int, epochs: int) -> int:
    for_length = -(-words_of_rank // (_LONGEST_ROUND << _LEVELS))
    in_run = max(min(words_of_rank * epochs // _SHORTEST_CYCLE, _CYCLES_IN_RUN), _FEWEST_CYCLES)
    return max(_CYCLES_IN_EPOCH, -(-in_run // epochs), for_length) << _LEVELS


def words_merged(rounds_done: int, n_words: int) -> int:
    """How many of the most frequent, after so many rounds of an epoch."""
    level = min((rounds_done & -rounds_done).bit_length() - 1, _LEVELS)
    return min(n_words, max(n_words // _NARROWING ** (_LEVELS - level), _ALWAYS_MERGED))


def bytes_sent(added_up: int, ranks: int) -> float:
    """By each rank, when MPI adds up so many bytes: it scatters their parts, then gathers them."""
    return 2 * added_up * (ranks - 1) / ranks
