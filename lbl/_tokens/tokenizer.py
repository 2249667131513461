"""What each character is to each tokenizer."""

from __future__ import annotations

import functools
import re
import unicodedata

from lbl._tokens._scanner import Alphabet, Kind

LONGEST_TOKEN = 1000  # bytes of UTF-8, in normal form

# Every Unicode space, the control characters, and the byte order mark that joined files leave.
SEPARATOR = re.compile("[\\s\x00-\x1f\x7f-\x9f\ufeff]")
# Those of them that no token can hold, even where it is taken as it stands.
CONTROL = re.compile("[\x00-\x08\n-\x1f\x7f-\x9f\ufeff]")
GAP = "\x1f"  # ends a token under every tokenizer

SOFT_HYPHEN, CURLY_APOSTROPHE = "\xad", "\u2019"
_JOINERS = "\u200c\u200d\u2060" + SOFT_HYPHEN  # invisible, and inside words
_SKIN_TONES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"
_LETTER = re.compile(r"[^\W_]")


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
    return Kind.APOSTROPHE if character in "'" + CURLY_APOSTROPHE else Kind.OTHER


def _kind_by_terms(character: str) -> Kind:
    """Punctuation is scanned all the same, and dropped once it has kept phrases apart."""
    return Kind.APOSTROPHE if character == "_" else _kind_by_words(character)


def _kind_by_none(character: str) -> Kind:
    kind = _kind_by_whitespace(character)
    return Kind.INNER_SPACE if kind == Kind.SPACE and not CONTROL.match(character) else kind


_KINDS = {
    "whitespace": _kind_by_whitespace,
    "words": _kind_by_words,
    "terms": _kind_by_terms,
    "none": _kind_by_none,
}
TOKENIZERS = tuple(_KINDS)


@functools.cache
def alphabet(tokenizer: str) -> Alphabet:
    return Alphabet(_KINDS[tokenizer])


def is_punctuation(token: str) -> bool:
    """Whether it has no letter and no digit."""
    return not _LETTER.search(token)


def with_gaps(text: bytes, separator: str) -> bytes:
    """A GAP in each separator's place. An item may be in quotes, as a spreadsheet writes one that
    holds the separator. The bytes 0xFE and 0xFF end records."""
    mark, gap = separator.encode(), GAP.encode()
    if b'"' not in text:
        return text.replace(mark, gap)

    def replaced(found: re.Match[bytes]) -> bytes:
        return gap if found[1] is None else found[1].replace(b'""', b'"')

    start = rb"(?:(?<![^\r\n\xfe\xff])|(?<=%s))" % (either := re.escape(mark))
    quoted = rb' *"((?:[^"\r\n\xfe\xff]|"")*)" *?(?=%s|[\r\n\xfe\xff]|\Z)' % either
    return re.sub(start + quoted + b"|" + either, replaced, text)
