"""--plot, for lbl-train, lbl-query and lbl-compare."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, import_extra, printable, warn
from lbl._compare.comparison import Comparison
from lbl._io.locations import shown
from lbl._io.output import write
from lbl._model.model import Model
from lbl._serving.neighbours import normalized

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
        _choose_fonts(figure)
        figure.savefig(picture := io.BytesIO(), format=self._format, dpi=110)
        with write(self._name) as file:
            file.write(picture.getvalue())


def _choose_fonts(figure: Any) -> None:
    """matplotlib's own lacks many scripts, so installed fonts that have the letters follow it."""
    fonts, text = (import_extra(f"matplotlib.{name}", "plot") for name in ("font_manager", "text"))
    labels = figure.findobj(text.Text)
    missing, families = {ord(c) for label in labels for c in label.get_text() if c > " "}, []
    for path in itertools.chain([fonts.findfont("DejaVu Sans")], sorted(fonts.findSystemFonts())):
        with suppress(OSError, RuntimeError, ValueError):  # not every font can be drawn with
            if missing and (found := missing & fonts.get_font(path).get_charmap().keys()):
                fonts.fontManager.addfont(path)
                families.append(fonts.get_font(path).family_name)
                missing -= found
    for label in labels:
        label.set_fontfamily(families)
    if missing:
        warn(f"no installed font has {chr(min(missing))!r}; install one, such as Noto's")


def draw_courses(picture: Picture, result: Comparison, pairs: Sequence[tuple[str, str]]) -> None:
    """Each pair's cosine over the groups. Only groups that are numbers are joined by a line."""
    names = [printable(str(name)[:30]) for name in result.groups]
    is_series = all(name.replace(".", "", 1).isdecimal() for name in names)
    places = np.array(names, float) if is_series else np.arange(len(names))
    with picture.drawing(8, 4.5) as figure:
        axes = figure.subplots()
        for number, (a, b) in enumerate(pairs):
            cosines, lows, highs = np.array(list(result.similarity(a, b).values())).T
            cosines[highs - lows == 2] = np.nan  # which says nothing
            shift = (number - (len(pairs) - 1) / 2) * 0.12 * np.ptp(places) / max(len(places), 8)
            style = {"marker": "o", "capsize": 2, "elinewidth": 0.8, "ls": "-" if is_series else ""}
            label = printable(f"\u200a{a[:30]} and {b[:30]}")  # a first _ would hide it
            axes.errorbar(
                places + shift, cosines, [cosines - lows, highs - cosines], label=label, **style
            )
        if not is_series or len(names) <= 12:
            turn = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 70 else {}
            axes.set_xticks(places, names, parse_math=False, **turn)
        axes.set(ylabel="cosine, with its 95% interval")
        axes.margins(x=0.5 / len(places))
        axes.grid(axis="y", alpha=0.3)
        for entry in axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False
        ).get_texts():
            entry.set_parse_math(False)


def draw_training(picture: Picture, model: Model) -> None:
    """The loss, and what the position weights have learned."""
    learned = bool(model.settings.position_weights)
    with picture.drawing(13 if learned else 5, 4) as figure:
        figure.suptitle(f"{model.settings.model}, dim {model.settings.dim}")
        panels = figure.subplots(1, 3 if learned else 1, squeeze=False)[0]
        _draw_loss(panels[0], model)
        if learned:
            _draw_weights(panels[1], panels[2], model)


def _clear_spots(points: Any, letters: Any) -> Any:
    """For each label: right of its point, and far enough above or below to clear earlier ones."""
    letter, line = np.maximum(np.ptp(points, axis=0), 1e-3) * (0.0135, 0.031)
    spots, steps = points + np.array([letter, 0]), line * np.array(sorted(range(-12, 13), key=abs))
    for n, (x, y) in enumerate(spots):
        beside = (spots[:n, 0] < x + letter * letters[n]) & (
            x < spots[:n, 0] + letter * letters[:n]
        )
        is_clear = (abs(y + steps[:, None] - spots[:n][beside, 1]) > 0.99 * line).all(axis=1)
        spots[n, 1] += steps[is_clear.argmax()]
    return spots


def draw_words(
    picture: Picture, groups: Sequence[tuple[list[str], list[str]]], vector: Callable[[str], Floats]
) -> None:
    """Each query's words and its answers in a colour, on their two principal components."""
    asked, colours = dict[str, int](), dict[str, int]()
    for number, (own, answers) in enumerate(groups):
        asked |= {word: number for word in own if word not in asked}
        colours |= {word: number for word in answers if word not in colours}
    colours = asked | colours | asked
    if len(colours) > _MOST_WORDS:
        warn(f"the plot has the first {_MOST_WORDS} of the {len(colours):,} words")
    words = list(colours)[:_MOST_WORDS]
    units = normalized(np.array(list(map(vector, words))))
    left, sizes, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2]
    with picture.drawing(9, 7) as figure:
        axes = figure.subplots()
        axes.scatter(*points.T, s=14, c=[f"C{colours[word] % 10}" for word in words])
        axes.margins(0.15)
        axes.set(xticks=[], yticks=[])
        labels = [printable(word[:40]) for word in words]
        spots = _clear_spots(points, np.array(list(map(len, labels))))
        for word, label, point, spot in zip(words, labels, points, spots, strict=True):
            colour, weight = f"C{colours[word] % 10}", "bold" if word in asked else "normal"
            line = {"arrowstyle": "-", "color": colour, "alpha": 0.3, "relpos": (0, 0.5)}
            style = {"color": colour, "weight": weight, "va": "center", "arrowprops": line}
            axes.annotate(label, point, spot, parse_math=False, **style)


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
