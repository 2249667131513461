from lbl._engine._kernels import Workspace
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan

class Span:
    def __init__(self, space: Workspace, parameters: Parameters, plan: Plan) -> None: ...
