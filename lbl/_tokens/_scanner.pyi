"""Splits UTF-8 into tokens, counts them, and writes their ids. `_scanner.pyx` has the details."""

from collections.abc import Callable
from enum import IntEnum

from lbl._base.arrays import Ids
from lbl._tokens._table import TokenTable

class Kind(IntEnum):
    UNKNOWN = 0
    LETTER = 1
    MARK = 2
    APOSTROPHE = 3
    OTHER = 4
    PICTURE = 5
    FLAG = 6
    SPACE = 7
    INNER_SPACE = 8
    LINE_END = 9
    BOUNDARY = 10

class Lines(IntEnum):
    EACH = 0
    BLANK = 1
    NEVER = 2

class Alphabet:
    def __init__(self, classify: Callable[[str], Kind]) -> None: ...
    def split(self, text: bytes) -> list[str]: ...

class Scanner:
    documents: int
    tokens: int
    too_long: int
    def __init__(self, table: TokenTable, cache_bits: int = 16) -> None: ...
    def begin(self, alphabet: Alphabet, lines: Lines, after_token: bool = False) -> None: ...
    def scan(self, data: bytes | memoryview, flush: bool = False, end: bool = False) -> Ids: ...
    def take(self, lines: bytes, count: int) -> Ids: ...
    def finish(self) -> None: ...
