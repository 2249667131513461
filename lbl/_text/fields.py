"""Which field of a JSON object, or which column of a table, holds the text or the id."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple


class Record(NamedTuple):
    text: str | bytes
    id: str | None
    line: int


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip("\ufeff").strip().casefold()


def find_field(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if plain_name(name) == plain_name(wanted)), None)


def guess_text_field(names: Sequence[str], id_field: str | None) -> str | None:
    """The field called `text`, or else the only one that is not an id."""
    others = [
        name for name in names if plain_name(name) not in ("", "id", plain_name(id_field or ""))
    ]
    return find_field("text", names) or (others[0] if len(others) == 1 else None)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:40])
    return f"the fields are {shown or 'none'}" + (", ..." if len(names) > 40 else "")


def unclear(place: str, names: Sequence[str]) -> str:
    return (
        f"{place}: say which field holds the text with text_field (--text-field); {listed(names)}"
    )
