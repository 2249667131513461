"""A log with a row for each event, in any order, becomes a document for each id."""

from __future__ import annotations

import functools
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from lbl._base.arrays import Counts
from lbl._base.errors import file_errors
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Scanned, Steps
from lbl._text.options import CorpusOptions
from lbl._text.records import Records
from lbl._text.remarks import BROKEN_RECORD, Remark
from lbl._text.times import DAY, KEY, Clock
from lbl._tokens._scanner import Scanner
from lbl._tokens._sentinels import END_DOCUMENT

IN_MEMORY = 1 << 21  # events that are sorted at a time, unless one id has more
_EVENT = np.dtype([("document", "u4"), *KEY.descr, ("token", "u4")])


def _read(file: IO[bytes], count: int) -> Any:
    return np.frombuffer(file.read(count * _EVENT.itemsize), _EVENT)


def _by_documents(log: IO[bytes], total: int, n_documents: int, folder: str) -> Iterator[Any]:
    """The log in stretches of whole documents, each with its events in the log's order."""

    def chunks() -> Iterator[Any]:
        log.seek(0)
        return (_read(log, IN_MEMORY) for _ in range(0, total, IN_MEMORY))

    sizes: Counts = np.zeros(n_documents, np.int64)
    for events in chunks():
        np.add.at(sizes, events["document"], 1)
    starts = sizes.cumsum() - sizes
    _, firsts, stretches = np.unique(starts // IN_MEMORY, return_index=True, return_inverse=True)
    ends = starts[firsts]  # of what each stretch has so far
    with tempfile.TemporaryFile(dir=folder) as dealt:
        for events in chunks():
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
    clock, total = Clock(options.time_format), 0
    numbers = defaultdict[str, int](itertools.count().__next__)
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
            _, items, ids, times = step.columns
            events = np.zeros(len(items), _EVENT)
            if options.time_field:
                events[list(KEY.names or ())], faults = clock.keys(
                    times, functools.partial(_place, step)
                )
                yield from (
                    Remark(BROKEN_RECORD, f"{_place(step, n)}: {f}") for n, f in faults.items()
                )
                if faults:
                    events = events[kept := [n for n in range(len(items)) if n not in faults]]
                    items, ids = [items[n] for n in kept], [ids[n] for n in kept]
            events["token"] = scanner.take(b"\n".join([*items, b""]), len(items))
            events["document"] = np.fromiter(map(numbers.__getitem__, ids), np.uint32, len(ids))
            total += len(events)
            with errors():
                log.write(events.data)
            yield Scanned([])  # so that progress is shown
        shift = float(DAY * clock.is_day_first())
        with errors():
            for events in _by_documents(log, total, len(numbers), folder):
                keys = events["fine"], events["coarse"] + shift * events["shift"]
                order = np.lexsort((*keys, events["document"]))
                ends = np.flatnonzero(np.diff(events["document"][order], append=-1)) + 1
                tokens = np.insert(events["token"][order], ends, END_DOCUMENT)
                yield Scanned(np.split(tokens, range(1 << 18, len(tokens), 1 << 18)))
    scanner.documents += len(numbers)
    yield Scanned([], Batch("the events", len(numbers), list(numbers)))
