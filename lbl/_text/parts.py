"""Finds where a large plain file can be cut, so that its parts read as the whole would."""

from __future__ import annotations

import os
import re
import zlib
from typing import NamedTuple

from lbl._io import blocks
from lbl._io.sources import File
from lbl._text._bytes import count_line_ends
from lbl._text.decoding import HEAD

PART = 4 << 20  # bytes of a large plain file in one job
LONGEST_BLOCK = 5 << 20  # a part is seldom longer, and so takes the GIL only a few times

# The last character of a token, in ranges of UTF-8 that hold no space and nothing invisible.
TOKEN_END = re.compile(
    rb"(?:[!-~]"  # ASCII, such as the t of "cat sat"
    rb"|[\xc3-\xd7\xd9\xda][\x80-\xbf]"  # accented Latin, Greek, Cyrillic, Hebrew and Arabic
    rb"|\xe0[\xa4-\xbf]."  # the scripts of India, Thai and Tibetan
    rb"|[\xe4-\xec]..)"  # most of Chinese and Korean
    rb"(?=[ \t\r\n])"
)
# The last character of an item, which a space does not end: the k of "skim milk\n".
ITEM_END = re.compile(rb"[!-~](?=[\x1f\r\n])")
# For each value of the option `documents`, the last line break before a new document.
DOCUMENT_ENDS = {
    "line": re.compile(rb"[\r\n](?=[^\r\n])"),
    "paragraph": re.compile(rb"(?:\n[ \t\r]*\n|\r\r)(?=[^\r\n])"),
}


class Bounds(NamedTuple):
    """The offsets of one part of a file."""

    start: int
    stop: int | None  # None for the end of the file


def bytes_at(path: str, start: int, size: int = HEAD) -> bytes:
    """Returns up to `size` bytes of a local file, from the offset `start`."""
    return b"".join(blocks.from_path(path, start, start + size))


def _first_cut(file: File, place: int, size: int, end: re.Pattern[bytes]) -> int | None:
    """Returns the offset after the first match of `end` in the `size` bytes at `place`, if any."""
    stop = place + size
    for offset in range(place, min(stop, file.status.st_size), HEAD):
        data = bytes_at(file.name, offset, min(HEAD, stop - offset))
        if found := end.search(data):
            return offset + found.end()
    return None


def bounds(file: File, place: int, size: int, end: re.Pattern[bytes]) -> Bounds | None:
    """Returns the part of a file that begins in the `size` bytes at `place`.

    The file is taken in stretches of `size` bytes. A part begins after the first match of `end` in
    its stretch, or at the file's start, and goes on until another part begins. Returns None for a
    stretch without a match, whose bytes belong to the part before.
    """
    start = _first_cut(file, place, size, end) if place else 0
    if start is None:
        return None
    for later_place in range(place + size, file.status.st_size, size):
        if stop := _first_cut(file, later_place, size, end):
            return Bounds(start, stop)
    return Bounds(start, None)


def lines_before(file: File, stop: int) -> int:
    """Returns the number of line ends before the offset `stop`."""
    n_lines = 0
    after_cr = False
    for block in blocks.from_path(file.name, 0, stop):
        n_lines += count_line_ends(block, after_cr)
        after_cr = block.endswith(b"\r")
    return n_lines


def checksum_of_ends(descriptor: int, size: int) -> int:
    """Returns a checksum of the first and the last bytes of an open file of `size` bytes."""
    first = os.pread(descriptor, HEAD, 0)
    last = os.pread(descriptor, HEAD, max(size - HEAD, 0))
    return zlib.crc32(first + last)
