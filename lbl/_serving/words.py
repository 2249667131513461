"""Words and their rows, in memory or in a file."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

import numpy as np

from lbl._base.arrays import Array
from lbl._base.labels import Labels
from lbl._serving._slots import Slots, slots_of


class ListedWords:
    """The words of a vocabulary, as a list in memory."""

    def __init__(self, words: Labels) -> None:
        self.all = words

    def __getitem__(self, row: int) -> str:
        return self.all[row]

    @functools.cached_property
    def find(self) -> Callable[[str], int | None]:
        """The function that gives a word's row, or None."""
        # The words go in backwards, so that a repeated word is left with its first row.
        rows = reversed(range(len(self.all)))
        return dict(zip(reversed(self.all), rows, strict=True)).get

    def arrays(self) -> dict[str, Array]:
        """Returns the arrays that a file stores, and that `StoredWords` takes."""
        keys = [word.encode() for word in self.all]
        text = np.frombuffer(b"".join(keys), np.uint8)
        offsets = np.cumsum([0, *map(len, keys)], dtype=np.int64)
        return {"words": text, "word_offsets": offsets, "word_slots": slots_of(text, offsets)}


class StoredWords:
    """The words of a vocabulary, used where they lie in a file: their UTF-8 bytes, the offset of
    each word in those, and a hash table. A word is only decoded when it is asked for."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = {name: arrays[name] for name in ("words", "word_offsets", "word_slots")}
        self._text = arrays["words"].data
        self._offsets = arrays["word_offsets"].data
        self.find = Slots(arrays["words"], arrays["word_offsets"], arrays["word_slots"]).find

    def __getitem__(self, row: int) -> str:
        return str(self._text[self._offsets[row] : self._offsets[row + 1]], "utf-8", "replace")

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self._offsets) - 1))

    @functools.cached_property
    def all(self) -> Labels:
        """All the words, decoded."""
        return Labels(self)

    def arrays(self) -> dict[str, Array]:
        """Returns the arrays that a file stores."""
        return self._arrays


Words = ListedWords | StoredWords
