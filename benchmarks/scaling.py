"""Training speed and accuracy against the number of threads, and of MPI ranks."""

from __future__ import annotations

import shutil
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from corpora import Corpora
from measure import THREADS, TRAIN, Table, accuracy, flags, means, run
from workbench import Epoch, Workbench

from lbl._base.system import usable_cpus
from lbl._engine.architectures import MODELS

TURNS, WORKERS, RANKS = 40, 64, 4


def threads(corpora: Corpora, seeds: range) -> Table:
    """Each count of threads trains its own model. They take turns, a fortieth of an epoch at a
    time, so that a slow spell of the machine falls on all."""
    cpus = usable_cpus()
    counts = sorted({1, cpus, *(4**power for power in range(1, 6) if 4**power < cpus)})
    bench = Workbench(corpora.wiki, cpus)
    epochs = [Epoch(bench, "cbow-lbl", count) for count in counts]
    turns = [[e.advance(-(-e.plan.n_chunks // TURNS)) for e in epochs] for _ in range(TURNS)]
    table: Table = [["threads", "million words a second", "times one thread"]]
    for i, count in enumerate(counts):
        gain = statistics.median(turn[0] / turn[i] for turn in turns)
        table.append([count, bench.tokens.n_words / sum(t[i] for t in turns) / 1e6, f"{gain:.2f}"])
    return table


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
