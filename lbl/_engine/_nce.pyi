from lbl._engine._kernels import Workspace
from lbl._engine._replica import FirstRows
from lbl._engine.plan import Plan

class NceStep:
    def __init__(self, space: Workspace, targets: FirstRows, plan: Plan) -> None: ...
