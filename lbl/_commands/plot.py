"""--plot, for lbl-train and lbl-query."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, import_extra, printable, warn
from lbl._io.locations import shown
from lbl._io.output import write
from lbl._model.model import Model
from lbl._model.neighbours import normalized

_FORMATS = ("png", "svg", "pdf")


_MOST_WORDS = 500  # on one plane


class Picture:
    """A file to draw in. Making one checks that it can be drawn."""

    def __init__(self, name: str) -> None:
        self._name, self._format = name, os.path.splitext(shown(name))[1][1:].lower()
        if self._format not in _FORMATS:
            raise UsageError(f"the name after --plot must end in .{', .'.join(_FORMATS)}")
        self._figure = import_extra("matplotlib.figure", "plot").Figure

    @contextmanager
    def drawing(self, width: float, height: float) -> Iterator[Any]:
        yield (figure := self._figure(figsize=(width, height), layout="constrained"))
        figure.savefig(picture := io.BytesIO(), format=self._format, dpi=110)
        with write(self._name) as file:
            file.write(picture.getvalue())


def draw_training(picture: Picture, model: Model) -> None:
    """The loss, and what the position weights have learned."""
    learned = bool(model.settings.position_weights)
    with picture.drawing(13 if learned else 5, 4) as figure:
        figure.suptitle(f"{model.settings.model}, dim {model.settings.dim}")
        panels = figure.subplots(1, 3 if learned else 1, squeeze=False)[0]
        _draw_loss(panels[0], model)
        if learned:
            _draw_weights(panels[1], panels[2], model)


def draw_words(
    picture: Picture, groups: Sequence[tuple[list[str], list[str]]], vector: Callable[[str], Floats]
) -> None:
    """Each query's words and its answers in a colour, on their two principal components."""
    colours = {word: n for n, (_, answers) in enumerate(groups) for word in answers}
    colours = (
        (asked := {word: n for n, (own, _) in enumerate(groups) for word in own}) | colours | asked
    )
    if len(colours) > _MOST_WORDS:
        warn(f"the plot has the first {_MOST_WORDS} of the {len(colours):,} words")
    words = list(colours)[:_MOST_WORDS]
    units = normalized(np.array(list(map(vector, words))))
    left, sizes, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2]
    with picture.drawing(9, 7) as figure:
        axes = figure.subplots()
        axes.scatter(*points.T, s=14, c=[f"C{colours[word] % 10}" for word in words])
        for word, point in zip(words, points, strict=True):
            style = {
                "weight": "bold" if word in asked else "normal",
                "color": f"C{colours[word] % 10}",
            }
            place = {"xytext": (4, 3), "textcoords": "offset points"}
            axes.annotate(printable(word[:40]), point, parse_math=False, **style, **place)
        axes.margins(0.1)
        axes.set(xticks=[], yticks=[])


def _draw_loss(axes: Any, model: Model) -> None:
    curves = {"loss": "training, mean over the epoch", "validation_loss": "validation, at its end"}
    for field, label in curves.items():
        if reports := [report for report in model.history if report[field] is not None]:
            epochs, losses = [r.epoch for r in reports], [r[field] for r in reports]
            axes.plot(epochs, losses, marker="o" if len(reports) < 40 else "", label=label)
    axes.set(title="NCE loss", xlabel="epoch")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend()


def _draw_weights(sizes: Any, components: Any, model: Model) -> None:
    left, right = model.settings.sides
    weights = np.delete(model.position_weights, left, axis=0)
    names = [f"{place:+}" for place in range(-left, right + 1) if place]
    names += ["doc"] * model.settings.kind.has_documents
    ticks = list(range(len(names) - 1, -1, -max(1, len(names) // 11)))
    sizes.bar(range(len(names)), np.sqrt((weights**2).mean(axis=1)))
    sizes.set(title="Position weights: root mean square", xlabel="place in the window")
    # Components that lean to the left of the window come first, so that a pattern can show.
    words = weights[: left + right]
    lean = np.arange(len(words)) @ words**2 / ((words**2).sum(axis=0) + 1e-30)
    low, high = np.quantile(weights, [0.01, 0.99])
    most = max(-low, high)
    colours = (
        {"cmap": "RdBu_r", "vmin": -most, "vmax": most} if low < 0 else {"vmin": low, "vmax": high}
    )
    columns = weights.T[np.argsort(lean)]
    image = components.imshow(columns, aspect="auto", interpolation="nearest", **colours)
    components.set(title="Each component", xlabel="place in the window", yticks=[])
    components.set_ylabel("components, left-leaning ones on top")
    components.figure.colorbar(image, label="weight")
    for axes in (sizes, components):
        axes.set_xticks(ticks, [names[tick] for tick in ticks])
