"""A prepared corpus in one file. docs/prepared-corpus.md describes the format."""

from __future__ import annotations

import bisect
import functools
import itertools
import json
import operator
import os
import struct
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import DataError, FileError, file_errors
from lbl._base.options import checked
from lbl._corpus._ids import widen
from lbl._corpus.cache import Extent
from lbl._corpus.documents import Batch, DocumentIds
from lbl._corpus.tokenized import TokenizedCorpus, Totals
from lbl._io.output import write
from lbl._text.options import CorpusOptions, stored_rules
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from lbl._tokens.counts import TokenCounts
from lbl._version import VERSION

FORMAT_VERSION = 3
MAGIC = b"\x89LBLCORPUS\r\n"
_FRAME = struct.Struct("<QII")  # the payload's size, its number of ids, and its checksum
_CHECKSUM = struct.Struct("<I")
_HEADER, _TOKENS, _COUNTS, _DOCUMENT_IDS, _FIRST_BLOCK = range(5)  # the frames
_BLOCK = 1 << 18  # ids
_SHIFT = 2**32 - END_RECORD  # wraps the two boundaries round to 0 and 1
_ESCAPE = 0xFFFF


def begins_one(head: bytes) -> bool:
    """Whether a file that starts so is a prepared corpus, or what is left of one."""
    matches = sum(map(operator.eq, head, MAGIC))
    return matches >= len(MAGIC) - 3 or matches == len(head) > 3


def is_one(path: str) -> bool:
    if not os.path.isfile(path):  # a look at a pipe would eat its first bytes
        return False
    with file_errors(f"cannot read {path}"), open(path, "rb", buffering=0) as file:
        return begins_one(file.read(len(MAGIC)))


def open_path(path: str) -> CorpusFile:
    with file_errors(f"cannot read {path}"):
        return CorpusFile(open(path, "rb"), path)


def _in_blocks(pieces: Iterable[Ids]) -> Iterator[Ids]:
    block, used = np.empty(_BLOCK, np.uint32), 0
    for ids in pieces:
        while size := min(len(ids), _BLOCK - used):
            block[used : used + size], ids, used = ids[:size], ids[size:], used + size
            if used == _BLOCK:
                yield block
                used = 0
    if used:
        yield block[:used]


def _frames(corpus: TokenizedCorpus) -> Iterator[tuple[Any, int]]:
    """Each payload with its number of ids."""
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "options": dict(corpus.options),
        "rules": corpus.options.rules.stored(),
        "totals": dict(corpus.totals),
    }
    yield json.dumps(header).encode(), 0
    ranked, order = corpus.counts.ranked()
    yield ranked.lines.data, 0
    yield np.stack(np.unique(ranked.counts, return_counts=True), 1)[::-1].tobytes(), 0
    stretches: list[Any] = []
    for named, batches in itertools.groupby(corpus.read_ids().batches, lambda b: bool(b.ids)):
        some = list(batches)
        stretches += [[id for b in some for id in b.ids] if named else sum(b.count for b in some)]
    yield json.dumps(stretches, ensure_ascii=False, separators=(",", ":")).encode(), 0
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.arange(len(order))
    for ids in _in_blocks(corpus.blocks(ranks)):
        values = ids + _SHIFT
        short = np.minimum(values, _ESCAPE).astype(np.uint16)
        yield short.tobytes() + values[short == _ESCAPE].tobytes(), len(ids)
    yield b"", 0


def save(name: str, corpus: TokenizedCorpus) -> None:
    with write(name) as file:
        file.write(MAGIC)
        for number, (payload, length) in enumerate(_frames(corpus)):
            fields = _FRAME.pack(len(payload), length, zlib.crc32(payload))
            file.write(fields + _CHECKSUM.pack(zlib.crc32(fields, number)))
            file.write(payload)


class _Frame(NamedTuple):
    offset: int  # of the payload
    size: int
    length: int
    checksum: int


