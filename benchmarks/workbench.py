"""A corpus that is read once, for benchmarks that drive the training threads themselves."""

from __future__ import annotations

import dataclasses
import threading
import time
from pathlib import Path

import numpy as np

from lbl import Model, Trainer
from lbl._corpus.corpus import text_of
from lbl._engine._worker import Total, Worker
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._engine.recipes import tune
from lbl._fit.beginning import begin
from lbl._fit.refine import refine
from lbl._fit.request import Request
from lbl._fit.team import Team
from lbl._fit.text_shard import TextShard


class Workbench:
    def __init__(self, corpus: str | Path, threads: int) -> None:
        settings = Trainer(dim=1, threads=threads).settings
        self.run, self.tokens, _ = begin(Request(settings=settings, text=text_of(corpus)), Team())
        self.counts = self.run.corpus.vocabulary.counts


class Epoch:
    """One epoch of an untrained model."""

    def __init__(self, bench: Workbench, model: str, workers: int, **settings: object) -> None:
        asked = Trainer(model, epochs=1, threads=workers, **settings).settings
        self.settings, recipe = tune(asked, bench.counts, workers)
        self.parameters = Parameters.untrained(
            self.settings, recipe, bench.counts, bench.tokens.n_documents
        )
        self.plan = Plan(self.settings, recipe, bench.counts, len(bench.tokens))
        self._totals = np.zeros((workers, 16))
        self.workers = [Worker(self.plan, self.parameters, bench.tokens, t) for t in self._totals]
        changed = {"settings": self.settings, "recipe": recipe, "parameters": self.parameters}
        self._run, self._tokens = dataclasses.replace(bench.run, **changed), bench.tokens
        self.next_chunk = 0

    @property
    def trained_words(self) -> float:
        return float(self._totals[:, Total.TRAINED].sum())

    def refined(self) -> Model:
        refine(self._run, TextShard(self._tokens, self.parameters.documents, Team(), False))
        return Model(self._run.to_model())

    def advance(self, chunks: int) -> float:
        """Train on so many more chunks with a thread for each worker, and return the seconds."""
        queue = np.array([self.next_chunk, 0])
        self.next_chunk = min(self.next_chunk + chunks, self.plan.n_chunks)
        return on_threads([(worker.run, queue, 0, self.next_chunk) for worker in self.workers])

    def interleave(self) -> None:
        """Train on this thread alone, with the workers taking turns block by block. Each sees the
        others' work as late as it would on a machine with a core for each."""
        chunks = iter(range(self.plan.n_chunks))
        busy = [worker for worker, _ in zip(self.workers, range(self.plan.n_chunks), strict=False)]
        for worker in busy:
            worker.open(0, next(chunks))
        while busy:
            for worker in [worker for worker in busy if not worker.step()]:
                worker.close()
                if (chunk := next(chunks, None)) is None:
                    busy.remove(worker)
                else:
                    worker.open(0, chunk)


def on_threads(calls: list[tuple]) -> float:
    """The seconds that (function, *arguments) calls take, each on its own thread."""
    threads = [threading.Thread(target=call[0], args=call[1:]) for call in calls]
    began = time.perf_counter()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return time.perf_counter() - began
