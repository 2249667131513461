"""Turns a log with a row for each event, in any order, into a document for each id.

The log may be larger than memory. Each event goes to a temporary file as 22 bytes. The events are
then dealt into *stretches* of whole documents in a second file, and each stretch is sorted alone.
"""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BufferedRandom
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Counts, Ids
from lbl._base.errors import file_errors
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import PieceStep, Scanned, Steps
from lbl._text.options import CorpusOptions
from lbl._text.records import Records
from lbl._text.remarks import BROKEN_RECORD, Remark
from lbl._text.times import DAY, KEY, Clock
from lbl._tokens._scanner import Scanner
from lbl._tokens._sentinels import END_DOCUMENT
from lbl._tokens.counts import TokenCounts, new_table, refuse_overflow, through

IN_MEMORY = 1 << 21  # events that are dealt out at a time, unless one id has more
_STRETCHES = 32  # in IN_MEMORY events. Each is sorted by itself, and so within the CPU's cache
_IDS_IN_ARRAY = 1 << 18  # at most, in what is handed on to be stored
_EVENT = np.dtype([("document", "u4"), *KEY.descr, ("token", "u4")])
_TIME_FIELDS = list(KEY.names or ())

Events = NDArray[np.void]  # of the type _EVENT


def _disk_errors(folder: str) -> AbstractContextManager[None]:
    return file_errors(f"cannot sort the events in {folder}", "set work_dir (--work-dir)")


def _read(file: BufferedRandom, count: int) -> Events:
    """Returns the next so many events of a file, or as many as are left."""
    events = np.empty(count, _EVENT)
    n_bytes = file.readinto(events.data)
    return events[: n_bytes // _EVENT.itemsize]


def _place(records: Records, number: int) -> str:
    return f"{records.name}, {records.unit} {records.columns.lines[number]}"


class _Documents(NamedTuple):
    """The documents of a log, in order of first appearance."""

    ids: list[str]
    sizes: Counts  # in events
    numbers: Ids  # a document's place in this order, by what its events hold in "document"


class _Log:
    """Events in a temporary file, in the order in which they were read."""

    def __init__(
        self, file: BufferedRandom, folder: str, scanner: Scanner, options: CorpusOptions
    ) -> None:
        self.clock = Clock(options.time_format)
        self._file = file
        self._folder = folder
        self._scanner = scanner
        self._has_times = bool(options.time_field)
        self._document_ids = new_table()
        self._length = 0

    def add(self, records: Records) -> Iterator[Remark]:
        """Appends an event for each record, and yields a remark on each whose time is broken."""
        items = records.columns.texts
        ids = records.columns.ids
        events = np.zeros(len(items), _EVENT)
        if self._has_times:
            place = functools.partial(_place, records)
            times, faults = self.clock.keys(records.columns.times, place)
            events[_TIME_FIELDS] = times
            for number, fault in faults.items():
                yield Remark(BROKEN_RECORD, f"{place(number)}: {fault}")
            if faults:
                kept = [number for number in range(len(items)) if number not in faults]
                events = events[kept]
                items = [items[number] for number in kept]
                ids = [ids[number] for number in kept]
        events["token"] = self._scanner.take(b"\n".join([*items, b""]), len(items))
        each_once = TokenCounts.of(ids, np.ones(len(ids), np.int64))
        events["document"] = self._document_ids.add_lines(each_once.lines, each_once.counts)
        refuse_overflow(self._document_ids)
        self._length += len(events)
        with _disk_errors(self._folder):
            self._file.write(events.data)

    def _chunks(self) -> Iterator[tuple[int, Events]]:
        """Yields all events, IN_MEMORY at a time, each time after the place of the first."""
        self._file.seek(0)
        for start in range(0, self._length, IN_MEMORY):
            yield start, _read(self._file, IN_MEMORY)

    def documents(self) -> _Documents:
        """Returns the documents. Call this once, when all events have been added."""
        lines, sizes, places = self._document_ids.drain()
        first_events = np.full(len(sizes), self._length)
        for start, events in self._chunks():
            event_numbers = np.arange(start, start + len(events))
            np.minimum.at(first_events, places[events["document"]], event_numbers)
        order = first_events.argsort()
        ids = TokenCounts(lines, sizes).tokens()
        numbers = through(places, order.argsort().astype(np.uint32))
        return _Documents([ids[place] for place in order], sizes[order], numbers)

    def stretches(self, documents: _Documents) -> Iterator[Events]:
        """Yields the log in stretches of whole documents. The events of a stretch are in the log's
        order, and their "document" is now its place in `documents`."""
        starts = documents.sizes.cumsum() - documents.sizes
        _, first_documents, stretch_of_document = np.unique(
            starts * _STRETCHES // IN_MEMORY, return_index=True, return_inverse=True
        )
        smallest_type = np.min_scalar_type(len(first_documents))  # which numpy sorts by radix
        stretch_of_document = stretch_of_document.astype(smallest_type)
        ends = starts[first_documents]  # of what each stretch has so far
        with tempfile.TemporaryFile(dir=self._folder) as dealt:
            for _, events in self._chunks():
                events["document"] = documents.numbers[events["document"]]
                stretch_of_event = stretch_of_document[events["document"]]
                order = np.argsort(stretch_of_event, kind="stable")
                changes = np.flatnonzero(np.diff(stretch_of_event[order])) + 1
                for members in np.split(order, changes):
                    stretch = stretch_of_event[members[0]]
                    dealt.seek(ends[stretch] * _EVENT.itemsize)
                    dealt.write(events[members].data)
                    ends[stretch] += len(members)
            dealt.seek(0)
            for size in np.diff(ends, prepend=0).tolist():
                yield _read(dealt, size)


def _in_order_of_time(events: Events, is_day_first: bool) -> Scanned:
    """Returns a stretch's tokens by document and then by time, with the end of each document."""
    times = events["coarse"]
    if is_day_first:  # "shift" has the days by which that reading of a date differs
        times = times + float(DAY) * events["shift"]
    order = np.lexsort((events["fine"], times, events["document"]))
    ends = np.flatnonzero(np.diff(events["document"][order], append=-1)) + 1
    ids = np.insert(events["token"][order], ends, END_DOCUMENT)
    return Scanned(np.split(ids, range(_IDS_IN_ARRAY, len(ids), _IDS_IN_ARRAY)))


def sorted_events(
    steps: Steps, scanner: Scanner, options: CorpusOptions, folder: str
) -> Iterator[PieceStep]:
    """Takes all `Records` from the steps as events, and passes the other steps on. Then yields the
    events as `Scanned` documents, in order of first appearance. Temporary files go to `folder`."""
    with _disk_errors(folder):
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with file:
        log = _Log(file, folder, scanner, options)
        for step in steps:
            if isinstance(step, Records):
                yield from log.add(step)
                yield Scanned([])  # so that progress is shown
            else:
                yield step
        is_day_first = log.clock.is_day_first()
        with _disk_errors(folder):
            documents = log.documents()
            for events in log.stretches(documents):
                yield _in_order_of_time(events, is_day_first)
    scanner.documents += len(documents.ids)
    yield Scanned([], Batch("the events", len(documents.ids), documents.ids))
