OFFSET: int
BIAS_SUM: int
VECTOR_SUM: int
PACE: int
TAIL: int

def supported() -> list[str]: ...

class Workspace:
    def __init__(self, instruction_set: str, dim: int, stride: int, is_contended: bool) -> None: ...
