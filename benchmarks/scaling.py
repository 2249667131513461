"""Training speed and accuracy against the number of threads. Run it on the server that you have.

Each thread count trains its own model for one epoch. They take turns, a fortieth of the epoch at
a time, so that a slow spell of the machine falls on all. `--apart N` adds N one-thread models at
once, which share nothing and so show what the machine allows. `--interleave N` adds the accuracy
that N real cores would reach, on a machine that has fewer.
"""

from __future__ import annotations

import argparse
import math
import statistics
import time

from gensim.test.utils import datapath
from measure import print_header, print_row
from workbench import Epoch, Workbench, timed

from lbl import evaluate
from lbl._base.system import usable_cpus
from lbl._engine.architectures import MODELS
from lbl._engine.epochs import usable_threads

TURNS = 40


def take_turn(epochs: list[Epoch], apart: list[Epoch]) -> list[float]:
    """The seconds for one turn's words: of each of `epochs`, and then of all `apart` together."""
    seconds = [epoch.advance(-(-epoch.plan.n_chunks // TURNS)) for epoch in epochs]
    if apart:
        chunks = apart[0].plan.n_chunks / TURNS
        share = math.ceil(chunks / len(apart))
        took = timed([(epoch.advance, share) for epoch in apart])
        seconds.append(took * chunks / (share * len(apart)))
    return seconds


def main() -> None:
    cpus = usable_cpus()
    counts = sorted({1, cpus, *(4**power for power in range(1, 6) if 4**power < cpus)})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["cbow-lbl"])
    parser.add_argument("--threads", type=int, nargs="*", default=counts)
    parser.add_argument("--apart", type=int, default=0, metavar="N")
    parser.add_argument("--interleave", type=int, nargs="*", default=[], metavar="N")
    parser.add_argument("--analogies", default=datapath("questions-words.txt"))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    def accuracy(epoch: Epoch) -> float:
        return evaluate.analogies(epoch.model, args.analogies)["overall"]["accuracy"] or 0.0

    began = time.perf_counter()
    bench = Workbench(args.corpus, cpus)
    print(f"reading took {time.perf_counter() - began:.1f} seconds on {cpus} threads")
    print_header(["model", "threads", "million words a second", "times the first", "accuracy"])
    for model in args.models:
        epochs = [Epoch(bench, model, threads, seed=args.seed) for threads in args.threads]
        if any(
            usable_threads(epoch.plan, len(epoch.workers)) < len(epoch.workers) for epoch in epochs
        ):
            parser.error("lbl-train would use fewer threads on so small a corpus")
        apart = [Epoch(bench, model, 1, seed=args.seed) for _ in range(args.apart)]
        turns = [take_turn(epochs, apart) for _ in range(TURNS)]
        rows = [(len(epoch.workers), accuracy(epoch)) for epoch in epochs]
        for i, (threads, score) in enumerate(rows + [(f"{args.apart}, apart", "")] * bool(apart)):
            speed = bench.tokens.n_words / sum(turn[i] for turn in turns) / 1e6
            gain = statistics.median(turn[0] / turn[i] for turn in turns)
            print_row([model, threads, speed, f"{gain:.2f}", score])
        for workers in args.interleave:
            epoch = Epoch(bench, model, workers, seed=args.seed)
            epoch.interleave()
            print_row([model, f"{workers}, interleaved", "", "", accuracy(epoch)])


if __name__ == "__main__":
    main()
