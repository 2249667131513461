"""Decides which rank reads what.

What several ranks name alike is read once, by one of them or in parts by all. What only one rank
has, such as a file on its own disk, is its own. Every rank works out the same plan.
"""

from __future__ import annotations

import functools
import hashlib
import io
import itertools
import logging
import os
import stat
import zlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from lbl._base.errors import DataError, UsageError, file_errors
from lbl._corpus import corpus_file
from lbl._corpus.cache import ID_SIZE
from lbl._corpus.files import is_prose
from lbl._corpus.jobs import Job, jobs_of, part_job
from lbl._corpus.pieces import RECORD_END, Piece, Prepared, Steps
from lbl._corpus.text import Text
from lbl._io.sources import File, InMemory, OpenFile, Source, Url
from lbl._mpi.wire import Wire
from lbl._text import parts
from lbl._text.columns import Columns
from lbl._text.memory import read_memory
from lbl._text.options import CorpusOptions
from lbl._text.records import Records
from lbl._text.remarks import Remark

logger = logging.getLogger("lbl")

_SMALLEST_PART = 1 << 16
_PARTS_EACH = 16  # so that every rank's text is a fair sample of a file
_FIRST_ITEMS = 64


class _Listed(NamedTuple):
    identity: Hashable
    size: int = 0  # in bytes, where known


class Dealt:
    """An iterable. Ranks that have the same one take its documents in turn."""

    def __init__(self, name: str, steps: Iterator[Records | Remark]) -> None:
        self.name, self.checksum = name, 0
        first, texts = list[Records | Remark](), list[bytes]()
        while len(texts) < _FIRST_ITEMS and (step := next(steps, None)):
            first.append(step)
            texts += step.columns.texts if isinstance(step, Records) else ()
        self.identity = tuple(map(zlib.crc32, texts[:_FIRST_ITEMS]))
        self._steps = itertools.chain(first, steps)

    def steps(self, turn: int, turns: int, threads: int) -> Steps:
        begun = 0
        for step in self._steps:
            if isinstance(step, Remark) or turns == 1:
                yield from [step] * (not turn)
                continue
            self.checksum = zlib.crc32(b"\0".join([*step.columns.texts, b""]), self.checksum)
            starts = step.starts or [True] * len(step.columns.lines)
            _, *documents = itertools.accumulate(starts, initial=begun - 1)
            begun = documents[-1] + 1
            is_own = [number % turns == turn for number in documents]
            if any(is_own):
                columns = Columns(*(list(itertools.compress(c, is_own)) for c in step.columns))
                own_starts = list(itertools.compress(step.starts, is_own))
                yield step._replace(columns=columns, starts=own_starts)


@dataclass
class Share:
    """A stretch of the corpus, of which this rank reads every `turns`-th document."""

    number: int  # among the pieces of all ranks, in the corpus's order
    jobs: list[Job]
    turn: int = 0
    turns: int = 1
    dealt: Dealt | None = None
    is_private: bool = False  # whether no other rank has its source


def _list_open_file(source: OpenFile) -> _Listed:
    if source.file is None:
        return _Listed("standard input")
    if isinstance(source.file, io.BytesIO | io.StringIO):
        text = source.file.getvalue()[source.file.tell() :]
        data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        return _Listed(hashlib.sha256(data).digest(), len(data))
    with suppress(OSError, AttributeError, ValueError):
        status = os.fstat(descriptor := source.file.fileno())
        if descriptor == 0:
            return _Listed("standard input")
        if stat.S_ISREG(status.st_mode):
            ends = parts.checksum_of_ends(descriptor, status.st_size)
            return _Listed((os.path.normpath(source.name), status.st_size, ends), status.st_size)
    raise UsageError(
        f"cannot tell whether the ranks hold the same text in {source.name}; pass its path or its "
        "URL, or a generator of its lines"
    )


