"""Threads whose errors reach the caller, who stays free to take Ctrl-C."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from lbl._errors import OutOfMemoryError

T = TypeVar("T")
U = TypeVar("U")


def run_threads(
    work: Callable[[int], object],
    count: int,
    *,
    cancel: Callable[[], object],
    meanwhile: Callable[[], object] = lambda: None,
    tick: Callable[[], object] = lambda: None,
    patience: float | None = None,
) -> None:
    """Run `work(0)` to `work(count - 1)` at once. This thread calls `meanwhile`, then `tick` ten
    times a second. Any error calls `cancel`, and is raised once the threads have ended, or after
    `patience` seconds for work that can block for ever."""
    errors: list[BaseException] = []

    def guarded(number: int, done: threading.Event) -> None:
        try:
            work(number)
        except BaseException as error:
            errors.append(error)
            cancel()
        finally:
            done.set()

    # Events stand in for Thread.join, which can lose track of a thread when it is interrupted.
    running: list[threading.Event] = []
    try:
        for number in range(count):
            done = threading.Event()
            try:
                threading.Thread(target=guarded, args=(number, done), daemon=True).start()
            except RuntimeError as error:
                raise OutOfMemoryError(
                    f"cannot start thread {number + 1} of {count}; lower threads"
                ) from error
            running.append(done)
        meanwhile()
        for done in running:
            while not errors and not done.wait(0.1):
                tick()
        if errors:
            raise errors[0]
    except BaseException:
        cancel()
        deadline = None if patience is None else time.monotonic() + patience
        for done in running:
            done.wait(None if deadline is None else max(deadline - time.monotonic(), 0))
        raise


def parallel_map(function: Callable[[T], U], items: Iterable[T], threads: int) -> list[U]:
    """`map` over short tasks that release the GIL."""
    waiting = list(enumerate(items))[::-1]
    if threads == 1 or len(waiting) <= 1:
        return [function(item) for _, item in reversed(waiting)]
    results: dict[int, U] = {}

    def work(_: int) -> None:
        while True:
            try:
                number, item = waiting.pop()
            except IndexError:
                return
            results[number] = function(item)

    run_threads(work, min(threads, len(waiting)), cancel=waiting.clear)
    return [results[number] for number in range(len(results))]
