"""Looks over the steps on their way to the scanners, for faults and for text that looks wrong."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from lbl._base.errors import DataError
from lbl._corpus.pieces import Piece, PieceStep
from lbl._text.options import CorpusOptions
from lbl._text.remarks import BROKEN_FILE, BROKEN_RECORD, REPLACED, UNSEGMENTED, Remark

_LOST = {BROKEN_RECORD: "this record", BROKEN_FILE: "the rest of this file"}
_REPLACEMENT = "\ufffd".encode()
_SAMPLE = 4096  # bytes from the middle of a text
_CHARACTERS_PER_SPACE = 10  # unsegmented text has more
_CHARACTERS_PER_UNSPACED = 5  # unsegmented text has fewer, for each one in a run of _UNSPACED
# Long runs in scripts without spaces: Japanese and Chinese; or Thai, Lao, Burmese and Khmer.
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{8,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u200b]{20,}"
)


def _looks_unsegmented(text: bytes | memoryview) -> bool:
    start = max(len(text) // 2 - _SAMPLE // 2, 0)
    sample = str(text[start : start + _SAMPLE], "utf-8", "ignore")
    if sample.count(" ") >= len(sample) / _CHARACTERS_PER_SPACE:
        return False
    n_unspaced = sum(map(len, _UNSPACED.findall(sample)))
    return n_unspaced > len(sample) / _CHARACTERS_PER_UNSPACED


def _remarks_on(piece: Piece, options: CorpusOptions) -> Iterator[Remark]:
    for text in piece.parts:
        if _looks_unsegmented(text):
            yield Remark(UNSEGMENTED, piece.name)
        if options.errors != "strict" and _REPLACEMENT in bytes(text):
            yield Remark(REPLACED, piece.name)


def inspected(steps: Iterable[PieceStep], options: CorpusOptions) -> Iterator[PieceStep]:
    """Yields the steps, with a remark before each piece whose text looks wrong. Raises at the
    remark of a broken record or file, unless the options say to skip those."""
    for step in steps:
        if isinstance(step, Remark) and step.is_fatal(options.errors):
            advice = f'or errors="skip" (--errors skip) leaves out {_LOST[step.kind]}'
            raise DataError(f"{step.subject}; {advice}")
        if isinstance(step, Piece):
            yield from _remarks_on(step, options)
        yield step
