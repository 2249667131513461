"""Accuracy against seconds, from the runs that compare.py recorded."""

from __future__ import annotations

import argparse
import json
import statistics
from collections import defaultdict

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

COLOURS = {"lbl": "#0b6bb3", "gensim": "#d1561f", "fasttext": "#6a6a6a"}
NAMES = {"gensim-cbow": "gensim CBOW", "gensim-skipgram": "gensim skip-gram"}
NAMES |= {"fasttext-cbow": "fastText CBOW", "fasttext-skipgram": "fastText skip-gram"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--dim", type=int, default=100)
    args = parser.parse_args()

    points = defaultdict(list)
    with open(args.record) as file:
        for run in map(json.loads, file):
            if run["dim"] == args.dim:
                points[run["trainer"], run["epochs"]].append(run)
    shared = ("corpus", "threads", "min_count")
    kinds = {tuple(run[name] for name in shared) for runs in points.values() for run in runs}
    if len(kinds) != 1:
        parser.error(f"need runs at dim {args.dim} that agree in {shared}, but found {list(kinds)}")
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, epochs), runs in points.items():
        seconds = statistics.median(run["seconds"] for run in runs)
        accuracy = statistics.mean(run["Google"] for run in runs)
        colour = COLOURS.get(name.partition("-")[0], COLOURS["lbl"])
        label = NAMES.get(name, name) + (f", {epochs} epochs" if epochs > 1 else "")
        axes.plot(seconds, accuracy, "o", color=colour)
        # A label goes below its point if a higher point is close by.
        crowded = any(
            0 < statistics.mean(run["Google"] for run in other) - accuracy < 2.5
            and 1 / 3 < statistics.median(run["seconds"] for run in other) / seconds < 3
            for other in points.values()
        )
        place = {"xytext": (0, -14 if crowded else 6), "textcoords": "offset points"}
        axes.annotate(label, (seconds, accuracy), ha="center", color=colour, **place)
    axes.set(xscale="log", xlabel="seconds for the whole command", ylabel="Google analogies, %")
    axes.set_title(f"lbl (blue) and its peers at dim {args.dim}; one epoch unless marked")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.14)
    axes.grid(which="both", alpha=0.2)
    figure.savefig(args.output, dpi=110)


if __name__ == "__main__":
    main()
