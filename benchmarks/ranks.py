"""Several MPI ranks beside one machine: accuracy, speed, bytes sent, and a projection from those.

Each run is a whole lbl-train command with the reference run's settings, and the runs take turns.
The ranks share this machine, so times compare only where all their threads fit its CPUs.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from measure import REFERENCE, SCORES, TRAIN, flags, print_header, print_row, scores, seconds

from lbl import Model
from lbl._engine.architectures import MODELS
from lbl._mpi import schedule
from lbl._mpi._changes import EXTRA_COLUMNS

WORDS = 100e9


class Run(NamedTuple):
    seconds: float
    training: float
    sent: float  # bytes, by all ranks for each trained word
    scores: list[float]
    speed: float  # words a second, in training
    trained_share: float  # of the words, after subsampling
    bytes_of_word: int  # in a merge


def train(args: argparse.Namespace, name: str, ranks: int, seed: int) -> Run:
    settings = REFERENCE | {"model": name, "epochs": args.epochs, "seed": seed}
    settings["threads"] = max(args.threads // ranks, 1)
    if args.optimizer:
        settings["optimizer"] = args.optimizer
    with tempfile.TemporaryDirectory() as folder:
        vectors, saved = Path(folder, "vectors.bin"), Path(folder, "model.lbl")
        command = [TRAIN[0], args.corpus, "-o", vectors, "--save-model", saved, *flags(settings)]
        if ranks > 1:
            command = [args.mpiexec, "-n", ranks, *command, "--mpi"]
        began = time.perf_counter()
        done = subprocess.run(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        took = time.perf_counter() - began
        if done.returncode:
            raise SystemExit(done.stderr)
        model, accuracy = Model.load(saved), scores(vectors, args.data)
    sent = re.search(r"sent ([\d,.]+) bytes", done.stderr)[1] if ranks > 1 else "0"
    words = sum(report.words for report in model.history)
    return Run(
        took,
        seconds(model),
        float(sent.replace(",", "")),
        accuracy,
        words / seconds(model),
        sum(report.trained_words for report in model.history) / words,
        4 * (model.settings.dim + EXTRA_COLUMNS) * (1 if MODELS[name].tied else 2),
    )


def summarise(results: dict[tuple[str, int], list[Run]]) -> None:
    print("\nMean scores. Speeds are the median share of one machine's in the same turn.")
    print_header(["model", "ranks", *SCORES, "bytes a word", "speed %", "training speed %"])
    for (name, ranks), runs in results.items():
        pairs = list(zip(results[name, 1], runs, strict=True))
        print_row(
            [
                *(name, ranks, *map(mean, zip(*(run.scores for run in runs), strict=True))),
                mean(run.sent for run in runs),
                100 * median(one.seconds / run.seconds for one, run in pairs),
                100 * median(one.training / run.training for one, run in pairs),
            ]
        )


def project(results: dict[tuple[str, int], list[Run]], args: argparse.Namespace) -> None:
    most = max(args.ranks)
    print(
        f"\nA PROJECTION of the minutes for one epoch of {WORDS:.0e} words, reading aside. A "
        f"machine has {args.cores} cores, each as fast as these, and its link runs at full speed. "
        f"'As measured' sends the bytes for each word that {most} ranks sent here. 'As scheduled' "
        f"merges {args.vocabulary:,} words as often as lbl would. Below 'break-even' words, one "
        "machine is done sooner with that vocabulary."
    )
    columns = ["one machine", "as measured", "as scheduled", "break-even, millions"]
    print_header(["model", "machines", "Gbit/s", *columns])
    for name in args.models:
        run = results[name, most][0]
        speed = median(one.speed for one in results[name, 1]) * args.cores / args.threads
        for machines, gigabits in [(8, 10), (8, 100), (32, 10), (32, 100)]:
            link, share = gigabits * 1e9 / 8, WORDS / machines
            row = schedule.bytes_sent(run.bytes_of_word, machines) / link
            measured = share * run.trained_share * run.sent / link
            scheduled, least = (row * rows_merged(int(n), args.vocabulary) for n in (share, 1))
            times = WORDS / speed, share / speed + measured, share / speed + scheduled
            even = least * speed / (1 - 1 / machines)
            print_row([name, machines, gigabits, *(t / 60 for t in times), round(even / 1e6)])


def rows_merged(words_of_rank: int, vocabulary: int) -> int:
    rounds = schedule.rounds_in_epoch(words_of_rank, epochs=1)
    return sum(schedule.words_merged(done + 1, vocabulary) for done in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="a folder with eval/")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["d-cbow", "ivlbl"])
    parser.add_argument("--ranks", nargs="+", type=int, default=[2, 4, 16], help="besides one")
    parser.add_argument("--optimizer")
    beside_python = shutil.which("mpiexec", path=Path(sys.executable).parent)
    parser.add_argument("--mpiexec", default=beside_python or "mpiexec")
    for name, default in {"epochs": 3, "rounds": 1, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--cores", type=int, default=32, help="of a machine in the projection")
    parser.add_argument("--vocabulary", type=int, default=3_000_000, help="in the projection")
    args = parser.parse_args()

    results = defaultdict(list)
    print_header(["seed", "model", "ranks", "seconds", "training", "bytes a word", *SCORES])
    for seed in range(1, args.rounds + 1):
        for name in args.models:
            for ranks in sorted({1, *args.ranks}):
                results[name, ranks].append(run := train(args, name, ranks, seed))
                print_row([seed, name, ranks, run.seconds, run.training, run.sent, *run.scores])
    summarise(results)
    project(results, args)


if __name__ == "__main__":
    main()