def _list(source: Source | Prepared | Dealt, wire: Wire, by_content: bool) -> _Listed:
    if isinstance(source, Dealt):
        return _Listed(source.identity)
    if isinstance(source, Prepared):
        opening = next(source.corpus.pieces(), ([], True))[0][:_FIRST_ITEMS]
        return _Listed((source.corpus.counts.digest(), *opening), ID_SIZE * source.corpus.length)
    if isinstance(source, Url):
        return _Listed(source.address)
    if isinstance(source, OpenFile):
        return _list_open_file(source)
    assert isinstance(source, File)
    status = source.status
    if not source.is_regular:
        if source.name in ("/dev/stdin", "/dev/fd/0"):
            return _Listed("standard input")
        return _Listed((wire.host, status.st_dev, status.st_ino))
    # On a shared disk the ranks see one inode, and none need open a file that is not its to read.
    mark: Hashable = status.st_ino, status.st_mtime_ns
    if by_content:
        with file_errors(f"cannot read {source.name}"), open(source.name, "rb") as file:
            mark = parts.checksum_of_ends(file.fileno(), status.st_size)
    return _Listed(
        (os.path.normpath(source.name), source.member, status.st_size, mark), status.st_size
    )


def _listing(
    sources: Sequence[Source | Prepared | Dealt], wire: Wire, by_content: bool
) -> list[_Listed]:
    """What is named twice is read twice, as on one machine."""
    seen: Counter[Hashable] = Counter()
    listing = []
    for identity, size in (_list(source, wire, by_content) for source in sources):
        seen[identity] += 1
        listing.append(_Listed((identity, seen[identity]), size))
    return listing


def _holders(
    sources: Sequence[Source | Prepared | Dealt], wire: Wire
) -> tuple[dict[_Listed, list[int]], dict[_Listed, Source | Prepared | Dealt]]:
    """All sources in order, each with the ranks that have it; and this rank's."""
    own = _listing(sources, wire, by_content=False)
    holders: dict[_Listed, list[int]] = {}
    everyone = list(range(wire.size))
    if wire.maximum(own != wire.broadcast(lambda: own)):
        own = _listing(sources, wire, by_content=True)
        for rank, listing in enumerate(wire.exchange(own)):
            for listed in listing:
                holders.setdefault(listed, []).append(rank)
    else:
        holders = dict.fromkeys(own, everyone)
    return holders, dict(zip(own, sources, strict=True))


