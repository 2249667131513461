import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Floats, Ids

def use_weights(ids: Ids, by_count: Floats, tallies: NDArray[np.uint16]) -> Floats: ...
