from lbl._corpus.stream import TokenStream
from lbl._engine.plan import Plan

class Chunk:
    def __init__(self, tokens: TokenStream, plan: Plan) -> None: ...