def _part_size(holders: dict[_Listed, list[int]], ranks: int) -> int:
    total = sum(listed.size for listed in holders)
    return min(max(total // (ranks * _PARTS_EACH), _SMALLEST_PART), parts.PART)


def _resolve(text: Text, wire: Wire) -> list[Source | Prepared]:
    """A folder or a glob may be empty on some ranks."""
    empty: dict[str, Exception] = {}
    sources = text.found(empty)
    everywhere = set(empty).intersection(*wire.exchange(list(empty)))
    for name, error in empty.items():
        if name in everywhere:
            raise error
    return sources


def _is_prepared(source: Source | Prepared) -> bool:
    return isinstance(source, Prepared) or (
        isinstance(source, File) and corpus_file.is_one(source.name)
    )


def _part(
    source: File | Prepared, share: tuple[int, int, int], whole: bool, options: CorpusOptions
) -> Job:
    """`share` is a place, a size and the source's, in bytes. The part stands alone, as its
    neighbours are read elsewhere, and holds `whole` documents if that is wanted."""
    at, size, total = share

    def steps(threads: int) -> Steps:
        if isinstance(source, File):
            yield from part_job(source, at, size, whole, options).steps(threads)
        else:
            corpus, length = source.corpus, source.corpus.length
            start, stop = (min(-(-place * length // total), length) for place in (at, at + size))
            if whole and (start := corpus.document_start(start, stop)) < stop:
                stop = corpus.document_start(stop, length)
            yield source._replace(part=(start, stop))
        yield from [] if whole else [Piece(source.name, [RECORD_END])]

    return Job(steps)


def share_out(
    text: Text, work_dir: str, whole_documents: bool, wire: Wire
) -> tuple[list[Share], int]:
    """This rank's pieces, and the number of all."""
    sources = _resolve(text, wire)
    if text.options.events and not all(map(_is_prepared, sources)):
        raise UsageError(
            "events cannot be read under MPI, as an id's events may be in any rank's share; run "
            "lbl-prepare on them first, and train on the prepared corpus"
        )
    dealt = [
        Dealt(s.name, read_memory(s.name, s.documents, text.options))
        if isinstance(s, InMemory)
        else s
        for s in sources
    ]
    holders, own = _holders(dealt, wire)
    private = sum(len(ranks) == 1 for ranks in holders.values())
    logger.info(
        f"sharing out {len(holders) - private:,} source(s) that several ranks have; {private:,} "
        "more are each on one rank alone"
    )
    size = _part_size(holders, wire.size)

    def can_be_cut(number: int, listed: _Listed) -> bool:
        """One holder looks."""
        ranks, source = holders[listed], own.get(listed)
        if len(ranks) == 1 or listed.size <= 2 * size or ranks[number % len(ranks)] != wire.rank:
            return False
        if isinstance(source, File | Prepared) and _is_prepared(source):
            return True
        has_ends = not whole_documents or text.options.documents in parts.DOCUMENT_ENDS
        return has_ends and isinstance(source, File) and is_prose(source, text.options)

    found = [listed for number, listed in enumerate(holders) if can_be_cut(number, listed)]
    cut = set(itertools.chain.from_iterable(wire.exchange(found)))
    stretches = [
        (listed, at, min(size, listed.size - at)) if listed in cut else (listed, 0, listed.size)
        for listed in holders
        for at in (range(0, listed.size, size) if listed in cut else [0])
    ]
    readers = _assign([(holders[listed], n, listed) for listed, _, n in stretches], wire.size)

    pieces = []
    for number, (listed, at, _) in enumerate(stretches):
        source, ranks = own.get(listed), holders[listed]
        if isinstance(source, Dealt):
            turn = ranks.index(wire.rank), len(ranks)
            job = Job(functools.partial(source.steps, *turn), needs_calling_thread=True)
            pieces.append(Share(number, [job], *turn, source, len(ranks) == 1))
        elif source is not None and readers[number] == wire.rank:
            if isinstance(source, File | Prepared) and listed in cut:
                if isinstance(source, File) and _is_prepared(source):
                    opened = corpus_file.open_path(source.name)
                    own[listed] = source = Prepared(source.name, opened.corpus())
                job = _part(source, (at, size, listed.size), whole_documents, text.options)
                pieces.append(Share(number, [job]))
            else:
                jobs = list(jobs_of([source], text.options, work_dir))
                pieces.append(Share(number, jobs, is_private=len(ranks) == 1))
    return pieces, len(stretches)


def _assign(stretches: Sequence[tuple[list[int], int, _Listed]], ranks: int) -> list[int]:
    """Each of (holders, bytes, source) goes to the holder with the least so far: first those with
    little choice, then the largest. Launchers give standard input to rank 0."""
    loads, readers = [0] * ranks, [0] * len(stretches)
    order = sorted(enumerate(stretches), key=lambda item: (len(item[1][0]), -item[1][1]))
    for number, (holders, size, listed) in order:
        is_input = listed.identity == ("standard input", 1)
        readers[number] = holders[0] if is_input else min(holders, key=loads.__getitem__)
        loads[readers[number]] += size or 1
    return readers


def refuse_unequal_iterables(pieces: Sequence[Share], wire: Wire) -> None:
    own = {p.number: (p.dealt.name, p.dealt.checksum) for p in pieces if p.dealt}
    seen: dict[int, int] = {}
    for rank, iterables in enumerate(wire.gather(own)):
        for number, (name, checksum) in iterables.items():
            if seen.setdefault(number, checksum) != checksum:
                raise DataError(
                    f"{name} begins alike on several ranks, which therefore shared it out, but it "
                    f"goes on differently on rank {rank}; give all ranks the same documents in the "
                    "same order, or each rank only its own"
                )
