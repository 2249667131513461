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
BlasController = Any  # threadpoolctl has no types


@functools.lru_cache(1)
def _blas(n_modules: int) -> BlasController:
    """Returns the controller of the BLAS libraries that are loaded. `n_modules` is only the cache's
    key: any import may have brought another library."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class Pool:
    """Lends threads. While any run lasts, a thread that has done its job waits for the next job.
    Outside a run, the thread ends."""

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
            del job  # an idle thread must not keep the job's data alive
            with self._lock:
                if not self._n_runs:
                    return
                self._idle.append(inbox)
            job = inbox.get()

    @contextmanager
    def run(self) -> Iterator[None]:
        """Marks a run. Within the block, threads are kept, and BLAS starts none of its own inside
        them. The limit on BLAS is the whole process's, and is put back when the last run ends."""
        with self._lock:
            if not self._n_runs:
                blas = _blas(len(sys.modules))
                self._limits.enter_context(blas.limit(limits=1))
            self._n_runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_runs -= 1
                if not self._n_runs:
                    self._limits.close()
                    while self._idle:
                        self._idle.pop().put(None)  # which ends the thread

    def forget_threads(self) -> None:
        """Empties the pool in a forked process, which has none of its parent's threads."""
        self._lock = threading.Lock()
        self._idle = []


POOL = Pool()
os.register_at_fork(after_in_child=POOL.forget_threads)
