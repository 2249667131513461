"""--plot: the loss, and what the position weights have learned."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np

from lbl._base.errors import UsageError, import_extra
from lbl._io.locations import shown
from lbl._io.output import write
from lbl._model.model import Model

_FORMATS = ("png", "svg", "pdf")


class Plot:
    """Making one checks that it can be drawn."""

    def __init__(self, name: str) -> None:
        self._name, self._format = name, os.path.splitext(shown(name))[1][1:].lower()
        if self._format not in _FORMATS:
            raise UsageError(f"the name after --plot must end in .{', .'.join(_FORMATS)}")
        self._figure = import_extra("matplotlib.figure", "plot").Figure

    def write(self, model: Model) -> None:
        learned = bool(model.settings.position_weights)
        figure = self._figure(figsize=(13 if learned else 5, 4), layout="constrained")
        figure.suptitle(f"{model.settings.model}, dim {model.settings.dim}")
        panels = figure.subplots(1, 3 if learned else 1, squeeze=False)[0]
        _draw_loss(panels[0], model)
        if learned:
            _draw_weights(panels[1], panels[2], model)
        figure.savefig(picture := io.BytesIO(), format=self._format, dpi=110)
        with write(self._name) as file:
            file.write(picture.getvalue())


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
