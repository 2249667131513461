from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Bytes, Counts, Floats

def split(
    lines: Bytes, count: int, shortest_stem: int, longest_ending: int
) -> tuple[Any, Any, Any, Any]: ...
def pair_up(
    stems: Any,
    words: Any,
    endings: Any,
    initials: Any,
    largest_family: int,
    places: Counts,
    pairs: Any,
) -> None: ...
def means(
    vectors: Floats, scales: Floats, pairs: Any, weights: Floats, bounds: Counts
) -> Floats: ...
def cosines(
    vectors: Floats, scales: Floats, pairs: Any, centres: Floats, bounds: Counts
) -> Floats: ...
def beginnings(lines: Bytes, count: int, length: int) -> NDArray[np.uint64]: ...
def deal_links(
    pairs: NDArray[np.int32],
    pair_weights: Floats,
    pair_patterns: NDArray[np.int32],
    n_patterns: int,
    places: Counts,
    others: NDArray[np.int32],
    patterns: NDArray[np.int32],
    weights: Floats,
) -> None: ...
