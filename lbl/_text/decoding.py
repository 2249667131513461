"""From one file's bytes to valid UTF-8."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Callable

from lbl._base.errors import DataError
from lbl._io.blocks import Blocks, Damaged
from lbl._text._bytes import count_line_ends, utf8_length

HEAD = 1 << 16  # bytes that show a file's format
_MARKS = {
    "\ufeff".encode(n): n for n in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
}


def encoding_of(head: bytes, given: str | None) -> tuple[str, int]:
    """The encoding, and the length of the byte order mark."""
    marked = ((name, len(mark)) for mark, name in _MARKS.items() if head.startswith(mark))
    return next(marked, ((given or "utf-8").removesuffix("-sig"), 0))


def undecodable(place: str, encoding: str, errors: str | None) -> DataError:
    """`errors` is None for a file that no option applies to."""
    advice = "name the encoding (--encoding, encoding=), or replace such bytes (--errors repair)"
    what = f"this is not {encoding.replace('utf', 'UTF')}"
    return DataError(f"{place}: {what}; {advice if errors else 'save it as UTF-8'}")


def decoded(
    name: str,
    blocks: Blocks,
    encoding: str,
    errors: str | None,
    lines_before: Callable[[], int] = int,
) -> Blocks:
    """For a part of a file, `lines_before` counts those before it, and only for a message."""
    handler = "replace" if errors in ("repair", "skip") else "strict"
    decoder = codecs.getincrementaldecoder(encoding)(handler)
    line, text, good = 1, b"", b""
    try:
        for block in itertools.chain(filter(None, blocks), [b""]):
            is_last, after_cr = not block, text.endswith(b"\r")
            if encoding == "utf-8":  # what is valid passes as it is, and without the GIL
                block = decoder.getstate()[0] + block
                decoder.reset()
                good, block = block[: (size := utf8_length(block))], block[size:]
            if text := good + decoder.decode(block, is_last).encode():
                line += count_line_ends(text, after_cr)
                yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            good += error.object[: error.start].decode(encoding, "replace").encode()
        line += lines_before() + count_line_ends(good, after_cr)
        raise undecodable(f"{name}, line {line}", encoding, errors) from None
    except Damaged as damage:
        raise Damaged(str(damage), line if text else 0) from damage
