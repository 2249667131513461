"""A log with a row for each event, in any order, becomes a document for each id."""

from __future__ import annotations

import itertools
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.errors import FileError, OutOfMemoryError, file_errors, import_extra
from lbl._text.batches import RecordBatch
from lbl._text.decoding import encode
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._text.times import DAY, KEY, Clock
from lbl._tokens._scanner import Scanner
from lbl._tokens._sentinels import DROPPED, END_DOCUMENT
from lbl._tokens.counts import new_table, refuse_overflow
from lbl._tokens.tokenizer import CONTROL

IN_MEMORY = 5_000_000  # events; numpy sorts so many, and DuckDB more
_ENGINE_MEMORY = "1GB"
_AT_ONCE = 1 << 16
_EVENT = np.dtype([("document", "u4"), *KEY.descr, ("token", "u4")])


def _is_sound(label: str) -> bool:
    return bool(label) and not CONTROL.search(label)


class EventLog:
    """Keeps each event as 22 bytes in a file without a name."""

    def __init__(self, scanner: Scanner, notes: Notes, options: CorpusOptions, folder: str) -> None:
        self._scanner, self._notes, self._folder = scanner, notes, folder
        self._clock, self._owners = Clock(options.time_format), new_table()
        self._has_times = options.time_field is not None
        self._documents = np.empty(0, np.uint32)  # for each id in `_owners`
        self._first_ids: list[Ids] = []
        self.n_documents = self._n_events = 0
        with self._errors():
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._waiting: list[tuple[str, str, Any, int]] = []
        self._place = "", ""

    def _errors(self) -> Any:
        return file_errors(f"cannot sort the events in {self._folder}", "set work_dir (--work-dir)")

    def begin(self, name: str, unit: str) -> None:
        self.flush()
        self._place = name, unit

    def add(self, item: str, id: str, time: Any, line: int) -> None:
        self._waiting.append((item, id, time, line))
        if len(self._waiting) == _AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self._add_all(*zip(*waiting, strict=True))

    def add_batch(self, batch: RecordBatch) -> None:
        self.flush()
        text, cuts = batch.text.tobytes(), batch.offsets.tolist()
        spelled = text.decode() if text.isascii() else text
        items: list[Any] = [spelled[a:b] for a, b in itertools.pairwise(cuts)]
        items = items if text.isascii() else list(map(bytes.decode, items))
        self._add_all(items, batch.ids or (), batch.times, batch.lines)

    def _add_all(self, items: Sequence[str], ids: Sequence[str], times: Any, lines: Any) -> None:
        name, unit = self._place

        def place(number: int) -> str:
            return f"{name}, {unit} {lines[number]}"

        events, faults = np.zeros(len(items), _EVENT), dict[int, str]()
        if self._has_times:
            events[list(KEY.names or ())], faults = self._clock.keys(times, place)
        items, ids = list(map(str.strip, items)), list(map(str.strip, ids))
        for what, labels in (("item", items), ("id", ids)):
            if not all(labels) or not "".join(labels).isprintable():
                for number, label in enumerate(labels):
                    if not _is_sound(label):
                        wrong = "holds a line break or a control character" if label else "is empty"
                        faults[number] = f"the {what} {wrong}"
        for number in sorted(faults):
            self._notes.problem(place(number), faults[number])
        if faults:
            kept = [number for number in range(len(items)) if number not in faults]
            events, items, ids = events[kept], [items[n] for n in kept], [ids[n] for n in kept]
        spelled, owners = (
            encode("\n".join([*labels, ""]), self._notes, name, lambda: name)
            for labels in (items, ids)
        )
        events["token"] = self._scanner.take(spelled, len(events))
        events["document"] = self._numbers(owners, len(events))
        self._n_events += len(events)
        if self._n_events > IN_MEMORY:  # a missing extra is named now, and not after hours
            import_extra("duckdb", "events")
        self._notes.has_text = True
        with self._errors():
            self._file.write(events.data)

    def _numbers(self, lines: bytes, count: int) -> Ids:
        """Documents are numbered as they first appear."""
        ids = self._owners.add_lines(lines, np.ones(count, np.int64))
        refuse_overflow(self._owners)
        if (size := int(ids.max(initial=0)) + 1) > len(self._documents):
            room = np.full(size + size // 2 - len(self._documents), DROPPED, np.uint32)
            self._documents = np.concatenate([self._documents, room])
        new, firsts = np.unique(ids[self._documents[ids] == DROPPED], return_index=True)
        self._first_ids.append(new := new[np.argsort(firsts)])
        self._documents[new] = self.n_documents + np.arange(len(new))
        self.n_documents += len(new)
        return self._documents[ids]

    def document_ids(self) -> Iterator[str]:
        return (self._owners.token(id) for ids in self._first_ids for id in ids.tolist())

    def _stored(self, size: int) -> Iterator[dict[str, Any]]:
        """The columns, in the log's order."""
        shift = DAY * self._clock.is_day_first()
        self._file.seek(0)
        while len(events := np.frombuffer(self._file.read(size * _EVENT.itemsize), _EVENT)):
            columns = {name: events[name] for name in ("document", "coarse", "fine", "token")}
            yield columns | {"coarse": events["coarse"] + float(shift) * events["shift"]}

    def _sorted_by_numpy(self) -> Iterator[tuple[Ids, Ids]]:
        for columns in self._stored(IN_MEMORY):
            order = np.lexsort([columns[name] for name in ("fine", "coarse", "document")])
            for some in np.split(order, range(4 * _AT_ONCE, len(order), 4 * _AT_ONCE)):
                yield columns["document"][some], columns["token"][some]

    def _sorted_by_duckdb(self, check: Callable[[], None]) -> Iterator[tuple[Ids, Ids]]:
        duckdb, arrow = (import_extra(module, "events") for module in ("duckdb", "pyarrow"))

        def batches() -> Iterator[Any]:
            for number, columns in enumerate(self._stored(_AT_ONCE)):
                check()
                turns = number * _AT_ONCE + np.arange(len(columns["token"]))
                yield arrow.RecordBatch.from_pydict(columns | {"turn": turns})

        schema = next(batches()).schema
        with tempfile.TemporaryDirectory(prefix="lbl-events-", dir=self._folder) as folder:
            config = {"memory_limit": _ENGINE_MEMORY, "temp_directory": folder, "threads": 2}
            try:
                with duckdb.connect(config=config) as engine:
                    engine.execute("SET enable_progress_bar = false")
                    log = engine.from_arrow(arrow.RecordBatchReader.from_batches(schema, batches()))
                    ordered = log.order("document, coarse, fine, turn").project("document, token")
                    for rows in arrow.RecordBatchReader.from_stream(ordered):
                        yield rows["document"].to_numpy(), rows["token"].to_numpy()
            except (duckdb.Error, arrow.ArrowException) as error:
                check()
                kind = OutOfMemoryError if "Memory" in type(error).__name__ else FileError
                raise kind(f"cannot sort the events in {self._folder}: {error}") from error

    def token_ids(self, check: Callable[[], None]) -> Iterator[Ids]:
        """All documents in order, each with its end. `check` may raise to stop."""
        self.flush()
        is_small, last = self._n_events <= IN_MEMORY, 0
        with self._errors(), self._file:
            parts = self._sorted_by_numpy() if is_small else self._sorted_by_duckdb(check)
            for documents, tokens in parts:
                check()
                starts = np.flatnonzero(np.diff(documents, prepend=np.uint32(last)))
                yield np.insert(tokens, starts, END_DOCUMENT)
                last = documents[-1]
        if self._n_events:
            yield np.array([END_DOCUMENT], np.uint32)
