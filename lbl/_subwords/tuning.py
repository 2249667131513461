"""The tuned numbers of subwords. fit.py has the equations that they stand in."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SubwordTuning:
    """`benchmarks/subwords.py` chose these, by its tables `german` and `rare`. One set suits all
    five models. A ramp is the two values between which a weight rises from 0 to 1."""

    # Buckets. A large vocabulary has about four distinct n-grams for each word, but more buckets
    # than these gave no better vectors.
    words_per_bucket: float = 1.5
    extra_buckets: int = 50_000
    most_buckets: int = 2_000_000  # as fastText's

    # The regression on n-grams. Variances are relative to that of the n-grams' part of a vector.
    regression_sweeps: int = 4
    own_variance: float = 0.2  # s: of the part that spelling cannot tell
    noise_count: float = 50  # a trained vector's error has about the variance noise_count / count
    most_noise: float = 3  # that variance for a word that was hardly seen
    # A word moves further to what its n-grams say as its length rises between these multiples of
    # the mean. Short words are the least like their parts.
    length_ramp: tuple[float, float] = (0.5, 1.2)

    # Proposing patterns by spelling.
    shortest_stem: int = 3  # characters
    longest_ending: int = 5
    most_endings: int = 1024  # the most common ones
    largest_family: int = 48  # the most frequent words of a stem; keeps the pairs linear in words
    fewest_pairs: int = 10  # in a pattern

    # Judging pairs by their vectors.
    half_trusted_count: float = 30  # at which a vector tells half as much as a frequent word's
    pattern_ramp: tuple[float, float] = (0.15, 0.25)  # of a pattern's mean cosine
    pair_ramp: tuple[float, float] = (-0.1, 0.25)  # of a pair's own cosine

    # Pooling the words of a family.
    family_sweeps: int = 4
    family_pull: float = 0.1  # of one link on a frequent word, against 1 for the word's own vector
    double_pull_count: float = 10  # a word that is seen so often is pulled twice as hard
    offset_scale: float = 1.2  # noise in the vectors shortens the mean offset between directions


TUNING = SubwordTuning()
