"""Words and their rows, in memory or in a file."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lbl._base.labels import Labels
from lbl._serving._slots import Slots, slots_of


class ListedWords:
    def __init__(self, words: Labels) -> None:
        self.all = words

    def __getitem__(self, row: int) -> str:
        return self.all[row]

    @functools.cached_property
    def find(self) -> Callable[[str], int | None]:
        """The first row of a word counts."""
        return dict(zip(reversed(self.all), range(len(self.all))[::-1], strict=True)).get

    def arrays(self) -> dict[str, Any]:
        """As `StoredWords` takes them."""
        keys = [word.encode() for word in self.all]
        text = np.frombuffer(b"".join(keys), np.uint8)
        offsets = np.cumsum([0, *map(len, keys)], dtype=np.int64)
        return {"words": text, "word_offsets": offsets, "word_slots": slots_of(text, offsets)}


class StoredWords:
    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = {name: arrays[name] for name in ("words", "word_offsets", "word_slots")}
        self._text, self._offsets = arrays["words"].data, arrays["word_offsets"].data
        self.find = Slots(*self._arrays.values()).find

    def __getitem__(self, row: int) -> str:
        return str(self._text[self._offsets[row] : self._offsets[row + 1]], "utf-8", "replace")

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self._offsets) - 1))

    @functools.cached_property
    def all(self) -> Labels:
        return Labels(self)

    def arrays(self) -> dict[str, Any]:
        return self._arrays


Words = ListedWords | StoredWords
