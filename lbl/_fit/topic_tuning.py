"""The tuned numbers of the steps that serve documents.

`benchmarks/documents.py` chose them, by its tables `reviews` and `articles`. The weights that
`embed` gives to words are in `lbl/_serving/_bags.pyx`, since stored models depend on them.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TopicTuning:
    longest_document: int = 2000  # words; a longer one counts as several
    piece: int = 1 << 17  # ids. A large corpus is sampled in pieces of this size:
    most_pieces: int = 256  # so many for the words' topics,
    pieces_to_whiten: int = 64  # and so many for the whitening, if they have enough documents
    least_documents: int = 10  # for each component; with fewer, `embed` is a weighted mean
    prior: int = 30  # occurrences that a word's vector is worth, in telling its topic

    # Fitting d-cbow's documents again.
    refitting_passes: int = 2
    feature_share: float = 0.3  # of a vector's length, at which its features are added


TUNING = TopicTuning()
