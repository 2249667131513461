"""Finds out which of the ranks' sources are the same one."""

from __future__ import annotations

import hashlib
import io
import os
import stat
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

from lbl._base.errors import UsageError, file_errors
from lbl._corpus.cache import ID_SIZE
from lbl._corpus.pieces import Prepared
from lbl._io.sources import File, OpenFile, Source, Url
from lbl._mpi.iterables import Dealt
from lbl._mpi.wire import Wire
from lbl._text import parts

RankSource = Source | Prepared | Dealt

_STANDARD_INPUT = "standard input"
_FIRST_IDS = 64  # by which, with its counts, a prepared corpus is known


class Listed(NamedTuple):
    """A description of a source, which is equal on all ranks that have the source."""

    identity: Hashable
    size: int = 0  # in bytes, where known
    occurrence: int = 1  # what is named twice is read twice, as on one machine

    @property
    def is_standard_input(self) -> bool:
        return self.identity == _STANDARD_INPUT and self.occurrence == 1


class Holdings(NamedTuple):
    """Which ranks have which sources."""

    holders: dict[Listed, list[int]]  # the sources of all ranks, in the corpus's order
    own: dict[Listed, RankSource]  # this rank's sources


def _list_open_file(source: OpenFile) -> Listed:
    if source.file is None:
        return Listed(_STANDARD_INPUT)
    if isinstance(source.file, io.BytesIO | io.StringIO):
        text = source.file.getvalue()[source.file.tell() :]
        data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        return Listed(hashlib.sha256(data).digest(), len(data))
    with suppress(OSError, AttributeError, ValueError):
        descriptor = source.file.fileno()
        status = os.fstat(descriptor)
        if descriptor == 0:
            return Listed(_STANDARD_INPUT)
        if stat.S_ISREG(status.st_mode):
            ends = parts.checksum_of_ends(descriptor, status.st_size)
            return Listed((os.path.normpath(source.name), status.st_size, ends), status.st_size)
    raise UsageError(
        f"cannot tell whether the ranks hold the same text in {source.name}; pass its path or its "
        "URL, or a generator of its lines"
    )


def _list_file(source: File, host: str, by_content: bool) -> Listed:
    status = source.status
    if not source.is_regular:
        if source.name in ("/dev/stdin", "/dev/fd/0"):
            return Listed(_STANDARD_INPUT)
        return Listed((host, status.st_dev, status.st_ino))
    mark: Hashable = (status.st_ino, status.st_mtime_ns)
    if by_content:
        with file_errors(f"cannot read {source.name}"), open(source.name, "rb") as file:
            mark = parts.checksum_of_ends(file.fileno(), status.st_size)
    identity = (os.path.normpath(source.name), source.member, status.st_size, mark)
    return Listed(identity, status.st_size)


def _list_prepared(source: Prepared) -> Listed:
    corpus = source.corpus
    first_piece = next(corpus.pieces(), None)
    first_ids = [] if first_piece is None else list(first_piece[0][:_FIRST_IDS])
    return Listed((corpus.counts.digest(), *first_ids), ID_SIZE * corpus.length)


def _list(source: RankSource, host: str, by_content: bool) -> Listed:
    if isinstance(source, Dealt):
        return Listed(source.identity)
    if isinstance(source, Prepared):
        return _list_prepared(source)
    if isinstance(source, Url):
        return Listed(source.address)
    if isinstance(source, OpenFile):
        return _list_open_file(source)
    assert isinstance(source, File)
    return _list_file(source, host, by_content)


def _listing(sources: Sequence[RankSource], host: str, by_content: bool) -> list[Listed]:
    seen: Counter[Hashable] = Counter()
    listing = []
    for source in sources:
        listed = _list(source, host, by_content)
        seen[listed.identity] += 1
        listing.append(Listed(listed.identity, listed.size, seen[listed.identity]))
    return listing


def find_holders(sources: Sequence[RankSource], wire: Wire) -> Holdings:
    """Takes this rank's sources, and returns which ranks have which. All ranks call this."""
    # On a shared disk the ranks see one inode, and none need open a file that is not its to read.
    own = _listing(sources, wire.host, by_content=False)
    leaders = wire.broadcast(lambda: own)
    holders: dict[Listed, list[int]] = {}
    if wire.holds_anywhere(own != leaders):
        own = _listing(sources, wire.host, by_content=True)
        for rank, listing in enumerate(wire.exchange(own)):
            for listed in listing:
                holders.setdefault(listed, []).append(rank)
    else:
        everyone = list(range(wire.size))
        holders = dict.fromkeys(own, everyone)
    return Holdings(holders, dict(zip(own, sources, strict=True)))
