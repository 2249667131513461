"""Lets threads that have no source of their own scan for those that have.

A compressed file, a pipe or a table can only be read from front to back. Its thread cuts the text
into pieces that stand alone, and hands them on while there are CPUs to spare.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from lbl._base.arrays import Ids
from lbl._base.errors import OutOfMemoryError
from lbl._corpus.cache import Extent, TokenCache
from lbl._io.blocks import BLOCK
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens.tokenizer import alphabet

_LEAST_TO_HAND_ON = 1 << 17  # bytes
FEW_IDS = 1 << 13


class Scanned(NamedTuple):
    parts: list[Extent | Ids]  # a few ids are not worth a write of their own
    documents: int


class Piece(NamedTuple):
    """Text for a scanner. Unless it `begins`, it goes on from that scanner's last piece. It
    `flushes` if no token goes on past it, and `ends` if no line does. One that begins and flushes
    can go to any scanner; `after_token` then says that it begins in the middle of a line."""

    parts: Sequence[bytes | memoryview]
    tokenizer: str
    lines: Lines = Lines.NEVER
    after_token: bool = False
    begins: bool = True
    flushes: bool = True
    ends: bool = False

    def scan(self, scanner: Scanner, cache: TokenCache, between: Callable[[], None]) -> Scanned:
        if self.begins:
            scanner.begin(alphabet(self.tokenizer), self.lines, self.after_token)
        views = [
            memoryview(part)[at : at + 2 * BLOCK]
            for part in self.parts
            for at in range(0, len(part), 2 * BLOCK)
        ] or [memoryview(b"")]
        parts, before = list[Extent | Ids](), scanner.documents
        for number, view in enumerate(views, 1):
            last = number == len(views)
            if len(ids := scanner.scan(view, self.flushes and last, self.ends and last)):
                parts.append(cache.append(ids) if len(ids) > FEW_IDS else ids.copy())
            if not last and len(views) > 2:
                between()
        return Scanned(parts, scanner.documents - before)


class Helpers:
    """Its threads start when they are first needed. `check` may raise to end their work."""

    def __init__(
        self,
        threads: int,
        new_scanner: Callable[[], Scanner],
        cache: TokenCache,
        check: Callable[[], None],
    ) -> None:
        self._new_scanner, self._cache, self._check = new_scanner, cache, check
        self._pool = ThreadPoolExecutor(max(threads - 1, 1))
        self._own, self._lock = threading.local(), threading.Lock()
        self._spare, self._waiting = threads, 0

    @contextmanager
    def one_cpu_taken(self) -> Iterator[None]:
        with self._lock:
            self._spare -= 1
        try:
            yield
        finally:
            with self._lock:
                self._spare += 1

    def offer(self, piece: Piece) -> Future[Scanned] | None:
        """None if the caller had better scan it itself."""
        if not (piece.begins and piece.flushes) or sum(map(len, piece.parts)) < _LEAST_TO_HAND_ON:
            return None
        with self._lock:
            # A short queue for each spare CPU. Executors take no work once the main thread ends.
            if self._waiting >= 3 * self._spare or not threading.main_thread().is_alive():
                return None
            self._waiting += 1
        try:
            return self._pool.submit(self._scan, piece)
        except RuntimeError as error:
            self._check()  # the pool is closed because reading has been cancelled
            raise OutOfMemoryError("cannot start another thread; lower threads") from error

    def _scan(self, piece: Piece) -> Scanned:
        try:
            if not hasattr(self._own, "scanner"):
                self._own.scanner = self._new_scanner()
            return piece.scan(self._own.scanner, self._cache, self._check)
        finally:
            with self._lock:
                self._waiting -= 1

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
