"""Scans pieces of text, and lets threads that have no source of their own help those that have.

A compressed file, a pipe or a table can only be read from front to back. Its thread hands on the
pieces that stand alone, for as long as there are CPUs to spare.
"""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lbl._base.threads import Crew, Task
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Piece, Scanned
from lbl._text.parts import LONGEST_BLOCK
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens.counts import new_table
from lbl._tokens.tokenizer import alphabet

_LEAST_TO_HAND_ON = 1 << 16  # bytes
_WAITING_FOR_EACH = 2  # spare CPU


def _is_done(step: Any) -> bool:
    return not isinstance(step, Task) or step.is_done


def _result(step: Any) -> Any:
    return step.result() if isinstance(step, Task) else step


class Scanners:
    """One for each thread that needs it, all with one table. Helpers start when they are needed."""

    def __init__(self, threads: int) -> None:
        self.table, self.all = new_table(), list[Scanner]()
        self._crew = Crew(max(threads - 1, 1))
        self._own, self._lock = threading.local(), threading.Lock()
        self._spare = threads

    @property
    def own(self) -> Scanner:
        if not hasattr(self._own, "scanner"):
            self._own.scanner = Scanner(self.table)
            self.all.append(self._own.scanner)
        return self._own.scanner  # type: ignore[no-any-return]

    def _count(self, spare: int) -> None:
        with self._lock:
            self._spare += spare

    def _scan(self, piece: Piece) -> Scanned:
        scanner, step = self.own, LONGEST_BLOCK
        if piece.begins:
            scanner.begin(alphabet(piece.tokenizer), piece.lines, piece.after_token)
        *views, last = [
            memoryview(p)[at : at + step] for p in piece.parts for at in range(0, len(p), step)
        ] or [memoryview(b"")]
        before = scanner.documents
        ids = [*map(scanner.scan, views), scanner.scan(last, piece.flushes, piece.ends)]
        counted = Batch(piece.name, scanner.documents - before)
        return Scanned(ids, piece.named if piece.lines == Lines.NEVER else counted)

    def _offer(self, piece: Piece) -> Task[Scanned] | Scanned:
        """There is a short queue for each spare CPU."""
        is_large = sum(map(len, piece.parts)) >= _LEAST_TO_HAND_ON
        has_room = self._crew.n_waiting < _WAITING_FOR_EACH * self._spare
        if piece.begins and piece.flushes and is_large and has_room:
            return self._crew.submit(functools.partial(self._scan, piece))
        return self._scan(piece)

    def scanned(self, steps: Iterable[Any], check: Callable[[], None]) -> Iterator[Any]:
        """The same steps in their order, with each piece scanned. `check` may raise to stop."""
        queue = deque[Any]()
        self._count(spare=-1)
        try:
            for step in steps:
                check()
                queue.append(self._offer(step) if isinstance(step, Piece) else step)
                while queue and (len(queue) > 64 or _is_done(queue[0])):
                    yield _result(queue.popleft())
            yield from map(_result, queue)
        finally:
            self._count(spare=1)

    def close(self) -> None:
        self._crew.close()
