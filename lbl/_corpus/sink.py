"""Takes one job's text, and turns it into extents of the token cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.documents import Batch
from lbl._corpus.tokenized import Tokenized
from lbl._io.blocks import BLOCK, Blocks
from lbl._text.decoding import encode
from lbl._text.memory import Item
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from lbl._tokens.tokenizer import alphabet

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
    ) -> None:
        self.notes = Notes(options.errors)
        self.extents: list[Extent] = []
        self.batches: list[Batch] = []
        self.documents = 0  # that end in these extents
        self.prepared: list[tuple[Tokenized, bool]] = []  # and whether its counts belong here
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
        self.notes.look_at(self._name, data)
        view = memoryview(data)
        for at in range(0, len(data) or 1, 2 * BLOCK):
            last = at + 2 * BLOCK >= len(data)
            ids = self._scanner.scan(view[at : at + 2 * BLOCK], flush and last, end and last)
            if len(ids):
                self.extents.append(self._cache.append(ids))
            self._between_blocks()

    def _count(self, documents: int, id: str | None = None, line: int | None = None) -> None:
        self.documents += documents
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

    def corpus(self, name: str, corpus: Tokenized, part: tuple[int, int] | None = None) -> None:
        """A prepared corpus, which stays where it is, or the part of it between two places. The
        first part brings the counts and the document ids of the whole."""
        self.begin_file(name)
        self.notes.prepared[name] = corpus.options
        extents = list(corpus.between(*part)) if part else corpus.extents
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
