"""Lines of bounded length, for all that is read otherwise than as running text."""

from __future__ import annotations

from collections.abc import Iterator

from lbl._io.blocks import Blocks, Damaged

_STEP = 1 << 17  # bytes, whose records stay in the CPU's cache
LONGEST_RECORD = 256 << 20
TOO_LONG = "the record is over 256 MiB (plain text has no such limit)"


def split_lines(blocks: Blocks) -> Iterator[tuple[int, list[bytes]]]:
    """Many lines at a time, with their ends, after the number of the first."""
    held, size, number = list[bytes](), 0, 1
    for block in (b[at : at + _STEP] for b in blocks for at in range(0, len(b), _STEP)):
        if end := max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1:  # LF may follow a last CR
            yield number, (lines := b"".join([*held, block[:end]]).splitlines(keepends=True))
            held, size, number = [], 0, number + len(lines)
        held.append(block[end:])
        if (size := size + len(held[-1])) > LONGEST_RECORD:
            raise Damaged(TOO_LONG, number)
    if size:
        yield number, b"".join(held).splitlines(keepends=True)


def numbered_lines(blocks: Blocks) -> Iterator[tuple[int, str]]:
    for first, lines in split_lines(blocks):
        yield from enumerate(map(bytes.decode, lines), first)
