"""Cuts text and records into pieces, of which most can go to any thread's scanner."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbl._base.arrays import Ids
from lbl._corpus.documents import Batch
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._io.blocks import BLOCK, Blocks, Damaged
from lbl._text.labels import normal_labels
from lbl._text.options import CorpusOptions
from lbl._text.packed import Packed
from lbl._text.parts import ITEM_END, TOKEN_END
from lbl._text.records import Records
from lbl._text.remarks import Remark
from lbl._tokens._scanner import Lines
from lbl._tokens.tokenizer import with_gaps

RECORD_END, DOCUMENT_END = b"\xfe", b"\xff"  # never part of UTF-8
_BYTES_BESIDE_TEXT = 16  # what a record in a list is taken to cost
_MOST_PARTS = 8  # in a piece, as each is a call of the scanner
_LINES = {"line": Lines.EACH, "paragraph": Lines.BLANK, "file": Lines.NEVER}


class Piece(NamedTuple):
    """Text for a scanner. Unless it `begins`, it goes on from that scanner's last piece. It
    `flushes` if no token goes on past it, and `ends` if no line does. One that begins and flushes
    can go to any scanner; `after_token` then says that it begins in the middle of a line."""

    name: str
    parts: Sequence[bytes | memoryview]
    tokenizer: str = "none"
    lines: Lines = Lines.NEVER
    named: Batch | None = None  # the documents that begin in it, unless lines make them
    after_token: bool = False
    begins: bool = True
    flushes: bool = True
    ends: bool = False


class Scanned(NamedTuple):
    ids: Sequence[Ids]
    documents: Batch | None = None


class Prepared(NamedTuple):
    """A prepared corpus, which stays where it is, or the part of it between two places."""

    name: str
    corpus: TokenizedCorpus
    part: tuple[int, int] | None = None

    @property
    def is_first(self) -> bool:
        return not (self.part and self.part[0])


Steps = Iterator[Piece | Records | Scanned | Prepared | Remark]  # what a source comes to


def plain_pieces(
    name: str, blocks: Blocks, options: CorpusOptions, first: bool = True, last: bool = True
) -> Iterator[Piece]:
    """Of a whole file, or of a part that is cut straight after a token."""
    piece = Piece(name, [], options.tokenizer, _LINES[options.documents], after_token=not first)
    token_end, damage = ITEM_END if options.rules.keeps_spaces else TOKEN_END, None
    try:
        for block in blocks:
            if not piece.parts:
                piece = piece._replace(parts=[block])
            elif first and last and (cut := token_end.search(block, 0, 1 << 12)):
                yield piece._replace(parts=[*piece.parts, block[: cut.end()]])
                rest = memoryview(block)[cut.end() :]
                piece = piece._replace(parts=[rest], begins=True, after_token=True)
            else:
                yield piece._replace(flushes=False)
                piece = piece._replace(parts=[block], begins=False)
    except Damaged as error:
        damage = error
    if last and piece.lines == Lines.NEVER and (piece.parts or not damage):
        root = options._id_root if name.startswith(options._id_root) else ""
        ids = list(normal_labels([name.removeprefix(root)], "a path"))
        named = Batch(name, 1, ids, root=root and normal_labels([root], "a path")[0])
        piece = piece._replace(parts=[*piece.parts, DOCUMENT_END], named=named)
    yield piece._replace(ends=last)
    if damage:
        raise damage


def _with_marks(records: Records, is_open: bool) -> list[bytes | memoryview]:
    """Returns the texts with the marks that end them. Where there are ids, the last stays open,
    and the first mark ends the text before, if that `is_open`."""
    texts = records.columns.texts
    if not records.starts:
        if isinstance(texts, Packed):
            return [texts.with_ends]
        return [DOCUMENT_END.join([*texts, b""])]
    marks = [DOCUMENT_END if start else RECORD_END for start in records.starts]
    if isinstance(texts, Packed) and all(records.starts[1:]):
        return [marks[0] if is_open else b"", texts.with_ends[:-1]]
    text = b"".join(itertools.chain.from_iterable(zip(marks, texts, strict=True)))
    return [text if is_open else text[1:]]


def _size(records: Records) -> int:
    texts = records.columns.texts
    if isinstance(texts, Packed):
        return len(texts.with_ends)
    return sum(map(len, texts)) + _BYTES_BESIDE_TEXT * len(texts)


def _piece(run: list[Records], is_open: bool, options: CorpusOptions, keep_ids: bool) -> Piece:
    """`is_open` says that a record came before, whose end is still to be marked."""
    named = Batch(run[0].name, unit=run[0].unit)
    parts: list[bytes | memoryview] = [DOCUMENT_END] if is_open and not run[0].starts else []
    for records in run:
        columns, starts = records.columns, records.starts
        named.count += sum(starts) if starts else len(columns.lines)
        named.groups += itertools.compress(columns.groups, starts) if starts else columns.groups
        if keep_ids and starts:
            named.ids += itertools.compress(columns.ids, starts)
            named.lines.extend(itertools.compress(columns.lines, starts))
        parts += _with_marks(records, is_open)
        is_open = bool(starts)
    if options.separator and not run[0].is_split:
        parts = [with_gaps(b"".join(parts), options.separator)]
    elif len(parts) > _MOST_PARTS:
        parts = [b"".join(parts)]
    as_lists = run[0].is_split and not options.rules.keeps_spaces
    return Piece(named.name, parts, "whitespace" if as_lists else options.tokenizer, named=named)


def record_pieces(
    steps: Steps, options: CorpusOptions, keep_ids: bool
) -> Iterator[Piece | Scanned | Prepared | Remark]:
    """Pieces grow to a size at which another thread seldom needs the GIL. Only the next record
    shows whether one with an id ends its document."""
    run, kind, size, most, is_open = list[Records](), None, 0, 1, False
    for step in itertools.chain(steps, [Scanned([])]):
        own = isinstance(step, Records) and (step.name, step.is_split, not step.columns.ids)
        if run and (own != kind or size >= most):
            yield _piece(run, is_open, options, keep_ids)
            run, size, most, is_open = [], 0, min(2 * size, 2 * BLOCK), bool(run[0].columns.ids)
        if isinstance(step, Records):
            run.append(step)
            kind, size = own, size + _size(step)
            continue
        if is_open and (not isinstance(step, Remark) or step.is_fatal(options.errors)):
            is_open = False
            yield Piece("", [DOCUMENT_END])
        yield step
