"""The tuned numbers that adapt a recipe and a plan to the corpus, the settings and the threads.

The recipes themselves are in recipes.py.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RecipeTuning:
    """`benchmarks/corners.py` and `benchmarks/speed.py` chose these. A ramp is the two values
    between which a share rises from 0 to 1."""

    # A small corpus or vocabulary. Each alone makes a corpus count as half small at this size.
    half_small_words: float = 3e6
    half_small_vocabulary: float = 1e4
    # What the smallest corpus gets.
    small_lr_factor: float = 0.8  # under AdaGrad
    small_sum_factor: float = 0.3
    small_vector_start: float = 0.03
    small_extra_noise: float = 0.7  # as a share of the usual noise words

    # The length of vectors.
    usual_dim: int = 100  # that of the recipes
    least_dim: int = 50  # shorter vectors are treated as so long

    # Documents that are trained on again and again. Each power is of the number of repeats.
    full_repeat_words: float = 60e6  # in a smaller corpus, an epoch is only a part of a repeat
    most_repeats: int = 5
    repeat_lr_power: float = -0.3
    repeat_spread_power: float = 0.25
    repeat_document_sum_power: float = 1.5
    repeat_noise_power: float = 0.3

    # SGD's boost, for a plain mean over more taps or with fewer noise words than these.
    unboosted_taps: int = 10
    unboosted_noise: int = 10
    most_boost: float = 5

    # Starting position weights. They shrink in a window of more taps than these.
    full_weight_taps_tied: int = 10
    full_weight_taps_untied: int = 2
    near_power: float = 0.8  # the two taps beside the centre get this power of that back
    contrast_opposite: float = 1.5  # a component that starts at -1 on only one side, on the other
    no_prior_position_start: float = 0.2  # under prior="none"
    no_prior_position_spread: float = 3

    # ivlbl's blocks, if it has position weights.
    positional_lanes: int = 8
    positional_run: int = 8
    positional_group: int = 12
    positional_noise_divisor: float = 4.5

    # Words that come again at once, as a share of all words, beyond chance.
    harmless_repeats_for_lr: float = 0.15
    repeat_damping_tied: float = 12  # of the rate, by the square of the repeats beyond those
    repeat_damping_untied: float = 3
    harmless_repeats_for_run: float = 0.03
    run_halving_repeats: float = 0.05  # so many more halve a run
    shortest_run: int = 4

    # Telling random walks from language.
    evenness_ramp: tuple[float, float] = (0.15, 0.3)  # the tokens' perplexity, over their number
    median_count_ramp: tuple[float, float] = (10, 40)
    nodes_ramp: tuple[float, float] = (25, 35)  # of fewer tokens, each is near most others

    # The default window.
    narrow_window: int = 5  # words on each side, for a small vocabulary
    half_wide_vocabulary: int = 5000  # so many words get a window halfway to the model's own

    # The default threshold of subsampling.
    usual_sample: float = 1e-4
    least_kept_share: float = 0.4  # of the tokens
    spared_share: float = 0.1  # of the text, whose words are not thinned at all
    sparing_ratio: float = 2  # a word is spared up to 2.6 times the threshold; this leaves room
    doubled_sample: float = 2e-3  # a threshold so far above the usual one is doubled

    # Frequent words' steps. A word that is u times as frequent as the mean word has the pace
    # (pace_scale / (pace_offset + u)) ** pace_power.
    pace_scale: float = 9
    pace_offset: float = 1.5
    most_in_block: float = 0.15  # a word expected more often in a block gets less than the rate
    sum_per_share: float = 100  # AdaGrad's starting sum grows by so much times a word's share

    # Blocks and their noise.
    most_crowding: float = 0.25  # how often a word of a block may expect to meet itself there
    fewest_centres: int = 8  # in a block
    far_noise_power: float = 0.8  # of the number of far words that one prediction stands for

    # Chunks. A unit of work is one component of one row.
    row_overhead: int = 32  # visiting a row costs as much as so many more components
    unshared_noise_cost: int = 8  # of a noise word, relative to one that is shared
    most_chunk_work: int = 1_000_000_000
    chunks_in_epoch: int = 256  # at least, unless they would be smaller than the next
    small_chunk: int = 256  # tokens
    # A strip is read with a margin on each side: these, in words that subsampling keeps.
    margin_per_side_word: float = 1.5  # for each word on the window's longer side
    extra_margin: int = 16
    widest_margin: int = 8192  # tokens

    # Threads' private rows.
    most_unmerged: int = 32768  # words, in all threads together; more costs accuracy
    most_merging_threads: int = 64  # more threads than these merge no more often
    words_per_private_row: int = 16  # between two merges
    most_private_rows: int = 512  # merging more costs as much as sharing them


TUNING = RecipeTuning()
