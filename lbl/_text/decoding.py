"""Turns the bytes of one file, in any encoding, into valid UTF-8."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Callable

from lbl._base.errors import DataError
from lbl._io.blocks import Blocks, Damaged
from lbl._text._bytes import count_line_ends, utf8_length

HEAD = 1 << 16  # bytes that show a file's format
_BYTE_ORDER_MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,  # is tried first, as it begins with that of utf-16-le
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}


def encoding_of(head: bytes, given: str | None) -> tuple[str, int]:
    """Returns the encoding of a file that begins with `head`, and the length of its byte order
    mark. A mark overrules the encoding that the user has `given`."""
    for encoding, mark in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    encoding = given or "utf-8"
    return encoding.removesuffix("-sig"), 0


def undecodable(place: str, encoding: str, errors: str | None) -> DataError:
    """Returns the error for bytes at `place` that are not in `encoding`. `errors` is the option of
    that name, or None for a file that no option applies to."""
    if errors:
        advice = (
            "name the encoding (--encoding, encoding=), or replace such bytes (--errors repair)"
        )
    else:
        advice = "save it as UTF-8"
    return DataError(f"{place}: this is not {encoding.replace('utf', 'UTF')}; {advice}")


def _split_off_valid_utf8(decoder: codecs.IncrementalDecoder, block: bytes) -> tuple[bytes, bytes]:
    """Returns the valid start of a block, which needs no decoding and so no GIL, and the rest. The
    start includes any part of a character that `decoder` has kept from the block before."""
    pending, _ = decoder.getstate()
    decoder.reset()
    data = pending + block
    n_valid = utf8_length(data)
    return data[:n_valid], data[n_valid:]


def decoded(
    name: str,
    blocks: Blocks,
    encoding: str,
    errors: str | None,
    lines_before: Callable[[], int] = lambda: 0,
) -> Blocks:
    """Yields the blocks of the file `name` as UTF-8. Bytes that are not in `encoding` raise a
    `DataError` with their line, unless `errors` is "repair" or "skip".

    If the blocks are a part of a file, `lines_before` counts the lines before that part. It is
    only called for an error's message.
    """
    handler = "replace" if errors in ("repair", "skip") else "strict"
    decoder = codecs.getincrementaldecoder(encoding)(handler)
    line = 1
    text = b""  # of the latest block
    valid = b""  # the start of the current block, as far as that is known to be good
    try:
        # An empty block at the end flushes the decoder.
        for block in itertools.chain(filter(None, blocks), [b""]):
            is_last = not block
            after_cr = text.endswith(b"\r")
            if encoding == "utf-8":
                valid, block = _split_off_valid_utf8(decoder, block)
            text = valid + decoder.decode(block, is_last).encode()
            if text:
                line += count_line_ends(text, after_cr)
                yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            valid += error.object[: error.start].decode(encoding, "replace").encode()
        line += lines_before() + count_line_ends(valid, after_cr)
        raise undecodable(f"{name}, line {line}", encoding, errors) from None
    except Damaged as damage:
        raise Damaged(str(damage), line if text else 0) from damage
