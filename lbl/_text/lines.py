"""Lines of bounded length, for the formats that have records."""

from __future__ import annotations

from collections.abc import Iterator

from lbl._io.blocks import Blocks

LONGEST_RECORD = 256 << 20
TOO_LONG = "the record is over 256 MiB (plain text has no such limit)"


def split_lines(blocks: Blocks) -> Iterator[bytes | None]:
    """Lines with their ends. An overlong one comes as None, as soon as that is known."""
    parts: list[bytes] = []
    size = 0
    held = b""  # a CR that an LF may follow
    for block in blocks:
        block = held + block
        block, held = (block[:-1], b"\r") if block.endswith(b"\r") else (block, b"")
        for line in block.splitlines(keepends=True):
            whole = line.endswith((b"\n", b"\r"))
            if whole and not size:
                yield line
                continue
            was_kept, size = size <= LONGEST_RECORD, size + len(line)
            if size <= LONGEST_RECORD:
                parts.append(line)
            elif was_kept:
                parts.clear()
                yield None
            if whole:
                line, parts, size = b"".join(parts), [], 0
                if line:
                    yield line
    if parts or (held and not size):
        yield b"".join(parts) + held
