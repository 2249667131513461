import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Floats, Ids

REACH: int
WORD: np.dtype[np.void]

class ContextAdder:
    def __init__(
        self,
        instruction_set: str,
        table: NDArray[np.int8],
        words: NDArray[np.void],
        windows: Floats,
        neighbours: Floats,
    ) -> None: ...
    def add(
        self, ids: Ids, start: int, stop: int, place: int, weights: Floats | None = None
    ) -> None: ...
