"""Deals out the documents of an iterable that several ranks have."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterator

from lbl._corpus.pieces import Steps
from lbl._text.columns import Columns
from lbl._text.records import Records
from lbl._text.remarks import Remark

_FIRST_RECORDS = 64  # by which an iterable is known


def _document_numbers(records: Records, last_before: int) -> list[int]:
    """Returns the number of each record's document. `last_before` is that of the record before."""
    starts = records.begins_document or [True] * len(records.columns.lines)
    running_count = itertools.accumulate(starts, initial=last_before)
    return list(running_count)[1:]


def _selected(records: Records, is_chosen: list[bool]) -> Records:
    columns = Columns(*(list(itertools.compress(column, is_chosen)) for column in records.columns))
    starts = list(itertools.compress(records.begins_document, is_chosen))
    return records._replace(columns=columns, begins_document=starts)


class Dealt:
    """An iterable. Ranks that have the same one take its documents in turn."""

    def __init__(self, name: str, steps: Iterator[Records | Remark]) -> None:
        """Reads the first few records, which make the iterable's `identity`."""
        self.name = name
        self.checksum = 0  # of all texts so far, if several ranks take turns
        first_steps: list[Records | Remark] = []
        texts: list[bytes] = []
        while len(texts) < _FIRST_RECORDS and (step := next(steps, None)):
            first_steps.append(step)
            if isinstance(step, Records):
                texts += step.columns.texts
        self.identity = tuple(map(zlib.crc32, texts[:_FIRST_RECORDS]))
        self._steps = itertools.chain(first_steps, steps)

    def steps(self, turn: int, turns: int, threads: int) -> Steps:
        """Yields the records of every `turns`-th document, from number `turn` on. Only the rank
        with the first turn gets the remarks, so that they count once."""
        last_document = -1
        for step in self._steps:
            if isinstance(step, Remark) or turns == 1:
                if turn == 0:
                    yield step
                continue
            self.checksum = zlib.crc32(b"\0".join([*step.columns.texts, b""]), self.checksum)
            documents = _document_numbers(step, last_document)
            last_document = documents[-1]
            is_own = [number % turns == turn for number in documents]
            if any(is_own):
                yield _selected(step, is_own)
