"""The tuned numbers of comparing groups. docs/design.md has the method."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class CompareTuning:
    """`benchmarks/comparing.py` chose these, by its tables `planted`, `planted_in_groups`, `alarms`
    and `intervals`."""

    # Dealing documents into folds.
    folds_in_all: int = 128  # the groups share these, within the next two limits
    fewest_folds: int = 8  # in a group
    most_folds: int = 16
    passage: int = 128  # words. Shorter documents may be lines or sentences of a longer one
    blocks_in_fold: int = 4  # at least, where documents are longer than that
    longest_block: int = 30_000  # words

    # What a test needs of the groups.
    least_documents: int = 8  # distinct ones, in each group
    full_window: int = 36  # words; a shorter document fills no window
    most_layout_ratio: float = 3  # between two groups' lengths of documents, if one's are so short

    # What a group must have of a word, for anything to be said of the word there.
    least_uses: int = 8
    least_folds: int = 3
    # A word is tested if it is in one of so many folds. In fewer, the chi-square's far tail would
    # be too thin.
    one_fold_in: int = 3

    # Mean contexts.
    enough_uses: int = 100  # of a word in a fold, on average; of more, a sample is taken
    least_chance: float = 2**-10  # that a use is in the sample
    neighbour_weight: float = 0.5  # of the two adjacent words' mean, beside the window's
    # Uses that stand close together are much alike, so n uses in one stretch weigh only as much as
    # n to this power. Documents would not do for stretches, as groups may be cut differently.
    # A lower power finds a little more, but lets a word's frequency move its mean context.
    stretch: int = 4096  # ids
    repeat_power: float = 0.5

    # Taking off each fold's drift in style.
    most_drift_words: int = 2000  # the most frequent ones, which the estimate rests on
    wanted_drift_words: int = 500  # if all groups share fewer, words of fewer groups count too
    least_drift_words: int = 50  # for any estimate, and in a fold for its scale
    least_shift_words: int = 10  # in a fold, for its shift
    most_scale: float = 2  # up or down

    # In a test, a fold counts with its uses' weight to this power, as a long document's stretches
    # are alike too.
    fold_power: float = 0.6

    # The sure distance is a one-sided 95% bound, which lies so many standard errors below the
    # distance. Among thousands of words some would pass that by chance, so it is 0 unless the
    # word's q-value is low too.
    margin: float = 1.645
    highest_q_value: float = 0.05


TUNING = CompareTuning()
