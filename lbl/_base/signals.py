"""Holds back Ctrl-C and SIGTERM until a checkpoint can be written."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

Handler = Callable[[int, FrameType | None], object] | int | None

# Launchers often send a signal twice. Only a person who presses Ctrl-C again means "now".
_LONGEST_ECHO = 0.5  # seconds


class HeldSignals:
    """Inside `with`, a signal only becomes `pending`. `release` hands it to the handler that was
    there before. Only the main thread gets signals, so on any other this does nothing."""

    def __init__(self, active: bool) -> None:
        self._active = active and threading.current_thread() is threading.main_thread()
        self._handlers: dict[int, Handler] = {}  # from before, by the signal's number
        self.pending: int | None = None
        self._since = 0.0

    def __enter__(self) -> HeldSignals:
        if not self._active:
            return self
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, *_: object) -> None:
        while self._handlers:
            number, handler = self._handlers.popitem()
            signal.signal(number, handler)
        pending = self.pending
        self.pending = None
        if pending is not None:
            signal.raise_signal(pending)

    def _hold(self, number: int, _: object) -> None:
        if self.pending is None:
            self._since = time.monotonic()
            self.pending = number
        elif number == signal.SIGINT and time.monotonic() - self._since > _LONGEST_ECHO:
            self.release()

    def is_overdue(self, seconds: float) -> bool:
        """Returns whether a signal has waited for more than `seconds`. A signal that an outer
        `HeldSignals` would hold for a checkpoint is never overdue."""
        if self.pending is None or time.monotonic() - self._since <= seconds:
            return False
        owner_of_handler = getattr(self._handlers[self.pending], "__self__", None)
        return not isinstance(owner_of_handler, HeldSignals)

    def adopt(self, number: int) -> None:
        """Holds a signal that another process of the run has got. The number 0 stands for none."""
        if number in self._handlers and self.pending is None:
            self._hold(number, None)

    def release(self) -> None:
        """Hands any pending signal to the handler from before. If that handler lets the program go
        on, signals are held again."""
        if self.pending is not None:
            self.__exit__()
            self.__enter__()
