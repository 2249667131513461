"""Pieces of text, and the other steps that the stages of reading hand on to each other.

`reader.py` names the stages. Each turns the steps that it knows into the next kind, and passes on
all others in their order:

    Records  ->  Piece  ->  Scanned

Plain text starts as a `Piece`, and events go straight from `Records` to `Scanned`. A `Prepared`
corpus needs no work, and a `Remark` tells of a fault or a format, so both pass through all stages.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lbl._base.arrays import Ids
from lbl._corpus.documents import Batch
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._text.records import Records
from lbl._text.remarks import Remark
from lbl._tokens._scanner import Lines

# Marks in the text of a piece. These bytes are never part of UTF-8.
RECORD_END = b"\xfe"
DOCUMENT_END = b"\xff"


class Piece(NamedTuple):
    """Text for a scanner. A piece that both `begins` and `flushes` can go to any thread's."""

    name: str  # of the source
    parts: Sequence[bytes | memoryview]  # UTF-8 and marks, to be read one after the other
    tokenizer: str = "none"
    lines: Lines = Lines.NEVER  # which line ends also end a document
    named: Batch | None = None  # the documents that begin in it, unless lines make them
    after_token: bool = False  # it begins in the middle of a line
    begins: bool = True  # otherwise it goes on from the same scanner's last piece
    flushes: bool = True  # no token goes on past it
    ends: bool = False  # no line goes on past it


class Scanned(NamedTuple):
    """Tokens as their ids in the scanners' table, with the ends of records and documents."""

    ids: Sequence[Ids]
    documents: Batch | None = None  # that this step adds to the corpus


class Prepared(NamedTuple):
    """A prepared corpus among the sources, or a part of one. Its ids stay where they are."""

    name: str
    corpus: TokenizedCorpus
    part: tuple[int, int] | None = None  # the start and the stop, in ids

    @property
    def is_first(self) -> bool:
        """Whether this is the whole corpus or its first part, which brings the whole's counts."""
        if self.part is None:
            return True
        start, _ = self.part
        return start == 0


SourceStep = Records | Piece | Prepared | Remark  # what a job yields
PieceStep = Piece | Scanned | Prepared | Remark  # no records are left: ready for the scanners
ScannedStep = Scanned | Prepared | Remark  # no text is left: ready to be stored

Steps = Iterator[SourceStep]
