from lbl._engine._span import Span
from lbl._engine.plan import Plan

class Builder:
    def __init__(self, span: Span, plan: Plan) -> None: ...
