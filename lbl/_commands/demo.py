"""A corpus that every Python has: the comments and docstrings of its standard library."""

from __future__ import annotations

import os
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from lbl._commands.flags import Keywords
from lbl._model.model import Model

OUTPUT = "demo-vectors.txt"
SETTINGS: Keywords = {"dim": 64, "epochs": 20}
OPTIONS: Keywords = {"lowercase": True}

# String literals are matched too, so that a # or a quote inside one starts nothing.
_PIECES = re.compile(
    r"\#(?P<comment>.*)"
    r"""|^[ \t]*r?(?P<quotes>\"\"\"|''')(?P<docstring>(?s:.*?))(?P=quotes)"""
    r"""|(?P<long>\"\"\"|''')(?s:.*?)(?P=long)"""
    r"""|(?P<short>["'])(?:\\.|[^\\\n])*?(?P=short)""",
    re.MULTILINE,
)
_WORD = re.compile(r"[A-Za-z][a-z]+(?:'[a-z]+)?|\b[A-Z]{2,}\b|\b[aAI]\b")
_NOT_PROSE = {"site-packages", "dist-packages", "encodings", "__pycache__"}
_SHOWN_WORDS = ("file", "integer", "socket", "three", "linux", "raise", "faster", "month")
_SHOWN_NEIGHBOURS = 6


def _prose_of(source: str) -> str:
    pieces = _PIECES.finditer(source)
    return " ".join(piece["comment"] or piece["docstring"] or "" for piece in pieces)


def texts() -> Iterator[list[str]]:
    """Yields for each module the words of its comments and docstrings."""
    for folder, folders, names in os.walk(sysconfig.get_path("stdlib")):
        folders[:] = sorted(set(folders) - _NOT_PROSE)
        for name in sorted(names):
            path = Path(folder, name)
            if path.suffix == ".py" and os.access(path, os.R_OK):
                yield _WORD.findall(_prose_of(path.read_text("utf-8", "replace")))


def neighbours(model: Model) -> str:
    """Returns a line for each of a few common words, with the words that are nearest to it."""
    lines = []
    for word in _SHOWN_WORDS:
        if word in model:
            nearest = [other for other, _ in model.most_similar(word, topn=_SHOWN_NEIGHBOURS)]
            lines.append(f"{word:>8}: {', '.join(nearest)}")
    return "\n".join(lines)
