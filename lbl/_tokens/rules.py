"""The rules that turn text into tokens. A model keeps them, to read new text the same way."""

from __future__ import annotations

import dataclasses
import functools
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lbl._base.errors import UsageTypeError
from lbl._base.labels import escape
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens._table import TokenTable
from lbl._tokens.phrases import JOINT, Phrases, can_join
from lbl._tokens.tokenizer import (
    CONTROL,
    CURLY_APOSTROPHE,
    GAP,
    LONGEST_TOKEN,
    SEPARATOR,
    SOFT_HYPHEN,
    alphabet,
    is_punctuation,
    with_gaps,
)


@dataclass(frozen=True)
class Rules:
    """All but the last two are the `Corpus` options of the same names."""

    tokenizer: str = "whitespace"
    lowercase: bool = False
    separator: str | None = None
    stop_words: tuple[str, ...] = ()
    phrases: int = 0
    phrase_threshold: float = 100
    phrase_list: tuple[str, ...] = ()
    found_phrases: tuple[Phrases, ...] = ()  # by each pass, once a text has been read
    # Whether Turkish İ becomes i with a combining dot, as in format version 1, and not plain i.
    dotted_i: bool = False

    def stored(self) -> dict[str, Any]:
        """For JSON. Rules that format version 1 knows come out as it has them."""
        values = {
            field.name: value
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default
        }
        values = {"tokenizer": self.tokenizer, "lowercase": self.lowercase, **values}
        if self.found_phrases:
            values["found_phrases"] = [found.runs for found in self.found_phrases]
        if not values.pop("dotted_i", False) and self.lowercase:
            values["dotted_i"] = False
        return values

    @property
    def keeps_spaces(self) -> bool:
        return self.tokenizer == "none"

    @property
    def joins(self) -> bool:
        return bool(self.phrases or self.phrase_list)

    @property
    def must_find_phrases(self) -> bool:
        return len(self.found_phrases) < self.phrases

    def exported(self, words: Iterable[str]) -> Iterable[str]:
        """As files spell them."""
        return map(escape, words) if self.keeps_spaces else words

    def imported(self, key: str) -> str:
        """The normal form of a key in such a file."""
        return self.normalize(unquote(key) if self.keeps_spaces else key)

    def normalize(self, token: str) -> str:
        if self.tokenizer in ("words", "terms"):
            token = token.replace(CURLY_APOSTROPHE, "'").replace(SOFT_HYPHEN, "") or token
        token = unicodedata.normalize("NFC", token.strip() if self.keeps_spaces else token)
        if not self.lowercase:
            return token
        token = token if self.dotted_i else token.replace("İ", "i")
        return unicodedata.normalize("NFC", token.lower())

    def key(self, text: str) -> str:
        """The token that a user means by this: its normal form, or for "New York" the phrase."""
        if not (self.joins or self.stop_words or self.tokenizer == "terms"):
            return self.normalize(text)
        if text.isalnum():  # as nearly all are, which spares the scanner
            return self.normalize(text)
        if len(tokens := self.split(text)) == 1 and (JOINT in tokens[0] or len(text.split()) == 1):
            return tokens[0]
        return self._as_phrase(text)

    def _as_phrase(self, text: str) -> str:
        tokens = self._scanned(text)
        return JOINT.join(tokens) if len(tokens) > 1 and can_join(tokens) else self.normalize(text)

    def token(self, text: str) -> str | None:
        """As `key`, or None if training could never have met it as one token."""
        if len(text) > 4 * LONGEST_TOKEN:
            return None
        if (CONTROL if self.keeps_spaces else SEPARATOR).search(token := self.key(text)):
            return None
        return token if 0 < len(token.encode(errors="replace")) <= LONGEST_TOKEN else None

    @functools.cached_property
    def stopped(self) -> frozenset[str]:
        return frozenset(map(self._as_phrase, self.stop_words))

    def unusable_stop_words(self) -> list[str]:
        """Those that the tokenizer cuts up, and no phrase can put together again."""
        cut = {word: tokens for word in self.stop_words if len(tokens := self._scanned(word)) > 1}
        return [word for word, tokens in cut.items() if not (self.joins and can_join(tokens))]

    def listed_run(self, phrase: str) -> tuple[str, ...]:
        """The tokens of an entry of `phrase_list`, which may be written as it is once joined."""
        is_joined = not self.keeps_spaces or len(self._scanned(phrase)) == 1
        return tuple(self._scanned(phrase.replace(JOINT, GAP) if is_joined else phrase))

    @functools.cached_property
    def listed_phrases(self) -> Phrases:
        runs = dict.fromkeys(map(self.listed_run, self.phrase_list))
        return Phrases(tuple(run for run in runs if len(run) > 1 and can_join(run)))

    def _scanned(self, text: str) -> list[str]:
        data, table = text.encode(errors="replace"), TokenTable(1 << 62)
        scanner = Scanner(table, cache_bits=1)
        scanner.begin(alphabet(self.tokenizer), Lines.NEVER)
        ids = scanner.scan(with_gaps(data, self.separator) if self.separator else data, end=True)
        tokens = (self.normalize(table.token(id)) for id in ids.tolist())
        return [token for token in tokens if len(token.encode()) <= LONGEST_TOKEN]

    def split(self, text: str) -> list[str]:
        """One short text's tokens in normal form, exactly as training would read them."""
        if not isinstance(text, str):
            raise UsageTypeError(f"expected one string, not {type(text).__name__}")
        tokens = self._scanned(text)
        for phrases in filter(None, (self.listed_phrases, *self.found_phrases)):
            tokens = phrases.join(tokens)
        if self.tokenizer == "terms":
            tokens = [token for token in tokens if not is_punctuation(token)]
        return [token for token in tokens if token not in self.stopped]