class CorpusFile:
    """Owns the open file, and checks every part of it whenever that part is read."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._descriptor, self.name = file.fileno(), name
        weakref.finalize(self, file.close)
        with file_errors(f"cannot read {name}"):
            self._size = os.fstat(self._descriptor).st_size
        if not begins_one(self._bytes(0, min(len(MAGIC), self._size))):
            raise DataError(
                f"{name} is not a prepared corpus; lbl-prepare and PreparedCorpus.save write those"
            )
        if self._bytes(0, len(MAGIC)) != MAGIC:
            raise self._altered("its first bytes are wrong, as after a transfer in text mode")
        with self._parsing():
            header = json.loads(self._payload(next(self._walk())))
            if (version := header["format_version"]) > FORMAT_VERSION:
                raise DataError(
                    f"{name} is in format version {version}, which is newer than the "
                    f"{FORMAT_VERSION} that lbl {VERSION} reads; upgrade lbl"
                )
            self.options = checked(CorpusOptions, header["options"])
            self.options = self.options.with_rules(stored_rules(header["rules"]))
            self._totals = Totals(**header["totals"])

    def _altered(self, sign: str = "a checksum does not match") -> DataError:
        return DataError(f"{self.name} has been altered or damaged: {sign}; prepare it again")

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (DataError, FileError):
            raise
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise self._altered("its parts do not fit together") from error

    def _bytes(self, offset: int, size: int) -> bytes:
        parts = []
        with file_errors(f"cannot read {self.name}"):
            while size and offset + size <= self._size:
                if not (part := os.pread(self._descriptor, size, offset)):
                    break
                parts.append(part)
                offset, size = offset + len(part), size - len(part)
        if size:
            raise DataError(f"{self.name} is cut off; copy or prepare it again")
        return b"".join(parts)

    def _walk(self) -> Iterator[_Frame]:
        offset = len(MAGIC)
        for number in itertools.count():
            head = self._bytes(offset, _FRAME.size + _CHECKSUM.size)
            if head[_FRAME.size :] != _CHECKSUM.pack(zlib.crc32(head[: _FRAME.size], number)):
                raise self._altered()
            frame = _Frame(offset + len(head), *_FRAME.unpack_from(head))
            offset = frame.offset + frame.size
            if number >= _FIRST_BLOCK and not frame.length:
                break
            yield frame
        if offset != self._size:
            raise self._altered("other bytes follow its end")

    def _payload(self, frame: _Frame) -> bytes:
        payload = self._bytes(frame.offset, frame.size)
        if zlib.crc32(payload) != frame.checksum:
            raise self._altered()
        return payload

    @functools.cached_property
    def _frames(self) -> list[_Frame]:
        return list(self._walk())

    @functools.cached_property
    def _starts(self) -> list[int]:
        """Of the blocks, in ids."""
        lengths = (frame.length for frame in self._frames[_FIRST_BLOCK:])
        return list(itertools.accumulate(lengths, initial=0))

    @functools.cached_property
    def _count_runs(self) -> Any:
        return np.frombuffer(self._payload(self._frames[_COUNTS]), np.int64).reshape(-1, 2)

    def read(self, start: int, length: int) -> Ids:
        """Ids within one block."""
        block = bisect.bisect(self._starts, start) - 1
        payload = self._payload(frame := self._frames[_FIRST_BLOCK + block])
        with self._parsing():
            short = np.frombuffer(payload, np.uint16, frame.length)
            large = np.frombuffer(payload, np.uint32, offset=short.nbytes)
            values = widen(short, large, _ESCAPE, _SHIFT)
            if max(short.max(), large.max(initial=0)) >= self._count_runs[:, 1].sum() + _SHIFT:
                raise ValueError
        return values[start - self._starts[block] :][:length]

    def _document_ids(self) -> DocumentIds:
        with self._parsing():
            ids = DocumentIds(
                Batch(self.name, part)
                if isinstance(part, int)
                else Batch(self.name, len(part), part)
                for part in json.loads(self._payload(self._frames[_DOCUMENT_IDS]))
            )
            if len(ids) != self._totals.documents:
                raise ValueError
        return ids

    def corpus(self) -> TokenizedCorpus:
        """The tokens and their counts are read now, and the text stays on disk."""
        extents = [Extent(self, a, b - a) for a, b in itertools.pairwise(self._starts)]
        with self._parsing():
            lines = np.frombuffer(self._payload(self._frames[_TOKENS]), np.uint8)
            values, repeats = self._count_runs.T
            if repeats.sum() != np.count_nonzero(lines == ord("\n")) or values.min() < 1:
                raise ValueError
            counts = TokenCounts(lines, values.repeat(repeats))
            if extents[-1].read()[-1] != END_DOCUMENT:
                raise ValueError
        self._payload(self._frames[_DOCUMENT_IDS])
        numbers = np.arange(len(counts), dtype=np.uint32)
        read_ids = functools.cache(self._document_ids)
        return TokenizedCorpus(
            self.options, counts, self._totals, extents, {self: numbers}, read_ids
        )
