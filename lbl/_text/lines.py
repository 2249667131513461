"""Lines of bounded length, for all that is read otherwise than as running text."""

from __future__ import annotations

import io
from collections.abc import Iterator

from lbl._io.blocks import Blocks, Damaged
from lbl._text._bytes import count_line_ends

_STEP = 1 << 17  # bytes, whose records stay in the CPU's cache
LONGEST_RECORD = 256 << 20
TOO_LONG = "the record is over 256 MiB (plain text has no such limit)"


def whole_lines(blocks: Blocks) -> Iterator[tuple[range, bytes]]:
    """Many lines at a time, after their numbers."""
    held, size, number = list[bytes](), 0, 1
    for block in (b[at : at + _STEP] for b in blocks for at in range(0, len(b), _STEP)):
        if end := max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1:  # LF may follow a last CR
            text = b"".join([*held, block[:end]])
            yield (numbers := range(number, number + count_line_ends(text))), text
            held, size, number = [], 0, numbers.stop
        held.append(block[end:])
        if (size := size + len(held[-1])) > LONGEST_RECORD:
            raise Damaged(TOO_LONG, number)
    if text := b"".join(held):
        yield range(number, number + len(text.splitlines())), text


def split_lines(text: bytes, count: int) -> Iterator[str]:
    """With their ends. `readlines` is several times as quick, but knows no lone CR."""
    lines = io.BytesIO(text).readlines()
    return map(bytes.decode, lines if len(lines) == count else text.splitlines(keepends=True))


def numbered_lines(blocks: Blocks) -> Iterator[tuple[int, str]]:
    for numbers, text in whole_lines(blocks):
        yield from zip(numbers, split_lines(text, len(numbers)), strict=True)
