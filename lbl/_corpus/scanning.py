"""Scans pieces of text, and lets threads that have no source of their own help those that have.

A compressed file, a pipe or a table can only be read from front to back. Its thread hands on the
pieces that stand alone, for as long as there are CPUs to spare.
"""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from lbl._base.threads import Crew, Task
from lbl._corpus.documents import Batch
from lbl._corpus.pieces import Piece, PieceStep, Scanned, ScannedStep
from lbl._text.parts import LONGEST_BLOCK
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens.counts import new_table
from lbl._tokens.tokenizer import alphabet

_LEAST_TO_HAND_ON = 1 << 16  # bytes
_WAITING_FOR_EACH_CPU = 2  # pieces, for each CPU that is spare
_MOST_PENDING = 64  # steps that a job holds back, behind a piece that a helper still scans

_Pending = ScannedStep | Task[Scanned]


def _is_done(pending: _Pending) -> bool:
    return not isinstance(pending, Task) or pending.is_done


def _result(pending: _Pending) -> ScannedStep:
    return pending.result() if isinstance(pending, Task) else pending


def _blocks_of(piece: Piece) -> list[memoryview]:
    """Returns the text of a piece in one or more blocks, none longer than LONGEST_BLOCK."""
    blocks = [
        memoryview(part)[start : start + LONGEST_BLOCK]
        for part in piece.parts
        for start in range(0, len(part), LONGEST_BLOCK)
    ]
    return blocks or [memoryview(b"")]


class Scanners:
    """A scanner for each thread that needs one. All count their tokens in one `table`."""

    def __init__(self, threads: int) -> None:
        self.table = new_table()
        self.all: list[Scanner] = []
        self._helpers = Crew(max(threads - 1, 1))  # which start only when they are needed
        self._of_thread = threading.local()
        self._lock = threading.Lock()
        self._n_spare = threads  # CPUs that no job is using

    @property
    def own(self) -> Scanner:
        """The calling thread's scanner."""
        scanner: Scanner | None = getattr(self._of_thread, "scanner", None)
        if scanner is None:
            scanner = Scanner(self.table)
            self._of_thread.scanner = scanner
            self.all.append(scanner)
        return scanner

    def _scan(self, piece: Piece) -> Scanned:
        """Returns the ids of a piece's tokens, from the calling thread's scanner."""
        scanner = self.own
        if piece.begins:
            scanner.begin(alphabet(piece.tokenizer), piece.lines, piece.after_token)
        documents_before = scanner.documents
        *blocks, last_block = _blocks_of(piece)
        ids = [scanner.scan(block) for block in blocks]
        ids.append(scanner.scan(last_block, piece.flushes, piece.ends))
        if piece.lines == Lines.NEVER:
            return Scanned(ids, piece.named)
        return Scanned(ids, Batch(piece.name, scanner.documents - documents_before))

    def _scan_or_hand_on(self, piece: Piece) -> Scanned | Task[Scanned]:
        """Gives the piece to a helper, if that is possible and worth while, or else scans it."""
        stands_alone = piece.begins and piece.flushes
        is_large = sum(map(len, piece.parts)) >= _LEAST_TO_HAND_ON
        has_room = self._helpers.n_waiting < _WAITING_FOR_EACH_CPU * self._n_spare
        if stands_alone and is_large and has_room:
            return self._helpers.submit(functools.partial(self._scan, piece))
        return self._scan(piece)

    def scanned(
        self, steps: Iterable[PieceStep], check: Callable[[], None]
    ) -> Iterator[ScannedStep]:
        """Yields the steps of one job in their order, with each `Piece` turned into a `Scanned`.
        `check` is called at each step, and may raise to stop the job."""
        pending: deque[_Pending] = deque()
        with self._lock:
            self._n_spare -= 1
        try:
            for step in steps:
                check()
                pending.append(self._scan_or_hand_on(step) if isinstance(step, Piece) else step)
                while pending and (len(pending) > _MOST_PENDING or _is_done(pending[0])):
                    yield _result(pending.popleft())
            yield from map(_result, pending)
        finally:
            with self._lock:
                self._n_spare += 1

    def close(self) -> None:
        """Drops the pieces that no helper has begun, and waits for the others."""
        self._helpers.close()
