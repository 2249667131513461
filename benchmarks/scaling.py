"""Accuracy with many threads, and with MPI ranks."""

from __future__ import annotations

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from corpora import Corpora
from measure import THREADS, TRAIN, Table, accuracy, flags, means, run
from workbench import Epoch, Workbench

from lbl._engine.architectures import MODELS

WORKERS = 64
RANKS = 4


def _interleaved(corpora: Corpora, model: str, seed: int) -> float:
    epoch = Epoch(Workbench(corpora.wiki, 1), model, WORKERS, seed=seed)
    epoch.interleave()
    return accuracy(epoch.refined(), corpora.data)


def workers(corpora: Corpora, seeds: range) -> Table:
    """The accuracy that 64 cores would reach, on a machine that has fewer."""
    with ProcessPoolExecutor(THREADS) as pool:
        runs = [[pool.submit(_interleaved, corpora, m, seed) for m in MODELS] for seed in seeds]
        found = means([run.result() for run in row] for row in runs)
    return [["", *(f"`{model}`" for model in MODELS)], [f"{WORKERS} workers", *found]]


def ranks(corpora: Corpora, seeds: range) -> Table:
    """Whole commands of one epoch. The ranks share this machine, with one thread each."""
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"

    def measure(model: str, seed: int) -> float:
        settings = flags({"model": model, "seed": seed, "epochs": 1, "threads": 1, "mpi": True})
        run([mpiexec, "-n", RANKS, *TRAIN, corpora.wiki, "-o", corpora.output, *settings])
        return accuracy(corpora.output, corpora.data)

    found = means([measure(model, seed) for model in MODELS] for seed in seeds)
    return [["", *(f"`{model}`" for model in MODELS)], [f"{RANKS} ranks", *found]]
