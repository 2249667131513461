"""gzip, bzip2, xz and zstd, known by their first bytes.

The standard library's file objects can stop without a word at the end of a first stream, or at
bytes that follow it, so streams are joined here.
"""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable
from typing import Any

from lbl._io.blocks import BLOCK, Blocks, Damaged

_INPUT_STEP = 1 << 16  # a stream's end copies what is left of its input, and streams can be short


class _Gzip:
    """zlib's decompressor, with the interface that the other three share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 16)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        out = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = len(out) < max_length
        return out


def _bzip2() -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Any:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ)


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd() -> Any:
    zstd = zstd_module()
    # The limit admits files that `zstd --long=31` wrote, as large public corpora are.
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})


_FORMATS: dict[str, tuple[bytes, Callable[[], Any]]] = {
    "gzip": (rb"\x1f\x8b", _Gzip),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90|.{0,5}\Z)", _bzip2),
    "xz": (rb"\xfd7zXZ\x00", _xz),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
}


def compression_of(head: bytes) -> str | None:
    return next((name for name, (magic, _) in _FORMATS.items() if re.match(magic, head)), None)


def decompress(compression: str, blocks: Blocks) -> Blocks:
    stream, streams = None, 0
    for block in blocks:
        for at in range(0, len(block), _INPUT_STEP):
            data = block[at : at + _INPUT_STEP]
            while True:
                if stream is None:
                    if not (data := data.lstrip(b"\0")):  # padding between or after streams
                        break
                    stream, written = _FORMATS[compression][1](), 0
                try:
                    out = stream.decompress(data, BLOCK)
                except MemoryError:
                    raise
                except Exception as error:  # each library has its own
                    if streams and not written:
                        raise Damaged(f"bad trailing bytes after the {compression} data") from error
                    raise Damaged(f"the {compression} data is damaged ({error})") from error
                if out:
                    written += len(out)
                    yield out
                data = b""
                if stream.eof:
                    data, stream, streams = stream.unused_data, None, streams + 1
                elif stream.needs_input:
                    break
    if stream is not None:
        other = ", or has bad trailing bytes" if streams else ""
        raise Damaged(f"the {compression} data is cut off{other}")
