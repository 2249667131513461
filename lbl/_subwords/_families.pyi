from typing import Any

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
