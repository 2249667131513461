import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Bytes, Doubles, Ids

class Pairs:
    def __init__(self, counts: Doubles, discount: float, scale: float, sketch: Bytes) -> None: ...
    def estimate(self, ids: Ids) -> None: ...
    def count(
        self, ids: Ids, least: int, table: NDArray[np.uint64], used: NDArray[np.uint64]
    ) -> bool: ...
