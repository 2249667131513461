"""The one way to run work on threads. Errors reach the caller, who stays free to take Ctrl-C."""

from __future__ import annotations

import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from lbl._base.pool import POOL, Job

T = TypeVar("T")
U = TypeVar("U")

_TICK = 0.1  # seconds
_ENOUGH_TASKS = 256
_MOST_GROWTH = 4  # of a task, whose arrays should stay in the cache
_TASKS_AHEAD = 2  # for each thread


class Task(Generic[T]):
    """A call that some thread of a `Crew` makes."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._call = call
        self._result: T
        self.error: BaseException | None = None
        self._running = threading.Lock()  # held until the call has ended
        self._running.acquire()
        self.is_done = False

    def run(self) -> None:
        """Makes the call, and keeps its result or its error."""
        try:
            self._result = self._call()
        except BaseException as error:
            self.error = error
        del self._call
        self.is_done = True
        self._running.release()

    def wait(self, seconds: float | None = None) -> bool:
        """Waits for the call to end, for `seconds` at most, and returns whether it has ended. Only
        one thread may wait."""
        if self.is_done:
            return True
        if seconds is None:
            return self._running.acquire()
        return self._running.acquire(timeout=seconds)

    def result(self) -> T:
        """Waits for the call to end, and returns its result or raises its error."""
        self.wait()
        if self.error:
            raise self.error
        return self._result


class Crew:
    """Runs tasks in their order, on up to `size` of the pool's threads."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: deque[Job] = deque()
        self._shifts: list[Task[None]] = []  # each works until no task waits
        self._n_working = 0
        self._lock = threading.Lock()

    @property
    def n_waiting(self) -> int:
        """The number of tasks that no thread has begun."""
        return len(self._waiting)

    def submit(self, call: Callable[[], T]) -> Task[T]:
        """Queues a call, and returns the task that will have its result."""
        task = Task(call)
        with self._lock:
            self._waiting.append(task.run)
            if self._n_working < self._size:
                shift = Task(self._work)
                POOL.start(shift.run)
                self._n_working += 1
                self._shifts = [other for other in self._shifts if not other.is_done]
                self._shifts.append(shift)
        return task

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._n_working -= 1
                    return
                job = self._waiting.popleft()
            job()

    def close(self, patience: float | None = None) -> None:
        """Drops the tasks that have not begun, and waits for the others: for `patience` seconds at
        most, if they can block for ever."""
        with self._lock:
            self._waiting.clear()
            shifts = list(self._shifts)
        if patience is None:
            for shift in shifts:
                shift.wait()
        else:
            deadline = time.monotonic() + patience
            for shift in shifts:
                shift.wait(max(deadline - time.monotonic(), 0))


def run_threads(
    work: Callable[[int], object],
    count: int,
    *,
    cancel: Callable[[], object],
    meanwhile: Callable[[], object] = lambda: None,
    tick: Callable[[], object] = lambda: None,
    patience: float | None = None,
) -> None:
    """Runs `work(0)` to `work(count - 1)` at once. This thread calls `meanwhile`, then `tick` ten
    times a second. Any error calls `cancel`, and is raised once the threads have ended, or after
    `patience` seconds."""
    errors: list[BaseException] = []

    def guarded(number: int) -> None:
        try:
            work(number)
        except BaseException as error:
            errors.append(error)
            cancel()

    crew = Crew(count)
    try:
        tasks = [crew.submit(functools.partial(guarded, number)) for number in range(count)]
        meanwhile()
        for task in tasks:
            while not errors and not task.wait(_TICK):
                tick()
        if errors:
            raise errors[0]
    except BaseException:
        cancel()
        crew.close(patience)
        raise


def each_on_threads(function: Callable[[T], U], items: Sequence[T], threads: int) -> Iterator[U]:
    """Yields `function(item)` for each item in order, computed on threads. The calls should be
    short and release the GIL. Only a few wait at a time, so that results do not pile up, and an
    error or Ctrl-C ends the work soon."""
    if threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    crew = Crew(threads)
    tasks: deque[Task[U]] = deque()
    try:
        for item in items:
            tasks.append(crew.submit(functools.partial(function, item)))
            if len(tasks) > _TASKS_AHEAD * threads:
                yield tasks.popleft().result()
        while tasks:
            yield tasks.popleft().result()
    finally:
        crew.close()


def map_on_threads(function: Callable[[T], U], items: Sequence[T], threads: int) -> list[U]:
    """Returns the results of `each_on_threads` as a list."""
    return list(each_on_threads(function, items, threads))


def task_size(total: int, least: int) -> int:
    """Returns how much of some work goes in a task: more than `least` if that makes over 256 tasks,
    since each takes the GIL a few times."""
    return min(max(total // _ENOUGH_TASKS, least), _MOST_GROWTH * least)


def slices(stop: int, step: int, start: int = 0) -> list[slice]:
    """Returns the range from `start` to `stop` as slices of `step`. The last may be shorter."""
    return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]
