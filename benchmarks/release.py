"""This build beside an earlier one: the reference run as a whole command, taken in turn.

Ratios against gensim differ twofold between processors, so an earlier release is the yardstick.
Install it in a virtual environment of its own, and name its `lbl-train`.
"""

from __future__ import annotations

import argparse
import statistics

from corpora import parse_with_corpora
from measure import REFERENCE, SCORES, TRAIN, flags, print_header, print_row, run, scores

from lbl._engine.architectures import MODELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", required=True, help="the earlier build's lbl-train")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--flags", default="", help="more flags, for this build alone")
    for name, default in {"dim": 100, "epochs": 1, "rounds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args, corpora = parse_with_corpora(parser)
    output = corpora.work / "release.bin"
    settings = flags(REFERENCE | {"dim": args.dim, "epochs": args.epochs, "threads": 2})
    builds = {"other": ([args.other, "--quiet"], []), "this": (TRAIN, args.flags.split())}

    print_header(["model", "build", "seconds", "times as fast", "anonymous MB", *SCORES])
    for model in args.models:
        rows: dict[str, list[list[float]]] = {name: [] for name in builds}
        for seed in range(1, args.rounds + 1):
            for name, (command, more) in builds.items():
                line = [corpora.wiki, "-o", output, "--model", model, "--seed", seed, *settings]
                rows[name].append([*run([*command, *line, *more]), *scores(output, corpora.data)])
        ratios = [a[0] / b[0] for a, b in zip(rows["other"], rows["this"], strict=True)]
        for name, results in rows.items():
            seconds, memory, *accuracies = zip(*results, strict=True)
            ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            costs = statistics.median(seconds), ratio * (name == "this"), statistics.median(memory)
            print_row([model, name, *costs, *map(statistics.mean, accuracies)])


if __name__ == "__main__":
    main()
