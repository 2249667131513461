"""lbl-train's picture: the loss of each epoch, and what the position weights have learned."""

from __future__ import annotations

import numpy as np

from lbl._base.arrays import Floats
from lbl._commands.plot import Axes, Picture
from lbl._model.model import Model

_CURVES = {"loss": "training, mean over the epoch", "validation_loss": "validation, at its end"}
_TOO_MANY_MARKERS = 40  # on one curve
_USUAL_TICKS = 11
_COLOURED_QUANTILES = (0.01, 0.99)  # so that a few outliers do not use up the colours
_TINY = 1e-30  # keeps a divisor from being zero


def draw_training(picture: Picture, model: Model) -> None:
    """Draws the loss, and two panels on the position weights if the model has any."""
    has_weights = bool(model.settings.position_weights)
    n_panels = 3 if has_weights else 1
    with picture.drawing(width=13 if has_weights else 5, height=4) as figure:
        figure.suptitle(f"{model.settings.model}, dim {model.settings.dim}")
        panels = figure.subplots(1, n_panels, squeeze=False)[0]
        _draw_loss(panels[0], model)
        if has_weights:
            _draw_weights(panels[1], panels[2], model)


def _draw_loss(axes: Axes, model: Model) -> None:
    for field, label in _CURVES.items():
        reports = [report for report in model.history if report[field] is not None]
        if not reports:
            continue
        epochs = [report.epoch for report in reports]
        losses = [report[field] for report in reports]
        marker = "o" if len(reports) < _TOO_MANY_MARKERS else ""
        axes.plot(epochs, losses, marker=marker, label=label)
    axes.set(title="NCE loss", xlabel="epoch")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend()


def _draw_weights(sizes: Axes, components: Axes, model: Model) -> None:
    left, right = model.settings.sides
    weights = np.delete(model.position_weights, left, axis=0)  # the centre has none
    names = [f"{place:+}" for place in range(-left, right + 1) if place != 0]
    if model.settings.architecture.has_documents:
        names.append("doc")

    sizes.bar(range(len(names)), np.sqrt((weights**2).mean(axis=1)))
    sizes.set(title="Position weights: root mean square", xlabel="place in the window")
    _draw_components(components, weights, n_places=left + right)

    step = max(1, len(names) // _USUAL_TICKS)
    ticks = list(range(len(names) - 1, -1, -step))  # from the end, so that "doc" has one
    for axes in (sizes, components):
        axes.set_xticks(ticks, [names[tick] for tick in ticks])


def _draw_components(axes: Axes, weights: Floats, n_places: int) -> None:
    """Draws each weight as a colour. The first `n_places` rows of `weights` are the window's."""
    # Components that lean to the left of the window come first, so that a pattern can show.
    squares = weights[:n_places] ** 2
    mean_places = np.arange(len(squares)) @ squares / (squares.sum(axis=0) + _TINY)
    components = weights.T[np.argsort(mean_places)]

    low, high = np.quantile(weights, _COLOURED_QUANTILES)
    if low < 0:
        most = max(-low, high)
        colours = {"cmap": "RdBu_r", "vmin": -most, "vmax": most}
    else:
        colours = {"vmin": low, "vmax": high}
    image = axes.imshow(components, aspect="auto", interpolation="nearest", **colours)
    axes.set(title="Each component", xlabel="place in the window", yticks=[])
    axes.set_ylabel("components, left-leaning ones on top")
    axes.figure.colorbar(image, label="weight")
