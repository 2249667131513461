"""The tuned numbers of refining, and the curves that are made of them.

`benchmarks/neighbours.py` chose them, by its tables `neighbours` and `twin_words`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lbl._base.arrays import Counts, Floats


@dataclass(frozen=True)
class RefineTuning:
    # A word is rare below this count in a corpus of `usual_words`. The count follows the size of
    # the corpus to the power `rare_count_power`, so it is 4 in a corpus of a million words.
    rare_count: float = 100
    usual_words: float = 100e6
    rare_count_power: float = 0.7
    usual_dim: int = 100  # longer vectors hold finer likenesses, and are refined less

    # Mean contexts.
    all_uses: int = 40  # of a word with n uses, if they are more, sqrt(40 n) are summed
    words_per_neighbour_row: int = 3  # rarer words' neighbours are too few to say much
    most_neighbour_rows: int = 100_000  # which bounds their memory
    most_fitted: int = 30_000  # words that the linear map and the axis rest on
    fitted_per_component: int = 4  # so many words for each component make a fit half trusted
    least_trust: float = 0.02  # with less than this, the vectors stay as trained
    ridge: float = 1e-4  # relative to the mean variance of the contexts
    rarest_share: float = 0.7  # of its mean context, in the vector of the rarest word

    # Neighbours' means, for walks. `benchmarks/switching.py` chose these.
    all_uses_of_nodes: int = 100
    window_weight: float = 0.7  # beside that of the two neighbours
    most_from_neighbours: float = 0.9  # the rest keeps nodes with the same neighbours apart

    # The axis for frequency. Heights are relative to the length of the rest of the vector.
    centring: float = 0.6  # the share of the mean of all directions that is taken from each
    spare_dim: int = 32  # a shorter vector has no whole direction to spare
    height: float = 0.6  # of the most frequent words
    lowest_share: float = 0.2  # of that height, for the rarest
    halfway_counts: float = 2  # a word is halfway up at so many times the rare count
    half_height_words: float = 4e6  # a corpus of this size has few rare words to keep away
    height_dim_power: float = 0.3


TUNING = RefineTuning()


def rarity(counts: Counts, times: float = 1) -> Floats:
    """Falls from 1 to 0 as a word's count rises. It is a half at `times` the rare count."""
    size = float(counts.sum()) / TUNING.usual_words
    halfway = times * TUNING.rare_count * size**TUNING.rare_count_power
    shares: Floats = (1 / (1 + counts / halfway)).astype(np.float32)
    return shares


def trust_in_fit(n_words: float, dim: int) -> float:
    """Rises from 0 to 1, as what so many words show of the space comes to hold for other words."""
    return n_words**2 / (n_words**2 + (TUNING.fitted_per_component * dim) ** 2)


def shortness(dim: int) -> float:
    """Is 1 up to the usual `dim`, and falls beyond it."""
    return min(1, TUNING.usual_dim / dim)
