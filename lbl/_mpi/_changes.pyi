from lbl._base.arrays import Floats

EXTRA_COLUMNS: int

def pack(
    rows: Floats, bases: Floats, changes: Floats, adagrad: bool, rate: float, stiffness: float
) -> None: ...
def apply(totals: Floats, bases: Floats, rows: Floats) -> None: ...
