import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Counts, Ids

N_SKETCHES: int

class Sketcher:
    def __init__(self, sketches: NDArray[np.uint64]) -> None: ...
    def feed(self, ids: Ids) -> None: ...

def unite(firsts: Counts, partners: Counts) -> None: ...
