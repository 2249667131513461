"""Joins the texts of records into pieces, each of which can go to any thread's scanner.

A mark follows each text. Neighbouring records with one id are one document, so only the next record
shows whether a record with an id ends its document. Until then that record is *open*, and its mark
is written in front of whatever comes next.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from lbl._corpus.documents import Batch
from lbl._corpus.pieces import DOCUMENT_END, RECORD_END, Piece, PieceStep, Scanned, SourceStep
from lbl._io.blocks import BLOCK
from lbl._text.options import CorpusOptions
from lbl._text.packed import Packed
from lbl._text.records import Records
from lbl._text.remarks import Remark
from lbl._tokens.tokenizer import with_gaps

_BYTES_BESIDE_TEXT = 16  # what a record in a list is taken to cost
_LARGEST_PIECE = 2 * BLOCK  # bytes, about
_MOST_PARTS = 8  # in a piece, as each is a call of the scanner


def _size(records: Records) -> int:
    texts = records.columns.texts
    if isinstance(texts, Packed):
        return len(texts.with_ends)
    return sum(map(len, texts)) + _BYTES_BESIDE_TEXT * len(texts)


def _has_ids(records: Records) -> bool:
    return bool(records.columns.ids)


class _PendingRecords:
    """Neighbouring batches of records that are alike, and will make one piece."""

    def __init__(self, full_size: int) -> None:
        self.batches: list[Records] = []
        self.size = 0  # in bytes
        self._full_size = full_size

    def add(self, records: Records) -> None:
        self.batches.append(records)
        self.size += _size(records)

    def ends_before(self, step: SourceStep | Scanned) -> bool:
        """Returns whether records are waiting, and this step cannot join them."""
        if not self.batches:
            return False
        if not isinstance(step, Records) or self.size >= self._full_size:
            return True
        first = self.batches[0]
        return (
            step.name != first.name
            or step.is_split != first.is_split
            or _has_ids(step) != _has_ids(first)
        )


def _with_marks(records: Records, is_open: bool) -> list[bytes | memoryview]:
    """Returns the texts with the marks that end them. Where there are ids, the last record stays
    open, and the first mark ends the record before these, if that `is_open`."""
    texts = records.columns.texts
    if not records.begins_document:  # each record is a document
        if isinstance(texts, Packed):
            return [texts.with_ends]
        return [DOCUMENT_END.join([*texts, b""])]
    marks_before = [DOCUMENT_END if start else RECORD_END for start in records.begins_document]
    if isinstance(texts, Packed) and all(records.begins_document[1:]):
        # Each record is a document, so the marks that end the cells will do.
        first_mark = marks_before[0] if is_open else b""
        return [first_mark, texts.with_ends[:-1]]
    if not is_open:
        marks_before[0] = b""
    return [b"".join(itertools.chain.from_iterable(zip(marks_before, texts, strict=True)))]


def _documents(batches: Sequence[Records], keep_ids: bool) -> Batch:
    """Returns the documents that begin in these records."""
    documents = Batch(batches[0].name, unit=batches[0].unit)
    for records in batches:
        columns = records.columns
        if not records.begins_document:  # each record is a document
            documents.count += len(columns.lines)
            documents.groups += columns.groups
            continue
        documents.count += sum(records.begins_document)
        documents.groups += itertools.compress(columns.groups, records.begins_document)
        if keep_ids:
            documents.ids += itertools.compress(columns.ids, records.begins_document)
            documents.lines.extend(itertools.compress(columns.lines, records.begins_document))
    return documents


def _piece(
    batches: Sequence[Records], is_open: bool, options: CorpusOptions, keep_ids: bool
) -> Piece:
    """Returns these batches as one piece. `is_open` is about the record before them."""
    first = batches[0]
    parts: list[bytes | memoryview] = []
    if is_open and not first.begins_document:
        parts.append(DOCUMENT_END)
    for records in batches:
        parts += _with_marks(records, is_open)
        is_open = bool(records.begins_document)
    if options.separator and not first.is_split:
        parts = [with_gaps(b"".join(parts), options.separator)]
    elif len(parts) > _MOST_PARTS:
        parts = [b"".join(parts)]
    tokenizer = options.tokenizer
    if first.is_split and not options.rules.keeps_spaces:  # lists of tokens need no more splitting
        tokenizer = "whitespace"
    return Piece(first.name, parts, tokenizer, named=_documents(batches, keep_ids))


def _ends_document(step: PieceStep, options: CorpusOptions) -> bool:
    """A document may go on after a remark, such as that of a record which is skipped."""
    return not isinstance(step, Remark) or step.is_fatal(options.errors)


def record_pieces(
    steps: Iterable[SourceStep | Scanned], options: CorpusOptions, keep_ids: bool
) -> Iterator[PieceStep]:
    """Yields the steps in their order, with all `Records` joined into pieces.

    The first piece is small. Each is then twice the last, up to a size at which another thread
    seldom needs the GIL. With `keep_ids`, a piece also has the ids of its documents.
    """
    pending = _PendingRecords(full_size=1)
    is_open = False
    last_step = Scanned([])  # holds nothing, but ends the last piece and the last document
    for step in itertools.chain(steps, [last_step]):
        if pending.ends_before(step):
            yield _piece(pending.batches, is_open, options, keep_ids)
            is_open = _has_ids(pending.batches[0])
            pending = _PendingRecords(full_size=min(2 * pending.size, _LARGEST_PIECE))
        if isinstance(step, Records):
            pending.add(step)
            continue
        if is_open and _ends_document(step, options):
            is_open = False
            yield Piece("", [DOCUMENT_END])
        yield step
