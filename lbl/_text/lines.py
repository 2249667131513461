"""Cuts bytes into lines of bounded length, for every format but running text."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lbl._io.blocks import Blocks, Damaged
from lbl._text._bytes import count_line_ends

_STEP = 1 << 17  # bytes, whose records stay in the CPU's cache
LONGEST_RECORD = 256 << 20
TOO_LONG = "the record is over 256 MiB (plain text has no such limit)"


class LongLine(Exception):
    """A line is over `LONGEST_RECORD`. Whoever counts the lines reports it."""


def blocks_of_lines(blocks: Blocks) -> Iterator[bytes]:
    """Yields the same bytes, cut at the ends of lines. Raises `LongLine` for one over the limit."""
    held: list[bytes | memoryview] = []  # the start of a line that has not ended
    size = 0
    for block in blocks:
        end = block.rfind(b"\n") + 1
        end = max(end, block.rfind(b"\r", end, -1) + 1)  # an LF may follow a last CR
        if end:
            yield b"".join([*held, memoryview(block)[:end]])
            held.clear()
            size = 0
        held.append(memoryview(block)[end:])
        size += len(block) - end
        if size > LONGEST_RECORD:
            raise LongLine(TOO_LONG)
    if text := b"".join(held):
        yield text


@contextmanager
def long_line_at(line: Callable[[], int]) -> Iterator[None]:
    """Turns a `LongLine` into a `Damaged`, at the line whose number `line` returns by then."""
    try:
        yield
    except LongLine:
        raise Damaged(TOO_LONG, line()) from None


def whole_lines(blocks: Blocks) -> Iterator[tuple[range, bytes]]:
    """Yields many lines at a time: the range of their numbers, from 1, and their bytes."""
    number = 1
    steps = (block[at : at + _STEP] for block in blocks for at in range(0, len(block), _STEP))
    with long_line_at(lambda: number):
        for text in blocks_of_lines(steps):
            count = count_line_ends(text)
            if not text.endswith((b"\n", b"\r")):  # the file's last line
                count += 1
            yield range(number, number + count), text
            number += count


def split_lines(text: bytes, count: int) -> Iterator[str]:
    """Yields the `count` lines of a text in UTF-8, each with its end."""
    lines = io.BytesIO(text).readlines()  # several times as quick as `splitlines`
    if len(lines) != count:  # some end in a lone CR, which `readlines` does not know
        lines = text.splitlines(keepends=True)
    return map(bytes.decode, lines)


def numbered_lines(blocks: Blocks) -> Iterator[tuple[int, str]]:
    """Takes UTF-8. Yields each line's number, from 1, and the line with its end."""
    for numbers, text in whole_lines(blocks):
        yield from zip(numbers, split_lines(text, len(numbers)), strict=True)
