from lbl._base.arrays import Counts, Floats, Ids, Int32s

WIDTH: int

def unit_entries(starts: Counts, buckets: Ids) -> Floats: ...
def regress(
    x: Floats,
    alpha: Floats,
    z: Floats,
    order: Counts,
    starts: Counts,
    buckets: Ids,
    entries: Floats,
    variances: Floats,
    first: int,
    stop: int,
) -> None: ...
def relax(
    y: Floats,
    v: Floats,
    starts: Counts,
    others: Int32s,
    patterns: Int32s,
    weights: Floats,
    offsets: Floats,
    anchors: Floats,
    first: int,
    stop: int,
) -> None: ...
