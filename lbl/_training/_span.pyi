from lbl._training._kernels import Workspace
from lbl._training.parameters import Parameters
from lbl._training.plan import Plan

class Span:
    def __init__(self, space: Workspace, parameters: Parameters, plan: Plan) -> None: ...
