"""Takes one job's text, and turns it into runs of the token cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from lbl._reading import sniffing
from lbl._reading._scanner import Lines, Scanner
from lbl._reading.blocks import BLOCK, Blocks
from lbl._reading.cache import END_RECORD, CacheFile, Extent
from lbl._reading.decoding import encode
from lbl._reading.documents import Batch
from lbl._reading.memory import Item
from lbl._reading.notes import Notes
from lbl._reading.options import CorpusOptions
from lbl._reading.tokenizer import alphabet

_END_RECORD, _END_DOCUMENT = b"\xfe", b"\xff"  # never part of UTF-8
_LINES = {"line": Lines.EACH, "paragraph": Lines.BLANK, "file": Lines.NEVER}


class Sink:
    """`between_blocks` may raise to end the job."""

    def __init__(
        self,
        scanner: Scanner,
        cache: CacheFile,
        options: CorpusOptions,
        keep_ids: bool,
        between_blocks: Callable[[], None],
    ) -> None:
        self.notes = Notes(options.errors)
        self.extents: list[Extent] = []
        self.batches: list[Batch] = []
        self._scanner, self._cache, self._options = scanner, cache, options
        self._keep_ids, self._between_blocks = keep_ids, between_blocks
        self._name = ""
        self._waiting: list[bytes] = []
        self._waiting_size = 0
        self._tokenizer: str | None = None  # of the records in hand
        self._last_id: str | None = None

    def begin_file(self, name: str) -> None:
        self._between_blocks()
        self._name = name

    def _scan(self, data: bytes, flush: bool = False, end: bool = False) -> None:
        if self._name not in self.notes.unsegmented[-1:] and sniffing.looks_unsegmented(data):
            self.notes.unsegmented.append(self._name)
        view = memoryview(data)
        for at in range(0, len(data) or 1, 2 * BLOCK):
            last = at + 2 * BLOCK >= len(data)
            ids = self._scanner.scan(view[at : at + 2 * BLOCK], flush and last, end and last)
            if len(ids):
                self.extents.append(self._cache.append(ids))
            self._between_blocks()

    def _count(self, documents: int, id: str | None = None, line: int | None = None) -> None:
        id = id if self._keep_ids else None
        last = self.batches[-1] if self.batches else None
        if last is None or last.name is not self._name or bool(last.ids) != (id is not None):
            self.batches.append(last := Batch(self._name))
        last.count += documents
        if id is not None:
            last.ids.append(id.encode(errors="backslashreplace").decode())
            if line is not None:
                last.lines.append(line)

    def plain_text(self, blocks: Blocks, first: bool = True, last: bool = True) -> None:
        """A whole file, or a part of one that is cut straight after a token."""
        before = self._scanner.documents
        lines = _LINES[self._options.documents]
        self._scanner.begin(alphabet(self._options.tokenizer), lines, not first)
        held = b""
        for block in blocks:
            if held:
                self._scan(held)
            held = block
        if last and lines == Lines.NEVER:
            self._scan(held + _END_DOCUMENT, flush=True)
            self._count(1, self._name)
        else:
            self._scan(held, flush=True, end=last)
            self._count(self._scanner.documents - before)

    def break_off(self) -> None:
        """No window reaches from the text so far into what follows."""
        self.extents.append(self._cache.append(np.array([END_RECORD], np.uint32)))

    def items(self, name: str, items: Iterable[Item]) -> None:
        self.begin_file(name)
        for number, text, is_split in items:
            self.record(text, None, number, "item", is_split)
        self.end_records()

    def record(
        self, text: str | bytes, id: str | None, line: int, unit: str = "line", split: bool = False
    ) -> None:
        """`split` says that the text is tokens already, with spaces between."""
        if isinstance(text, str):
            text = encode(text, self.notes, self._name, lambda: f"{self._name}, {unit} {line}")
        goes_on = id is not None and id == self._last_id
        if self._tokenizer:
            self._waiting.append(_END_RECORD if goes_on else _END_DOCUMENT)
        if not goes_on:
            self._count(1, id, line)
        tokenizer = "whitespace" if split else self._options.tokenizer
        if tokenizer != self._tokenizer or self._waiting_size > BLOCK // 4:
            self._flush()
            self._scanner.begin(alphabet(tokenizer), Lines.NEVER)
        self._tokenizer, self._last_id = tokenizer, id
        self._waiting.append(text)
        self._waiting_size += len(text) + 16

    def end_records(self) -> None:
        if self._tokenizer:
            self._waiting.append(_END_DOCUMENT)
            self._flush()
        self._tokenizer = self._last_id = None

    def _flush(self) -> None:
        data, self._waiting, self._waiting_size = b"".join(self._waiting), [], 0
        if data:
            self._scan(data, flush=True)
