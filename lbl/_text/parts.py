"""Where a large plain file can be cut, so that its parts read as the whole would."""

from __future__ import annotations

import itertools
import os
import re
import zlib

from lbl._io import blocks
from lbl._io.sources import File
from lbl._text._bytes import count_line_ends
from lbl._text.decoding import HEAD

PART = 4 << 20  # bytes of a large plain file in one job
LONGEST_BLOCK = 5 << 20  # a part is seldom longer, and so takes the GIL only a few times
# The last character of a token, in ranges of UTF-8 that hold no space and nothing invisible.
TOKEN_END = re.compile(
    rb"(?:[!-~]|[\xc3-\xd7\xd9\xda][\x80-\xbf]|\xe0[\xa4-\xbf].|[\xe4-\xec]..)(?=[ \t\r\n])"
)
ITEM_END = re.compile(rb"[!-~](?=[\x1f\r\n])")  # where a space ends no token
DOCUMENT_ENDS = {
    "line": re.compile(rb"[\r\n](?=[^\r\n])"),
    "paragraph": re.compile(rb"(?:\n[ \t\r]*\n|\r\r)(?=[^\r\n])"),
}


def bytes_at(path: str, start: int, size: int = HEAD) -> bytes:
    return b"".join(blocks.from_path(path, start, start + size))


def bounds(
    file: File, place: int, size: int, end: re.Pattern[bytes]
) -> tuple[int, int | None] | None:
    """From the first `end` in the `size` bytes at `place` to the next part's, or the file's end.
    None if there is no such start, which leaves those bytes to the part before."""

    def cut_in(part: int) -> int | None:
        for at in range(part, min(part + size, file.status.st_size), HEAD):
            if found := end.search(bytes_at(file.name, at, min(HEAD, part + size - at))):
                return at + found.end()
        return None

    if (start := cut_in(place) if place else 0) is None:
        return None
    later = range(place + size, file.status.st_size, size)
    return start, next(filter(None, map(cut_in, later)), None)


def lines_before(file: File, stop: int) -> int:
    pairs = itertools.pairwise(itertools.chain([b""], blocks.from_path(file.name, 0, stop)))
    return sum(count_line_ends(block, before.endswith(b"\r")) for before, block in pairs)


def checksum_of_ends(descriptor: int, size: int) -> int:
    return zlib.crc32(
        os.pread(descriptor, HEAD, 0) + os.pread(descriptor, HEAD, max(size - HEAD, 0))
    )
