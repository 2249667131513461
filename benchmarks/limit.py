"""Training's time as a multiple of what this machine needs for its rows, or for its arithmetic.

The first limit is a loop that reads and writes, once, the row of each trained word and each noise
word, in the model's own matrices but for the rows that training keeps private. The second is the
multiply-adds for the words that are scored, shared noise words included, without padding, at the
rate of a loop that does nothing else. All three run in turn on the same threads.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measure import print_header, print_row
from workbench import Epoch, Workbench, timed

from lbl._engine import noise
from lbl._engine.architectures import MODELS
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan

WORDS = 500_000  # for each thread in each turn


def compiled() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), Path(folder, "limit.so")
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        loops = ctypes.CDLL(str(library))
    loops.touch.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_float]
    loops.multiply.argtypes = [ctypes.c_int64, ctypes.c_float]
    return loops


def predictions(plan: Plan) -> float:
    """For each trained word."""
    return float(plan.window_weights.sum()) if plan.predicts_positions else 1


def multiply_adds(plan: Plan, dim: int) -> int:
    """For each trained word. Each product has one pass forward and one back to either factor."""
    taps = plan.left + plan.right
    if plan.model.predicts_word:
        products = 3 * (1 + plan.group_noise) + 2 * (taps + plan.model.has_documents)
    elif plan.predicts_positions:
        products = predictions(plan) * (3 * (1 + plan.group_noise) + 2)
    else:
        products = 3 * (taps + plan.group_noise)
    return round(products * dim)


def touched_rows(epoch: Epoch, counts: np.ndarray, private: np.ndarray, seed: int) -> np.ndarray:
    """The addresses for WORDS trained words, drawn by their frequencies, and for their noise."""
    plan, parameters, rng = epoch.plan, epoch.parameters, np.random.default_rng(seed)
    words = rng.choice(
        len(counts), WORDS, p=noise.observed_distribution(counts, epoch.settings.sample)
    )
    n_noise = round(WORDS * predictions(plan) * plan.group_noise / plan.group)
    drawn = rng.choice(
        len(counts), n_noise, p=noise.noise_distribution(counts, epoch.settings.noise_power)
    )
    uses = [(parameters.context, words), (parameters.target, drawn)]
    uses += [] if plan.model.tied else [(parameters.target, words)]
    rows = [
        np.where(ids < plan.private_rows, private.ctypes.data, matrix.ctypes.data)
        + matrix.strides[0] * ids
        for matrix, ids in uses
    ]
    return rng.permutation(np.concatenate(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--dims", type=int, nargs="+", default=[100, 300])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    loops, bench = compiled(), Workbench(args.corpus, args.threads)
    print("Nanoseconds of a thread for each trained word")
    print_header(["model", "dim", "rows", "arithmetic", "training", "times the larger limit"])
    for dim in args.dims:
        for model in MODELS:
            epoch, turns = Epoch(bench, model, args.threads, dim=dim), []
            size = epoch.plan.private_rows
            copies = [
                Parameters.zeros(epoch.settings, size, 0).context for _ in range(args.threads)
            ]
            rows = [touched_rows(epoch, bench.counts, own, n) for n, own in enumerate(copies)]
            stride, work = epoch.parameters.stride, WORDS * multiply_adds(epoch.plan, dim)
            for _ in range(args.rounds):
                moving = timed([(loops.touch, r.ctypes.data, len(r), stride, 0) for r in rows])
                multiplying = timed([(loops.multiply, work, 1e-3)] * args.threads)
                before = epoch.trained_words
                seconds = epoch.advance(min(32 * args.threads, epoch.plan.n_chunks // args.rounds))
                training = seconds * args.threads / (epoch.trained_words - before) * WORDS
                turns.append([moving, multiplying, training])
            medians = (round(statistics.median(t) / WORDS * 1e9) for t in zip(*turns, strict=True))
            print_row([model, dim, *medians, statistics.median(t[2] / max(t[:2]) for t in turns)])


if __name__ == "__main__":
    main()
