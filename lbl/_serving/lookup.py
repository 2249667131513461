"""From what a user calls a word, or from a text's token, to its row."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from lbl._base.errors import UnknownKeyError, UsageTypeError, quoted
from lbl._base.labels import escape
from lbl._serving.contents import Contents
from lbl._serving.coverage import Find, leniently
from lbl._serving.queries import collection, is_word
from lbl._serving.spelling_hints import nearest_spellings
from lbl._text.labels import is_missing, is_whole_float, key_text
from lbl._tokens.rules import Rules

_SAMPLE = 100  # words that show whether the vocabulary is one of numbers
_LEAST_NUMBERS = 1 / 3  # their share of those words, if it is


def _is_mask(given: object, members: list[object]) -> bool:
    """Returns whether a collection says True or False of each word, in place of listing some."""
    flags = given.values() if isinstance(given, Mapping) else members
    return bool(members) and all(isinstance(flag, bool | np.bool_) for flag in flags)


class Lookup:
    """Finds words in `contents`, and makes the errors for those that are not there."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._is_foreign = contents.counts is None

    @functools.cached_property
    def rules(self) -> Rules:
        """The model's rules for tokens, or the defaults for other people's vectors."""
        return self.contents.rules() or Rules()

    @functools.cached_property
    def find(self) -> Find:
        """The function that finds a token as it stands. Other people's files cannot hold an item's
        spaces, so there it also tries the token with those escaped."""
        find = self.contents.words.find
        if not self._is_foreign:
            return find

        def find_escaped(token: str) -> int | None:
            row = find(token)
            if row is None and " " in token:
                return find(escape(token))
            return row

        return find_escaped

    def for_text(self, rules: Rules) -> Find:
        """Returns the function that finds the tokens of a text which was split by these rules.
        Nobody knows how the text behind other people's vectors was split, so there a token may also
        be found in a plainer form."""
        if self._is_foreign and not rules.keeps_spaces:
            return leniently(self.find)
        return self.find

    def row(self, key: object) -> int | None:
        """Returns the row of a user's key, or None. The key is looked up as given, and then in
        normal form, as a phrase, and as other people's files spell a phrase."""
        word = key if type(key) is str else key_text(key)
        if not isinstance(word, str):
            return None
        find = self.contents.words.find
        if (row := find(word)) is not None:
            return row
        forms = self.rules.other_forms(word)
        if forms and self._is_foreign:
            forms += ["_".join(word.split()), escape(word)]
        if self.rules.keeps_spaces and is_whole_float(word):
            forms = [*forms, word.removesuffix(".0")]  # as an item is read from a table
        return next((row for row in map(find, forms) if row is not None), None)

    def index(self, key: object) -> int:
        """Returns the row of a user's key, as `row` finds it, or raises `UnknownKeyError`."""
        if (row := self.row(key)) is None:
            raise self.absent(key)
        return row

    def absent(self, key: object, why: str = "") -> UnknownKeyError:
        """Returns the error for a key that has no row. `why` is added to its message."""
        text = key_text(key)
        if not isinstance(text, str):
            return UnknownKeyError(f"expected one word, not {type(key).__name__}")
        message = f"{quoted(key)} is not in the vocabulary"
        if self.rules.key(text) in self.rules.stopped:
            return UnknownKeyError(f"{message}, as it is one of the model's stop words")
        words = map(self.contents.words.__getitem__, range(len(self.contents.vectors)))
        hint = functools.cache(lambda: nearest_spellings(text, words))
        return UnknownKeyError(message + why, hint)

    def rows(self, keys: Iterable[object]) -> list[int]:
        """Returns the rows of those keys that have one."""
        return [row for row in map(self.row, keys) if row is not None]

    @functools.cached_property
    def _has_numbers_for_words(self) -> bool:
        last = len(self.contents.vectors) - 1
        rows = np.unique(np.linspace(0, last, _SAMPLE).astype(int)).tolist()
        words = [self.contents.words[row] for row in rows]
        numerals = [word for word in words if word.removeprefix("-").isdecimal()]
        return len(numerals) >= _LEAST_NUMBERS * len(words)

    def refuse_rows(self, name: str, keys: Iterable[object]) -> None:
        """Raises `UsageTypeError` if the argument `name` seems to hold rows in place of words. An
        integer stands for its digits, but where few words are numbers, a row must be meant."""
        if self._has_numbers_for_words:
            return
        for key in keys:
            if isinstance(key, numbers.Integral):
                raise UsageTypeError(
                    f"{name} takes words, and not rows or lists: {key}; give words[row] for a row, "
                    f"or {str(key)!r} for that word"
                )

    def _refuse_other_than_words(self, name: str, keys: Collection[object]) -> None:
        for key in keys:
            if not (type(key) is int or is_word(key_text(key)) or is_missing(key)):
                raise UsageTypeError(f"{name} takes words, and not rows or lists: {quoted(key)}")
        self.refuse_rows(name, keys)

    def row_of_each(self, name: str, keys: Collection[object]) -> dict[object, int | None]:
        """Returns what `row` gives for each of these distinct keys of the argument `name`."""
        self._refuse_other_than_words(name, [key for key in keys if type(key) is not str])
        rows: dict[object, int | None] = dict.fromkeys(keys)
        # Most are found as they stand, which is quick. Only the others need the rules.
        plain = [key for key in keys if type(key) is str or type(key) is int]
        rows.update(zip(plain, map(self.find, map(str, plain)), strict=True))
        for key in [key for key, row in rows.items() if row is None]:
            rows[key] = self.row(key)
        return rows

    def known(self, name: str, given: object) -> list[int]:
        """Returns the rows of the known words in the argument of this name."""
        words = collection(name, given)
        if hasattr(given, "columns") or _is_mask(given, words):
            raise UsageTypeError(f"{name} takes a list of words, and not a table or a mask")
        self._refuse_other_than_words(name, words)
        rows = self.rows(words)
        is_array_of_integers = isinstance(given, np.ndarray) and given.dtype.kind == "i"
        if is_array_of_integers and words and not rows:
            raise UsageTypeError(f"{name} takes words, and not rows or lists: {quoted(given)}")
        return rows
