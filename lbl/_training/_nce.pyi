from lbl._training._kernels import Workspace
from lbl._training._replica import FirstRows
from lbl._training.plan import Plan

class NceStep:
    def __init__(
        self, space: Workspace, targets: FirstRows, plan: Plan, most_predictions: int
    ) -> None: ...
