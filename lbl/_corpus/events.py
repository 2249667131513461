"""A log with a row for each event, in any order, becomes a document for each id."""

from __future__ import annotations

import functools
import itertools
import tempfile
from collections.abc import Iterator
from io import BufferedRandom
from typing import Any

import numpy as np

from lbl._base.arrays import Counts, Ids
from lbl._base.errors import file_errors
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Scanned, Steps
from lbl._text.options import CorpusOptions
from lbl._text.records import Records
from lbl._text.remarks import BROKEN_RECORD, Remark
from lbl._text.times import DAY, KEY, Clock
from lbl._tokens._scanner import Scanner
from lbl._tokens._sentinels import END_DOCUMENT
from lbl._tokens._table import TokenTable
from lbl._tokens.counts import TokenCounts, new_table, refuse_overflow, through

IN_MEMORY = 1 << 21  # events that are dealt out at a time, unless one id has more
_STRETCHES = 32  # in IN_MEMORY events. Each is sorted by itself, and so within the CPU's cache
_EVENT = np.dtype([("document", "u4"), *KEY.descr, ("token", "u4")])


def _read(file: BufferedRandom, count: int) -> Any:
    events = np.empty(count, _EVENT)
    return events[: file.readinto(events.data) // _EVENT.itemsize]


def _chunks(log: BufferedRandom, total: int) -> Iterator[Any]:
    log.seek(0)
    return (_read(log, IN_MEMORY) for _ in range(0, total, IN_MEMORY))


def _in_order_of_appearance(
    log: BufferedRandom, total: int, table: TokenTable
) -> tuple[list[str], Counts, Ids]:
    """The documents' ids and sizes, and the way there from the table's ids."""
    lines, sizes, places = table.drain()
    firsts = np.full(len(sizes), total)
    for at, events in zip(itertools.count(0, IN_MEMORY), _chunks(log, total), strict=False):
        np.minimum.at(firsts, places[events["document"]], np.arange(at, at + len(events)))
    order, ids = firsts.argsort(), TokenCounts(lines, sizes).tokens()
    return [ids[n] for n in order], sizes[order], through(places, order.argsort().astype(np.uint32))


def _by_documents(
    log: BufferedRandom, total: int, documents: Ids, sizes: Counts, folder: str
) -> Iterator[Any]:
    """The log in stretches of whole documents, each with its events in the log's order. `documents`
    has the number of each id in the log, and `sizes` the events of each number."""
    starts = sizes.cumsum() - sizes
    numbers = starts * _STRETCHES // IN_MEMORY
    _, firsts, stretches = np.unique(numbers, return_index=True, return_inverse=True)
    stretches = stretches.astype(np.min_scalar_type(len(firsts)))  # which numpy sorts by radix
    ends = starts[firsts]  # of what each stretch has so far
    with tempfile.TemporaryFile(dir=folder) as dealt:
        for events in _chunks(log, total):
            events["document"] = documents[events["document"]]
            order = np.argsort(own := stretches[events["document"]], kind="stable")
            for some in np.split(order, np.flatnonzero(np.diff(own[order])) + 1):
                dealt.seek(ends[own[some[0]]] * _EVENT.itemsize)
                dealt.write(events[some].data)
                ends[own[some[0]]] += len(some)
        dealt.seek(0)
        yield from (_read(dealt, size) for size in np.diff(ends, prepend=0).tolist())


def _place(records: Records, number: int) -> str:
    return f"{records.name}, {records.unit} {records.columns.lines[number]}"


def sorted_events(steps: Steps, scanner: Scanner, options: CorpusOptions, folder: str) -> Steps:
    """Documents are in order of first appearance. An event waits as 22 bytes in a file."""
    clock, total, owners = Clock(options.time_format), 0, new_table()
    errors = functools.partial(
        file_errors, f"cannot sort the events in {folder}", "set work_dir (--work-dir)"
    )
    with errors():
        log = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with log:
        for step in steps:
            if not isinstance(step, Records):
                yield step
                continue
            _, items, ids, times, _ = step.columns
            events = np.zeros(len(items), _EVENT)
            if options.time_field:
                place = functools.partial(_place, step)
                events[list(KEY.names or ())], faults = clock.keys(times, place)
                yield from (Remark(BROKEN_RECORD, f"{place(n)}: {f}") for n, f in faults.items())
                if faults:
                    events = events[kept := [n for n in range(len(items)) if n not in faults]]
                    items, ids = [items[n] for n in kept], [ids[n] for n in kept]
            events["token"] = scanner.take(b"\n".join([*items, b""]), len(items))
            each = TokenCounts.of(ids, np.ones(len(ids), np.int64))
            events["document"] = owners.add_lines(each.lines, each.counts)
            refuse_overflow(owners)
            total += len(events)
            with errors():
                log.write(events.data)
            yield Scanned([])  # so that progress is shown
        shift = float(DAY * clock.is_day_first())
        with errors():
            names, sizes, documents = _in_order_of_appearance(log, total, owners)
            for events in _by_documents(log, total, documents, sizes, folder):
                keys = events["fine"], events["coarse"] + shift * events["shift"]
                order = np.lexsort((*keys, events["document"]))
                ends = np.flatnonzero(np.diff(events["document"][order], append=-1)) + 1
                tokens = np.insert(events["token"][order], ends, END_DOCUMENT)
                yield Scanned(np.split(tokens, range(1 << 18, len(tokens), 1 << 18)))
    scanner.documents += len(names)
    yield Scanned([], Batch("the events", len(names), names))
