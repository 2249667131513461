"""Threads whose errors reach the caller, who stays free to take Ctrl-C."""

from __future__ import annotations

import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lbl._base.errors import OutOfMemoryError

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


def each_on_threads(function: Callable[[T], U], items: Sequence[T], threads: int) -> Iterator[U]:
    """`map` on an executor, for short tasks that release the GIL. Only a few tasks wait at a time,
    so that results do not pile up, and an error or Ctrl-C ends it soon."""
    if threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return

    def submit(item: T) -> Callable[[], U]:
        try:
            return pool.submit(function, item).result
        except RuntimeError as error:
            if "shutdown" in str(error):  # this thread has outlived the main one
                return functools.partial(function, item)
            raise OutOfMemoryError(f"cannot start {threads} threads; lower threads") from error

    with ThreadPoolExecutor(threads) as pool:
        waiting = deque(map(submit, items[: 2 * threads]))
        for item in items[2 * threads :]:
            result = waiting.popleft()()
            waiting.append(submit(item))
            yield result
        while waiting:
            yield waiting.popleft()()


def map_on_threads(function: Callable[[T], U], items: Sequence[T], threads: int) -> list[U]:
    return list(each_on_threads(function, items, threads))


def slices(stop: int, step: int, start: int = 0) -> list[slice]:
    """Cuts the range from `start` to `stop` into stretches of `step`."""
    return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]
