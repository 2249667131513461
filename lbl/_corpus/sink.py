"""Takes one job's text, and turns it into extents of the token cache."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from lbl._base.arrays import Ids
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.documents import Batch
from lbl._corpus.events import EventLog
from lbl._corpus.scanning import FEW_IDS, Helpers, Piece, Scanned
from lbl._corpus.tokenized import Tokenized
from lbl._io.blocks import BLOCK, Blocks
from lbl._text._bytes import interleave
from lbl._text.batches import RecordBatch
from lbl._text.decoding import encode
from lbl._text.fields import Record
from lbl._text.memory import Item
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._text.parts import ITEM_END, TOKEN_END
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from lbl._tokens.tokenizer import with_gaps

_END_RECORD, _END_DOCUMENT = b"\xfe", b"\xff"  # never part of UTF-8
_LINES = {"line": Lines.EACH, "paragraph": Lines.BLANK, "file": Lines.NEVER}


class Sink:
    """`between_blocks` may raise to end the job."""

    def __init__(
        self,
        scanner: Scanner,
        cache: TokenCache,
        options: CorpusOptions,
        keep_ids: bool,
        between_blocks: Callable[[], None],
        helpers: Helpers | None = None,
        threads: int = 1,
    ) -> None:
        self.threads = threads  # that this job may unpack on
        self.notes = Notes(options.errors)
        self.extents: list[Extent] = []
        self.batches: list[Batch] = []
        self.documents = 0  # that end in these extents
        self.prepared: list[tuple[Tokenized, bool]] = []  # and whether its counts belong here
        self._scanner, self._cache, self._options = scanner, cache, options
        self._keep_ids, self._between_blocks = keep_ids, between_blocks
        self._helpers = helpers
        self._few: list[Ids] = []
        self._n_few = 0
        self._scans: deque[tuple[Future[Scanned] | Scanned, bool]] = deque()
        self._name = self._unit = ""
        self._events: EventLog | None = None
        self._of_lists = "none" if options.rules.keeps_spaces else "whitespace"
        self._waiting: list[bytes] = []
        self._waiting_size = 0
        self._tokenizer: str | None = None  # of the records in hand
        self._last_id: str | None = None

    def begin_file(self, name: str, unit: str = "line") -> None:
        self._between_blocks()
        self._name, self._unit = name, unit
        if self._events:
            self._events.begin(name, unit)

    def events(self, read: Callable[[], None]) -> None:
        """The records that `read` brings are events, and are put in order once it returns."""
        self._events = log = EventLog(self._scanner, self.notes, self._options, self._cache.folder)
        read()
        self._events = None
        for ids in log.token_ids(self._between_blocks):
            self._add(self._cache.append(ids) if len(ids) > FEW_IDS else ids)
        self._scanner.documents += log.n_documents
        self.documents += log.n_documents
        names = list(log.document_ids()) if self._keep_ids else []
        self.batches.append(Batch(self._name, log.n_documents, names))

    def _scan(self, piece: Piece, counts: bool = False, may_hand_on: bool = True) -> None:
        """With `counts`, the documents that end in it are counted, once that is known."""
        self.notes.look_at(self._name, max(piece.parts, key=len, default=b""))
        future = self._helpers.offer(piece) if self._helpers and may_hand_on else None
        scanned = future or piece.scan(self._scanner, self._cache, self._between_blocks)
        self._scans.append((scanned, counts))
        self._collect(wait=False)
        self._between_blocks()

    def _collect(self, wait: bool = True) -> None:
        while self._scans:
            scanned, counts = self._scans[0]
            if isinstance(scanned, Future):
                if not (wait or scanned.done()):
                    return
                scanned = scanned.result()
            self._scans.popleft()
            for part in scanned.parts:
                self._add(part)
            if counts:
                self._count(scanned.documents)

    def _add(self, part: Extent | Ids) -> None:
        if isinstance(part, Extent):
            self.write_out()
            self.extents.append(part)
            return
        self._few.append(part)
        self._n_few += len(part)
        if self._n_few > 8 * FEW_IDS:
            self.write_out()

    def write_out(self) -> None:
        """Write the ids that are still in memory."""
        if self._few:
            self.extents.append(self._cache.append(np.concatenate(self._few)))
            self._few, self._n_few = [], 0

    def _count(self, documents: int, id: str | None = None, line: int | None = None) -> None:
        self.documents += documents
        id = id if self._keep_ids else None
        last = self.batches[-1] if self.batches else None
        # Only an error about a repeated id needs to know which file a document is from.
        is_elsewhere = self._keep_ids and last and last.name is not self._name
        if last is None or is_elsewhere or bool(last.ids) != (id is not None):
            self.batches.append(last := Batch(self._name, unit=self._unit))
        last.count += documents
        if id is not None:
            last.ids.append(id.encode(errors="backslashreplace").decode())
            if line is not None:
                last.lines.append(line)

    def plain_text(self, blocks: Blocks, first: bool = True, last: bool = True) -> None:
        """A whole file, or a part of one that is cut straight after a token."""
        lines, is_whole = _LINES[self._options.documents], first and last
        piece = Piece([], self._options.tokenizer, lines, after_token=not first)
        token_end = ITEM_END if self._options.rules.keeps_spaces else TOKEN_END
        counts, held = lines != Lines.NEVER, list[bytes | memoryview]()
        for block in blocks:
            if held and is_whole and (cut := token_end.search(block, 0, 1 << 12)):
                self._scan(piece._replace(parts=[*held, block[: cut.end()]]), counts)
                piece = piece._replace(begins=True, after_token=True)
                held = [memoryview(block)[cut.end() :]]
                continue
            if held:
                self._scan(piece._replace(parts=held, flushes=False), counts)
                piece = piece._replace(begins=False)
            held = [block]
        if last and not counts:
            held.append(_END_DOCUMENT)
        self._scan(piece._replace(parts=held, ends=last), counts, may_hand_on=False)
        self._collect()
        if last and not counts:
            self._count(1, self._name)

    def plain_files(self, files: Sequence[tuple[str, bytes]]) -> None:
        """Several whole files, as (name, text), in one scan."""
        self.begin_file(files[0][0])
        lines, parts = _LINES[self._options.documents], list[bytes]()
        for name, text in files:
            self.notes.look_at(name, text)
            if lines == Lines.NEVER:
                parts += text, _END_DOCUMENT
                self._name = name
                self._count(1, name)
            elif lines == Lines.BLANK:
                parts += text, b"\n\n"
            elif text:
                parts.append(text if text.endswith(b"\n") else text + b"\n")
        piece = Piece([b"".join(parts)], self._options.tokenizer, lines, ends=True)
        self._scans.append(
            (piece.scan(self._scanner, self._cache, lambda: None), lines != Lines.NEVER)
        )
        self._collect()

    def corpus(self, name: str, corpus: Tokenized, part: tuple[int, int] | None = None) -> None:
        """A prepared corpus, which stays where it is, or the part of it between two places. The
        first part brings the counts and the document ids of the whole."""
        self.begin_file(name)
        self.notes.prepared[name] = corpus.options
        extents = list(corpus.between(*part)) if part else corpus.extents
        self.write_out()
        self.extents += extents
        self.prepared.append((corpus, is_first := not (part and part[0])))
        if is_first and self._keep_ids:
            self.batches += corpus.read_ids().batches
        if not part:
            self.documents += corpus.totals.documents
        elif self._keep_ids:
            self.documents += sum(int((e.read() == END_DOCUMENT).sum()) for e in extents)

    def break_off(self) -> None:
        """No window reaches from the text so far into what follows."""
        self._add(np.array([END_RECORD], np.uint32))

    def items(self, name: str, items: Iterable[Item]) -> None:
        self.begin_file(name, "item")
        for text, id, number, is_split, time, fault in items:
            if fault:
                self.notes.problem(f"{name}, item {number}", fault)
            else:
                self.record(text, id, number, is_split, time)
        self.end_records()

    def records(self, records: Iterable[Record | RecordBatch]) -> None:
        for record in records:
            if isinstance(record, RecordBatch):
                self.batch(record)
            else:
                self.record(*record)
        self.end_records()

    def record(
        self, text: str | bytes, id: str | None, line: int, split: bool = False, time: Any = None
    ) -> None:
        """The fields of a `Record`."""
        if self._events:
            self._events.add(str(text), id or "", time, line)
            return
        if isinstance(text, str):
            text = encode(
                text, self.notes, self._name, lambda: f"{self._name}, {self._unit} {line}"
            )
        goes_on = id is not None and id == self._last_id
        if self._tokenizer:
            self._waiting.append(_END_RECORD if goes_on else _END_DOCUMENT)
        if not goes_on:
            self._count(1, id, line)
        tokenizer = self._of_lists if split else self._options.tokenizer
        if self._options.separator and not split:
            text = with_gaps(text, self._options.separator)
        if tokenizer != self._tokenizer or self._waiting_size > BLOCK // 4:
            self._flush()
        self._tokenizer, self._last_id = tokenizer, id
        self._waiting.append(text)
        self._waiting_size += len(text) + 16

    def batch(self, batch: RecordBatch) -> None:
        """Many records at once, as `record` would take them one by one."""
        if self._events:
            self._events.add_batch(batch)
            return
        ends = np.full(len(batch.lines), _END_DOCUMENT[0], np.uint8)  # before each record
        if batch.ids is None:
            self._count(len(ends))
        for number, (id, line) in enumerate(
            zip(batch.ids or (), batch.lines.tolist(), strict=False)
        ):
            if id == self._last_id:
                ends[number] = _END_RECORD[0]
            else:
                self._count(1, id, line)
            self._last_id = id
        self._flush()
        text = memoryview(interleave(ends, batch.text, batch.offsets))
        if self._tokenizer is None:  # no record comes before, so there is none to end
            text = text[1:]
        self._tokenizer = self._options.tokenizer
        if self._options.separator and not batch.is_split:
            text = memoryview(with_gaps(bytes(text), self._options.separator))
        self._scan(Piece([text], self._tokenizer))

    def end_document(self) -> None:
        """The next record begins another, whatever its id."""
        self._last_id = None

    def end_records(self) -> None:
        if self._events:
            self._events.flush()
        if self._tokenizer:
            self._waiting.append(_END_DOCUMENT)
            self._flush(may_hand_on=False)
        self._collect()
        self._tokenizer = self._last_id = None

    def _flush(self, may_hand_on: bool = True) -> None:
        data, self._waiting, self._waiting_size = b"".join(self._waiting), [], 0
        if data and self._tokenizer:
            self._scan(Piece([data], self._tokenizer), may_hand_on=may_hand_on)
