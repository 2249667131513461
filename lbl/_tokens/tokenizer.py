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

SOFT_HYPHEN, CURLY_APOSTROPHE, GERESH = "\xad", "\u2019", "\u05f3"
JOINERS, TATWEEL = "\u200c\u200d\u2060", "\u0640"  # they shape a word, and spell nothing
_MARKS = re.compile("[\xad\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")  # skin tones, flags' tags
_PICTURES = re.compile("[\u2194\u2195\U0001f000-\U0001faff]")  # besides those that are symbols
_OTHER_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_LETTER = re.compile(r"[^\W_]")


def _kind_by_whitespace(character: str) -> Kind:
    if character in "\r\n":
        return Kind.LINE_END
    return Kind.SPACE if SEPARATOR.match(character) else Kind.LETTER


def _kind_by_words(character: str) -> Kind:
    category = unicodedata.category(character)
    if character in JOINERS + TATWEEL:
        return Kind.INNER_SPACE
    if SEPARATOR.match(character) or category[0] in "LN" or character == GERESH:
        return _kind_by_whitespace(character)
    if category[0] == "M" or _MARKS.match(character):
        return Kind.MARK
    if category == "Cf":  # zero-width spaces and direction marks
        return Kind.SPACE
    if category == "So" or _PICTURES.match(character):
        return Kind.FLAG if "\U0001f1e6" <= character <= "\U0001f1ff" else Kind.PICTURE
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
OF_PROSE = TOKENIZERS[:3]  # whose tokens hold no space


@functools.cache
def alphabet(tokenizer: str) -> Alphabet:
    return Alphabet(_KINDS.get(tokenizer, _kind_by_none))  # an outside one has split the text


def plain_spelling(text: str) -> str:
    """In Unicode's NFC, and with a plain space for a no-break one and its like."""
    return unicodedata.normalize("NFC", _OTHER_SPACES.sub(" ", text))


def is_punctuation(token: str) -> bool:
    """Whether it has no letter and no digit."""
    return not _LETTER.search(token)


def with_gaps(text: bytes, separator: str) -> bytes:
    """A GAP in each separator's place. An item may be in quotes, as a spreadsheet writes one that
    holds the separator, and a basket in brackets. The bytes 0xFE and 0xFF end records."""
    mark, gap, start = separator.encode(), GAP.encode(), rb"(?<![^\r\n\xfe\xff])"
    if b"[" in text or b"{" in text:
        inside = rb"([^][{}\r\n\xfe\xff]*)"
        text = re.sub(
            rb"%s(?:\[%s\]|\{%s\})(?![^\r\n\xfe\xff])" % (start, inside, inside), rb"\1\2", text
        )
    if b'"' not in text:
        return text.replace(mark, gap)
    either, spaces = re.escape(mark), b" *" if mark.strip(b" ") else b""
    plain = rb'[^"\r\n\xfe\xff]*'
    quoted = rb'%s"(%s(?:""%s)*)" *?(?=%s|[\r\n\xfe\xff]|\Z)' % (spaces, plain, plain, either)
    parts = re.split(rb"(?:%s|(?<=%s))%s" % (start, either, quoted), text)
    parts[::2] = [between.replace(mark, gap) for between in parts[::2]]
    parts[1::2] = [item.replace(b'""', b'"') for item in parts[1::2]]
    return b"".join(parts)
