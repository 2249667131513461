"""Cuts text and records into pieces, of which most can go to any thread's scanner."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbl._base.arrays import Ids
from lbl._corpus.documents import Batch
from lbl._corpus.tokenized import Tokenized
from lbl._io.blocks import BLOCK, Blocks, Damaged
from lbl._text.labels import normal_labels
from lbl._text.options import CorpusOptions
from lbl._text.parts import ITEM_END, TOKEN_END
from lbl._text.records import Records
from lbl._text.remarks import Remark
from lbl._tokens._scanner import Lines
from lbl._tokens.tokenizer import with_gaps

RECORD_END, DOCUMENT_END = b"\xfe", b"\xff"  # never part of UTF-8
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
    corpus: Tokenized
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


def _piece(run: list[Records], is_open: bool, options: CorpusOptions, keep_ids: bool) -> Piece:
    """`is_open` says that a record came before, whose end is still to be marked."""
    named, texts = Batch(run[0].name, unit=run[0].unit), [b""] * is_open
    for _, _, (lines, own, ids, _, groups), _, starts in run:
        named.groups += itertools.compress(groups, starts)
        named.count += (count := sum(starts))
        if keep_ids and ids:
            named.ids += itertools.compress(ids, starts)
            named.lines.extend(itertools.compress(lines, starts))
        if count == len(own):
            texts.append(DOCUMENT_END.join(own))
        else:
            marks = (DOCUMENT_END if start else RECORD_END for start in starts)
            text = b"".join(itertools.chain(*zip(marks, own, strict=True)))
            texts.append(texts.pop() + text if texts else text[1:])
    text = DOCUMENT_END.join(texts + [b""] * (not ids))
    if options.separator and not run[0].is_split:
        text = with_gaps(text, options.separator)
    as_lists = run[0].is_split and not options.rules.keeps_spaces
    return Piece(named.name, [text], "whitespace" if as_lists else options.tokenizer, named=named)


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
            kind, size = own, size + sum(map(len, step.columns.texts)) + 16 * len(step.starts)
            continue
        if is_open and (not isinstance(step, Remark) or step.is_fatal(options.errors)):
            is_open = False
            yield Piece("", [DOCUMENT_END])
        yield step
