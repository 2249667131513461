"""The threads that all of a run's passes share."""

from __future__ import annotations

import functools
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lbl._base.errors import OutOfMemoryError

Job = Callable[[], None]


@functools.lru_cache(1)
def _blas(n_modules: int) -> Any:
    """The libraries are looked for again after any import, which may have brought another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class Pool:
    """While any run lasts, a thread that has done its job waits for the next. Otherwise it ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[queue.SimpleQueue[Job | None]] = []  # each is one thread's inbox
        self._n_runs = 0
        self._limits = ExitStack()

    def start(self, job: Job) -> None:
        """Has some thread begin the job at once."""
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
                return
        try:
            threading.Thread(target=self._serve, args=(job,), daemon=True).start()
        except RuntimeError as error:
            raise OutOfMemoryError("cannot start another thread; lower threads") from error

    def _serve(self, job: Job | None) -> None:
        inbox: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        while job:
            job()
            del job
            with self._lock:
                if not self._n_runs:
                    return
                self._idle.append(inbox)
            job = inbox.get()

    @contextmanager
    def run(self) -> Iterator[None]:
        """Within this, threads are kept, and BLAS starts none of its own inside them. Its limit is
        the whole process's, and is put back when the last run ends."""
        with self._lock:
            if not self._n_runs:
                self._limits.enter_context(_blas(len(sys.modules)).limit(limits=1))
            self._n_runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_runs -= 1
                if not self._n_runs:
                    self._limits.close()
                    while self._idle:
                        self._idle.pop().put(None)

    def forget_threads(self) -> None:
        """A forked process has none of them."""
        self._lock = threading.Lock()
        self._idle = []


POOL = Pool()
os.register_at_fork(after_in_child=POOL.forget_threads)
