"""Holds back Ctrl-C and SIGTERM until a checkpoint can be written."""

from __future__ import annotations

import signal
import threading
import time
from typing import Any


class HeldSignals:
    """Inside `with`, a signal only becomes `pending`. `release` hands it to the handler that was
    there before. Only the main thread gets signals, so on any other this does nothing."""

    def __init__(self, active: bool) -> None:
        self._active = active and threading.current_thread() is threading.main_thread()
        self._handlers: dict[int, Any] = {}
        self.pending: int | None = None
        self._since = 0.0

    def __enter__(self) -> HeldSignals:
        for number in (signal.SIGINT, signal.SIGTERM) if self._active else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, *_: object) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        number, self.pending = self.pending, None
        if number is not None:
            signal.raise_signal(number)

    def _hold(self, number: int, _: object) -> None:
        if self.pending is None:
            self.pending, self._since = number, time.monotonic()
        # Launchers often send a signal twice. Only a person who presses Ctrl-C again means "now".
        elif number == signal.SIGINT and time.monotonic() - self._since > 0.5:
            self.release()

    def is_overdue(self, seconds: float) -> bool:
        """Whether a signal has waited so long, and is not one that is held for a checkpoint."""
        if self.pending is None or time.monotonic() - self._since <= seconds:
            return False
        return not isinstance(getattr(self._handlers[self.pending], "__self__", None), HeldSignals)

    def adopt(self, number: int) -> None:
        """Take on a signal that another process of the run has got; 0 is none."""
        if number in self._handlers and self.pending is None:
            self._hold(number, None)

    def release(self) -> None:
        """Returns only if that handler lets the program go on."""
        if self.pending is not None:
            self.__exit__()
            self.__enter__()
