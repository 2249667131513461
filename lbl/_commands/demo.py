"""A corpus that every Python has: the comments and docstrings of its standard library."""

from __future__ import annotations

import os
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lbl._model.model import Model

OUTPUT = "demo-vectors.txt"
SETTINGS: dict[str, Any] = {"dim": 64, "epochs": 20}
OPTIONS: dict[str, Any] = {"lowercase": True}

# String literals are matched too, so that a # or a quote inside one starts nothing.
_PIECES = re.compile(
    r"""\#(?P<comment>.*)|^[ \t]*r?(?P<q>\"\"\"|''')(?P<docstring>(?s:.*?))(?P=q)"""
    r"""|(?P<long>\"\"\"|''')(?s:.*?)(?P=long)|(?P<short>["'])(?:\\.|[^\\\n])*?(?P=short)""",
    re.MULTILINE,
)
_WORD = re.compile(r"[A-Za-z][a-z]+(?:'[a-z]+)?|\b[A-Z]{2,}\b|\b[aAI]\b")
_NOT_PROSE = {"site-packages", "dist-packages", "encodings", "__pycache__"}


def texts() -> Iterator[list[str]]:
    """The words of each module."""
    for folder, folders, names in os.walk(sysconfig.get_path("stdlib")):
        folders[:] = sorted(set(folders) - _NOT_PROSE)
        for name in sorted(names):
            path = Path(folder, name)
            if path.suffix == ".py" and os.access(path, os.R_OK):
                pieces = _PIECES.finditer(path.read_text("utf-8", "replace"))
                yield _WORD.findall(" ".join(p["comment"] or p["docstring"] or "" for p in pieces))


def neighbours(model: Model) -> str:
    words = ("file", "integer", "socket", "three", "linux", "raise", "faster", "month")
    return "\n".join(
        f"{word:>8}: {', '.join(other for other, _ in model.most_similar(word, topn=6))}"
        for word in words
        if word in model
    )
