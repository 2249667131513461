"""Says what each character is to each built-in tokenizer: a letter, a space, a mark and so on."""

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

SOFT_HYPHEN = "\xad"
CURLY_APOSTROPHE = "\u2019"
GERESH = "\u05f3"  # punctuation to Unicode, but a part of Hebrew words
# These shape a word, and spell nothing.
JOINERS = "\u200c\u200d\u2060"
TATWEEL = "\u0640"
# The soft hyphen, skin tones and flags' tags, which belong to the character before.
_MARKS = re.compile("[\xad\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_FLAG_HALVES = re.compile("[\U0001f1e6-\U0001f1ff]")
_PICTURES = re.compile("[\u2194\u2195\U0001f000-\U0001faff]")  # besides those that are symbols
_OTHER_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")

# Parts of patterns for baskets. Besides line breaks, the bytes 0xFE and 0xFF end a record.
_RECORD_ENDS = rb"\r\n\xfe\xff"
_AT_RECORD_START = rb"(?<![^%s])" % _RECORD_ENDS
_AT_RECORD_END = rb"(?![^%s])" % _RECORD_ENDS
_NO_BRACKETS = rb"[^][{}%s]*" % _RECORD_ENDS
_NO_QUOTES = rb'[^"%s]*' % _RECORD_ENDS
# A whole record such as [milk,eggs] or {milk,eggs}. One of the two groups has the inside.
_BRACKETED_BASKET = re.compile(
    rb"%s(?:\[(%s)\]|\{(%s)\})%s" % (_AT_RECORD_START, _NO_BRACKETS, _NO_BRACKETS, _AT_RECORD_END)
)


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
        return Kind.FLAG if _FLAG_HALVES.match(character) else Kind.PICTURE
    return Kind.APOSTROPHE if character in "'" + CURLY_APOSTROPHE else Kind.OTHER


def _kind_by_terms(character: str) -> Kind:
    """Punctuation is scanned all the same, and dropped once it has kept phrases apart."""
    return Kind.APOSTROPHE if character == "_" else _kind_by_words(character)


def _kind_by_none(character: str) -> Kind:
    kind = _kind_by_whitespace(character)
    if kind == Kind.SPACE and not CONTROL.match(character):
        return Kind.INNER_SPACE
    return kind


_KINDS = {
    "whitespace": _kind_by_whitespace,
    "words": _kind_by_words,
    "terms": _kind_by_terms,
    "none": _kind_by_none,
}
TOKENIZERS = tuple(_KINDS)
OF_PROSE = ("whitespace", "words", "terms")  # the tokenizers whose tokens hold no space


@functools.cache
def alphabet(tokenizer: str) -> Alphabet:
    """Returns the scanner's table of characters for a tokenizer. An external tokenizer has already
    split the text, and so gets the table of "none"."""
    return Alphabet(_KINDS.get(tokenizer, _kind_by_none))


def plain_spelling(text: str) -> str:
    """Returns the text in Unicode's NFC, with a plain space for a no-break space and its like."""
    return unicodedata.normalize("NFC", _OTHER_SPACES.sub(" ", text))


def is_punctuation(token: str) -> bool:
    """Returns whether a token has no letter and no digit."""
    return not _LETTER_OR_DIGIT.search(token)


@functools.lru_cache
def _quoted_item(separator: bytes) -> re.Pattern[bytes]:
    """Returns the pattern of a whole item in quotes, such as the second in `milk, "eggs, large"`.
    Its one group has the inside, where a quotation mark is doubled."""
    escaped = re.escape(separator)
    at_item_start = rb"(?:%s|(?<=%s))" % (_AT_RECORD_START, escaped)
    spaces = b" *" if separator.strip(b" ") else b""
    in_quotes = rb'"(%s(?:""%s)*)"' % (_NO_QUOTES, _NO_QUOTES)
    up_to_item_end = rb" *?(?=%s|[%s]|\Z)" % (escaped, _RECORD_ENDS)
    return re.compile(at_item_start + spaces + in_quotes + up_to_item_end)


def with_gaps(text: bytes, separator: str) -> bytes:
    """Returns baskets of items, one a record, with a GAP in place of each separator.

    A basket may be in brackets. An item may be in quotes, as a spreadsheet writes one that holds
    the separator. Such brackets and quotes are taken off.
    """
    mark = separator.encode()
    gap = GAP.encode()
    if b"[" in text or b"{" in text:
        text = _BRACKETED_BASKET.sub(rb"\1\2", text)
    if b'"' not in text:
        return text.replace(mark, gap)
    parts = _quoted_item(mark).split(text)  # every second part is the inside of quotes
    parts[::2] = [unquoted.replace(mark, gap) for unquoted in parts[::2]]
    parts[1::2] = [item.replace(b'""', b'"') for item in parts[1::2]]
    return b"".join(parts)
