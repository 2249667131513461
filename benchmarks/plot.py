"""Accuracy against seconds."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

COLOURS = {"gensim": "#d1561f", "fastText": "#6a6a6a"}


def draw(points: dict[str, tuple[float, float]], file: Path) -> None:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, (seconds, accuracy) in points.items():
        colour = COLOURS.get(label.split()[0], "#0b6bb3")
        axes.plot(seconds, accuracy, "o", color=colour)
        # A label goes below its point if a higher point is close by, and to the right if both are.
        gaps = [y - accuracy for x, y in points.values() if 1 / 3 < x / seconds < 3]
        above, below = (any(0 < side * gap < 2.5 for gap in gaps) for side in (1, -1))
        offset = (20, -3) if above and below else (0, -14 if above else 6)
        place = {"xytext": offset, "textcoords": "offset points"}
        axes.annotate(label, (seconds, accuracy), ha="center", color=colour, **place)
    axes.set(xscale="log", xlabel="seconds for the whole command", ylabel="Google analogies, %")
    axes.set_title("lbl (blue) and its peers at dim 100; one epoch unless marked")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.2, 0.14)
    axes.grid(which="both", alpha=0.2)
    figure.savefig(file, dpi=110)
