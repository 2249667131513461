"""Writes and reads a prepared corpus in one file.

The file begins with 12 bytes of its own, and the rest is *frames*. All numbers are little-endian. A
frame has its payload's size (8 bytes), its number of ids (4), the payload's CRC-32 (4), the CRC-32
of those 16 bytes started from the frame's number (4), and the payload:

0. JSON with `format_version`, `written_by`, `options`, `rules` (as in a model's file) and `totals`.
1. The distinct tokens in UTF-8, each ended by a line feed: most frequent first, then by spelling.
2. Their counts, as int64 pairs: a count, and how many tokens in a row have it.
3. The document ids, as a JSON list. An item is a list of ids, or a number of documents that have
   only their running numbers.
4. From here on, blocks of the text: a uint16 for each id, then a uint32 for each uint16 that is
   65535, which is the true id. 0 ends a record, 1 ends a document, and n + 2 is token n.

The last frame is empty. Versions before 3 lack some `rules`, and in version 1 `tokenizer` cannot
name a function, nor `delimiter` be several characters.
"""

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
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Counts, Ids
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
_HEADER, _TOKENS, _COUNTS, _DOCUMENT_IDS, _FIRST_BLOCK = range(5)  # the numbers of the frames
_BLOCK = 1 << 18  # ids
_SHIFT = 2**32 - END_RECORD  # wraps the two boundaries round to 0 and 1
_ESCAPE = 0xFFFF  # stands for a value that needs more than 16 bits, and follows the block
_MOST_WRONG_BYTES = 3  # of MAGIC, in a file that is taken for a damaged corpus
_FEWEST_BYTES = 4  # of MAGIC, in a file that is taken for a corpus that was cut off


def begins_one(head: bytes) -> bool:
    """Returns whether a file that starts so is a prepared corpus, or what is left of one."""
    n_matches = sum(map(operator.eq, head, MAGIC))
    is_cut_off = n_matches == len(head) and len(head) >= _FEWEST_BYTES
    return is_cut_off or n_matches >= len(MAGIC) - _MOST_WRONG_BYTES


def is_one(path: str) -> bool:
    """Returns whether this is the path of a prepared corpus that is not compressed."""
    if not os.path.isfile(path):  # a look at a pipe would eat its first bytes
        return False
    with file_errors(f"cannot read {path}"), open(path, "rb", buffering=0) as file:
        return begins_one(file.read(len(MAGIC)))


def open_path(path: str) -> CorpusFile:
    """Opens the prepared corpus at this path, and reads only its header."""
    with file_errors(f"cannot read {path}"):
        return CorpusFile(open(path, "rb"), path)


def _in_blocks(pieces: Iterable[Ids]) -> Iterator[Ids]:
    """Yields the same ids in blocks of _BLOCK, and then the rest. Each overwrites the last."""
    block = np.empty(_BLOCK, np.uint32)
    n_used = 0
    for ids in pieces:
        while size := min(len(ids), _BLOCK - n_used):
            block[n_used : n_used + size] = ids[:size]
            ids = ids[size:]
            n_used += size
            if n_used == _BLOCK:
                yield block
                n_used = 0
    if n_used:
        yield block[:n_used]


def _header_payload(corpus: TokenizedCorpus) -> bytes:
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "options": dict(corpus.options),
        "rules": corpus.options.rules.stored(),
        "totals": dict(corpus.totals),
    }
    return json.dumps(header).encode()


def _counts_payload(counts: Counts) -> bytes:
    """Returns each distinct count, from the highest down, with how many tokens have it."""
    values, repeats = np.unique(counts, return_counts=True)
    return np.column_stack([values, repeats])[::-1].tobytes()


def _document_ids_payload(ids: DocumentIds) -> bytes:
    """Returns JSON with a list for each stretch of documents with ids, and a count for others."""
    stretches: list[list[str] | int] = []
    for have_ids, batches in itertools.groupby(ids.batches, lambda batch: bool(batch.ids)):
        if have_ids:
            stretches.append([id for batch in batches for id in batch.ids])
        else:
            stretches.append(sum(batch.count for batch in batches))
    return json.dumps(stretches, ensure_ascii=False, separators=(",", ":")).encode()


def _block_payload(ids: Ids) -> bytes:
    """Returns 16 bits for each id, and then 32 bits for each that did not fit."""
    values: Ids = ids + _SHIFT
    short: NDArray[np.uint16] = np.minimum(values, _ESCAPE).astype(np.uint16)
    large: Ids = values[short == _ESCAPE]
    return short.tobytes() + large.tobytes()


def _payloads(corpus: TokenizedCorpus) -> Iterator[tuple[bytes | memoryview, int]]:
    """Yields the payload of each frame, with the number of ids of text in it."""
    yield _header_payload(corpus), 0
    ranked, order = corpus.counts.ranked()
    yield ranked.lines.data, 0
    yield _counts_payload(ranked.counts), 0
    yield _document_ids_payload(corpus.read_ids()), 0
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.arange(len(order))
    for ids in _in_blocks(corpus.blocks(ranks)):
        yield _block_payload(ids), len(ids)
    yield b"", 0


def _checksum_of_fields(fields: bytes, number: int) -> bytes:
    """The checksum starts from the frame's number, so that frames cannot change places."""
    return _CHECKSUM.pack(zlib.crc32(fields, number))


