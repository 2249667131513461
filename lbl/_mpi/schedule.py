"""When which words are merged.

Frequent words change fastest, so their copies drift apart soonest, and they hold the ranks' spaces
together. A cycle of rounds ends with a merge of all words. The most frequent third is merged
twice as often, its most frequent third twice as often again, and so on.
"""

from __future__ import annotations

_LEVELS = 4
_ROUNDS_IN_CYCLE = 1 << _LEVELS
_CYCLES_IN_RUN = 20  # at least; fewer cost accuracy
_CYCLES_IN_EPOCH = 2  # at least
_SHORTEST_CYCLE = 1 << 19  # words of one rank
_FEWEST_CYCLES = 4  # in a run that is too short for more
_NARROWING = 3  # of the words, for each doubling of the merges
_LONGEST_ROUND = 1 << 26  # words of one rank; a checkpoint waits for a round's end
_ALWAYS_MERGED = 1024  # words


def _divide_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


def rounds_in_epoch(words_of_rank: int, epochs: int) -> int:
    """Returns the number of rounds in each epoch, which is a whole number of cycles.
    `words_of_rank` is the size of the largest share."""
    cycles_that_fit = words_of_rank * epochs // _SHORTEST_CYCLE
    cycles_in_run = max(min(cycles_that_fit, _CYCLES_IN_RUN), _FEWEST_CYCLES)
    for_accuracy = _divide_up(cycles_in_run, epochs)
    for_short_rounds = _divide_up(words_of_rank, _LONGEST_ROUND * _ROUNDS_IN_CYCLE)
    return max(_CYCLES_IN_EPOCH, for_accuracy, for_short_rounds) * _ROUNDS_IN_CYCLE


def words_merged(rounds_done: int, n_words: int) -> int:
    """Returns how many of the most frequent words are merged after so many rounds of an epoch."""
    lowest_bit = rounds_done & -rounds_done
    level = min(lowest_bit.bit_length() - 1, _LEVELS)  # how often 2 divides `rounds_done`
    n_due: int = n_words // _NARROWING ** (_LEVELS - level)
    return min(n_words, max(n_due, _ALWAYS_MERGED))


def bytes_sent(added_up: int, ranks: int) -> float:
    """Returns the bytes that each rank sends when MPI adds up so many: it scatters their parts, and
    then gathers them."""
    return 2 * added_up * (ranks - 1) / ranks
