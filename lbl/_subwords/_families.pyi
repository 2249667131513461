from lbl._base.arrays import Bytes, Counts, Floats, Hashes, Int32s

def split(
    lines: Bytes, count: int, shortest_stem: int, longest_ending: int
) -> tuple[Int32s, Hashes, Hashes, Hashes]: ...
def pair_up(
    stems: Hashes,
    words: Int32s,
    endings: Int32s,
    initials: Hashes,
    largest_family: int,
    places: Counts,
    pairs: Int32s,
) -> None: ...
def means(
    vectors: Floats, scales: Floats, pairs: Int32s, weights: Floats, bounds: Counts
) -> Floats: ...
def cosines(
    vectors: Floats, scales: Floats, pairs: Int32s, centres: Floats, bounds: Counts
) -> Floats: ...
def beginnings(lines: Bytes, count: int, length: int) -> Hashes: ...
def deal_links(
    pairs: Int32s,
    pair_weights: Floats,
    pair_patterns: Int32s,
    n_patterns: int,
    places: Counts,
    others: Int32s,
    patterns: Int32s,
    weights: Floats,
) -> None: ...