def save(name: str, corpus: TokenizedCorpus) -> None:
    """Writes the corpus to a path or a URL."""
    with write(name) as file:
        file.write(MAGIC)
        for number, (payload, length) in enumerate(_payloads(corpus)):
            fields = _FRAME.pack(len(payload), length, zlib.crc32(payload))
            file.write(fields + _checksum_of_fields(fields, number))
            file.write(payload)


class _Frame(NamedTuple):
    offset: int  # of the payload
    size: int  # in bytes
    length: int  # in ids
    checksum: int


class CorpusFile:
    """A saved corpus, as a `Store`. It owns the open file, and checks every part of the file
    whenever that part is read."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self._descriptor = file.fileno()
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
            first_frame = next(self._walk())
            header = json.loads(self._payload(first_frame))
            version = header["format_version"]
            if version > FORMAT_VERSION:
                raise DataError(
                    f"{name} is in format version {version}, which is newer than the "
                    f"{FORMAT_VERSION} that lbl {VERSION} reads; upgrade lbl"
                )
            options = checked(CorpusOptions, header["options"])
            self.options = options.with_rules(stored_rules(header["rules"]))
            self._totals = Totals(**header["totals"])

    def _altered(self, sign: str = "a checksum does not match") -> DataError:
        return DataError(f"{self.name} has been altered or damaged: {sign}; prepare it again")

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        """Reports the errors that nonsense in a payload causes as damage to the file."""
        try:
            yield
        except (DataError, FileError):
            raise
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise self._altered("its parts do not fit together") from error

    def _bytes(self, offset: int, size: int) -> bytes:
        """Returns exactly so many bytes of the file, or raises."""
        parts = []
        with file_errors(f"cannot read {self.name}"):
            while size and offset + size <= self._size:
                if not (part := os.pread(self._descriptor, size, offset)):
                    break
                parts.append(part)
                offset += len(part)
                size -= len(part)
        if size:
            raise DataError(f"{self.name} is cut off; copy or prepare it again")
        return b"".join(parts)

    def _walk(self) -> Iterator[_Frame]:
        """Yields each frame but the empty last one, and reads no payload."""
        offset = len(MAGIC)
        for number in itertools.count():
            head = self._bytes(offset, _FRAME.size + _CHECKSUM.size)
            fields = head[: _FRAME.size]
            if head[_FRAME.size :] != _checksum_of_fields(fields, number):
                raise self._altered()
            frame = _Frame(offset + len(head), *_FRAME.unpack(fields))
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
        """The place of each block's first id, and then the number of all ids."""
        lengths = (frame.length for frame in self._frames[_FIRST_BLOCK:])
        return list(itertools.accumulate(lengths, initial=0))

    @functools.cached_property
    def _count_runs(self) -> Counts:
        """Rows of a count, and of how many tokens have it."""
        return np.frombuffer(self._payload(self._frames[_COUNTS]), np.int64).reshape(-1, 2)

    def read(self, start: int, length: int) -> Ids:
        """Returns so many ids from the place `start` on. They must all lie in one block."""
        block = bisect.bisect(self._starts, start) - 1
        frame = self._frames[_FIRST_BLOCK + block]
        payload = self._payload(frame)
        with self._parsing():
            short = np.frombuffer(payload, np.uint16, frame.length)
            large = np.frombuffer(payload, np.uint32, offset=short.nbytes)
            ids = widen(short, large, _ESCAPE, _SHIFT)
            n_tokens = self._count_runs[:, 1].sum()
            if max(short.max(), large.max(initial=0)) >= n_tokens + _SHIFT:
                raise ValueError
        first = start - self._starts[block]
        return ids[first : first + length]

    def _batch(self, stretch: list[str] | int) -> Batch:
        if isinstance(stretch, int):
            return Batch(self.name, count=stretch)
        return Batch(self.name, len(stretch), ids=stretch)

    def _document_ids(self) -> DocumentIds:
        with self._parsing():
            stretches = json.loads(self._payload(self._frames[_DOCUMENT_IDS]))
            ids = DocumentIds(map(self._batch, stretches))
            if len(ids) != self._totals.documents:
                raise ValueError
        return ids

    def _token_counts(self) -> TokenCounts:
        lines = np.frombuffer(self._payload(self._frames[_TOKENS]), np.uint8)
        values, repeats = self._count_runs.T
        if repeats.sum() != np.count_nonzero(lines == ord("\n")) or values.min() < 1:
            raise ValueError
        return TokenCounts(lines, values.repeat(repeats))

    def corpus(self) -> TokenizedCorpus:
        """Returns the corpus. The tokens and their counts are read now; the text stays on disk."""
        bounds = itertools.pairwise(self._starts)
        extents = [Extent(self, start, stop - start) for start, stop in bounds]
        with self._parsing():
            counts = self._token_counts()
            last_id = extents[-1].read()[-1]
            if last_id != END_DOCUMENT:
                raise ValueError
        self._payload(self._frames[_DOCUMENT_IDS])  # checked now, though seldom parsed
        numbers = np.arange(len(counts), dtype=np.uint32)
        read_ids = functools.cache(self._document_ids)
        return TokenizedCorpus(
            self.options, counts, self._totals, extents, {self: numbers}, read_ids
        )
