"""The file that --plot names. The `plot_` modules beside this one draw in it."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lbl._base.errors import UsageError, import_extra, warn
from lbl._io.locations import shown
from lbl._io.output import write

# matplotlib is an extra, so its types cannot be named.
Figure = Any
Axes = Any

_FORMATS = ("png", "svg", "pdf")
_DOTS_PER_INCH = 110


class Picture:
    """A file to draw in. Making one checks its suffix, and that matplotlib is installed."""

    def __init__(self, name: str) -> None:
        self._name = name
        _, suffix = os.path.splitext(shown(name))
        self._format = suffix.removeprefix(".").lower()
        if self._format not in _FORMATS:
            raise UsageError(f"the name after --plot must end in .{', .'.join(_FORMATS)}")
        self._new_figure = import_extra("matplotlib.figure", "plot").Figure

    @contextmanager
    def drawing(self, width: float, height: float) -> Iterator[Figure]:
        """Yields an empty figure of this size in inches, and afterwards writes it to the file."""
        figure = self._new_figure(figsize=(width, height), layout="constrained")
        yield figure
        _choose_fonts(figure)
        rendered = io.BytesIO()
        figure.savefig(rendered, format=self._format, dpi=_DOTS_PER_INCH)
        with write(self._name) as file:
            file.write(rendered.getvalue())


def _choose_fonts(figure: Figure) -> None:
    """Gives all labels matplotlib's own font, which lacks many scripts, and after that any
    installed fonts that have the missing letters."""
    fonts = import_extra("matplotlib.font_manager", "plot")
    labels = figure.findobj(import_extra("matplotlib.text", "plot").Text)
    missing = {ord(letter) for label in labels for letter in label.get_text() if letter > " "}
    families = []
    for path in [fonts.findfont("DejaVu Sans"), *sorted(fonts.findSystemFonts())]:
        if not missing:
            break
        with suppress(OSError, RuntimeError, ValueError):  # not every font can be drawn with
            font = fonts.get_font(path)
            if found := missing & font.get_charmap().keys():
                fonts.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
    for label in labels:
        label.set_fontfamily(families)
    if missing:
        warn(f"no installed font has {chr(min(missing))!r}; install one, such as Noto's")
