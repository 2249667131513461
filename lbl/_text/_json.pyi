from lbl._text._cells import Cells

# The number of usual rows before it, its line, and its start and stop in the data.
_OddRow = tuple[int, int, int, int]

class ObjectSplitter:
    def __init__(self, fields: list[str], keys: list[str]) -> None: ...
    def split(self, data: bytes | memoryview, line: int) -> tuple[Cells, list[_OddRow], int]: ...
