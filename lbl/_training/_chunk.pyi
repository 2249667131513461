from lbl._reading.cache import TokenStream
from lbl._training.plan import Plan

class Chunk:
    def __init__(self, tokens: TokenStream, plan: Plan) -> None: ...
