"""gzip, bzip2, xz and zstd, known by their first bytes.

The standard library's file objects can stop without a word at the end of a first stream, or at
bytes that follow it, so streams are joined here.
"""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from lbl._io.blocks import BLOCK, Blocks, Damaged

_INPUT_STEP = 1 << 16  # a stream's end copies what is left of its input, and streams can be short
_GZIP_WRAPPER = 16  # tells zlib to expect gzip's header and trailer
_ZSTD_WINDOW_BITS = 31  # admits files that `zstd --long=31` wrote, as large public corpora are

ZstdModule = Any  # which module it is depends on the version of Python


class _Decompressor(Protocol):
    """Unpacks one stream, as the classes of bz2, lzma and zstd do."""

    @property
    def eof(self) -> bool: ...

    @property
    def needs_input(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Gzip:
    """zlib's decompressor, with the interface that the other three share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(zlib.MAX_WBITS | _GZIP_WRAPPER)
        self.eof = False
        self.needs_input = True
        self.unused_data = b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        out = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof = self._zlib.eof
        self.unused_data = self._zlib.unused_data
        self.needs_input = len(out) < max_length
        return out


def _bzip2() -> _Decompressor:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> _Decompressor:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ)


def zstd_module() -> ZstdModule:
    """Returns the standard library's zstd module, or its backport."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd() -> _Decompressor:
    zstd = zstd_module()
    options = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS}
    decompressor: _Decompressor = zstd.ZstdDecompressor(options=options)
    return decompressor


class _Format(NamedTuple):
    magic: bytes  # a regular expression for a stream's first bytes
    new_decompressor: Callable[[], _Decompressor]


_FORMATS = {
    "gzip": _Format(rb"\x1f\x8b", _Gzip),
    "bzip2": _Format(rb"BZh[1-9](1AY&SY|\x17rE8P\x90|.{0,5}\Z)", _bzip2),
    "xz": _Format(rb"\xfd7zXZ\x00", _xz),
    "zstd": _Format(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
}


def compression_of(head: bytes) -> str | None:
    """Returns the name of the compression that begins with these bytes, or None."""
    for name, format in _FORMATS.items():
        if re.match(format.magic, head):
            return name
    return None


class _JoinedStreams:
    """Unpacks any number of streams that follow one another."""

    def __init__(self, compression: str) -> None:
        self._compression = compression
        self._stream: _Decompressor | None = None  # None between two streams
        self._stream_has_output = False
        self._has_ended_a_stream = False

    def feed(self, data: bytes) -> Blocks:
        """Takes the next compressed bytes, and yields all that can now be unpacked."""
        while True:
            if self._stream is None:
                data = data.lstrip(b"\0")  # padding between or after streams
                if not data:
                    return
                self._stream = _FORMATS[self._compression].new_decompressor()
                self._stream_has_output = False
            if block := self._next_block(self._stream, data):
                self._stream_has_output = True
                yield block
            if self._stream.eof:
                data = self._stream.unused_data
                self._stream = None
                self._has_ended_a_stream = True
            elif self._stream.needs_input:
                return
            else:
                data = b""  # the stream has more to give for the input that it holds

    def _next_block(self, stream: _Decompressor, data: bytes) -> bytes:
        try:
            return stream.decompress(data, BLOCK)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own
            if self._has_ended_a_stream and not self._stream_has_output:
                raise Damaged(f"bad trailing bytes after the {self._compression} data") from error
            raise Damaged(f"the {self._compression} data is damaged ({error})") from error

    def finish(self) -> None:
        """Raises `Damaged` if the input has ended inside a stream."""
        if self._stream is None:
            return
        message = f"the {self._compression} data is cut off"
        if self._has_ended_a_stream:
            message += ", or has bad trailing bytes"
        raise Damaged(message)


def decompress(compression: str, blocks: Blocks) -> Blocks:
    """Yields the unpacked bytes of all the streams in these blocks, and raises `Damaged` at the
    first fault. `compression` is a name that `compression_of` gives."""
    streams = _JoinedStreams(compression)
    for block in blocks:
        for at in range(0, len(block), _INPUT_STEP):
            yield from streams.feed(block[at : at + _INPUT_STEP])
    streams.finish()
