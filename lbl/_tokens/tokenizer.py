"""The rules that turn text into tokens. A model keeps them, to read new text the same way."""

from __future__ import annotations

import functools
import re
import unicodedata
from dataclasses import dataclass

from lbl._base.errors import UsageTypeError
from lbl._tokens._scanner import Alphabet, Kind, Lines, Scanner
from lbl._tokens._table import TokenTable

LONGEST_TOKEN = 1000  # bytes of UTF-8, in normal form

# Every Unicode space, the control characters, and the byte order mark that joined files leave.
SEPARATOR = re.compile("[\\s\x00-\x1f\x7f-\x9f\ufeff]")

_SOFT_HYPHEN, _CURLY_APOSTROPHE = "\xad", "\u2019"
_JOINERS = "\u200c\u200d\u2060" + _SOFT_HYPHEN  # invisible, and inside words
_SKIN_TONES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"


def _kind_by_whitespace(character: str) -> Kind:
    if character in "\r\n":
        return Kind.LINE_END
    return Kind.SPACE if SEPARATOR.match(character) else Kind.LETTER


def _kind_by_words(character: str) -> Kind:
    category = unicodedata.category(character)
    if SEPARATOR.match(character) or category[0] in "LN":
        return _kind_by_whitespace(character)
    if category[0] == "M" or character in _JOINERS + _SKIN_TONES:
        return Kind.MARK
    if category == "Cf":  # zero-width spaces and direction marks
        return Kind.SPACE
    return Kind.APOSTROPHE if character in "'" + _CURLY_APOSTROPHE else Kind.OTHER


_KINDS = {"whitespace": _kind_by_whitespace, "words": _kind_by_words}
TOKENIZERS = tuple(_KINDS)


@functools.cache
def alphabet(tokenizer: str) -> Alphabet:
    return Alphabet(_KINDS[tokenizer])


@dataclass(frozen=True)
class Rules:
    tokenizer: str = "whitespace"
    lowercase: bool = False

    def normalize(self, token: str) -> str:
        if self.tokenizer == "words":
            token = token.replace(_CURLY_APOSTROPHE, "'").replace(_SOFT_HYPHEN, "") or token
        token = unicodedata.normalize("NFC", token)
        return unicodedata.normalize("NFC", token.lower()) if self.lowercase else token

    def token(self, text: str) -> str | None:
        """In normal form, or None if training could never have met it as one token."""
        if len(text) > 4 * LONGEST_TOKEN or SEPARATOR.search(text):
            return None
        token = self.normalize(text)
        return token if 0 < len(token.encode(errors="replace")) <= LONGEST_TOKEN else None

    def split(self, text: str) -> list[str]:
        """One short text's tokens in normal form, exactly as training would read them."""
        if not isinstance(text, str):
            raise UsageTypeError(f"expected one string, not {type(text).__name__}")
        table = TokenTable(1 << 62)
        scanner = Scanner(table, cache_bits=1)
        scanner.begin(alphabet(self.tokenizer), Lines.NEVER)
        ids = scanner.scan(text.encode(errors="replace"), end=True)
        tokens = (self.normalize(table.token(id)) for id in ids.tolist())
        return [token for token in tokens if len(token.encode()) <= LONGEST_TOKEN]
