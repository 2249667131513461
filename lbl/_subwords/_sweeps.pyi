from typing import Any

from lbl._base.arrays import Counts, Floats, Ids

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
    others: Any,
    patterns: Any,
    weights: Floats,
    offsets: Floats,
    anchors: Floats,
    first: int,
    stop: int,
) -> None: ...
