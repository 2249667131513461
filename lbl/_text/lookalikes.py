"""Recognises files that can be read as text, but whose owner cannot have meant that."""

from __future__ import annotations

import re

from lbl._text._bytes import utf8_length
from lbl._text.options import CorpusOptions
from lbl._tokens.tokenizer import GAP, with_gaps

ARROW = b"ARROW1\0", b"FEA1\0", b"\xff\xff\xff\xff"  # how a file, Feather 1 and a stream begin

_BYTES_SEEN = 4096
_LONGEST_CHARACTER = 4  # bytes of UTF-8
_CONTROLS = bytes([*range(9), *range(14, 28)])  # all but white space and the separators
_STRAY_CONTROLS = 3  # which any text may have
_MOST_CONTROLS_IN_UTF8 = 0.25  # as a share of the bytes
_MOST_CONTROLS_OTHERWISE = 0.05
_ISO_2022_JP_ESCAPE = b"\x1b$B"
_UTF16_LINE_END = b"\n\0"
_ZERO_WIDTH_SPACE = "\u200b".encode()
_STRAY_ZERO_WIDTH_SPACES = 2
_MOST_COLUMNS_WITHOUT_HEADER = 2  # of a table of baskets: an id and the basket

# Comments, and then a token's number with nine more fields: 1<tab>The<tab>the<tab>DET ...
_CONLL = re.compile(rb"(#.*\n)*\d[\d.-]*(\t[^\t\n]+){9}\r?\n")
# A label in the first line: __label__spam buy now
_FASTTEXT_LABEL = re.compile(rb"(.*[ \t])?__label__\S")
# A line such as ["the", "cat"], and then another list or the end.
_TOKEN_LISTS = re.compile(rb"""\[\s*(['"]).*?\1,\s*['"].*\]\s*(\n\[|$)""")
# The first name in a header such as "customer_id","items"
_ID_COLUMN = re.compile(rb"(?i)\W*(user|customer|order|id)")

_XML_DECLARATION = rb"(<\?xml[^>]*>\s*)?"  # <?xml version="1.0"?>, or nothing
_WIKIPEDIA_DUMP = re.compile(_XML_DECLARATION + rb"<mediawiki\b")
# <!DOCTYPE html>, <html> or <head>, perhaps after a comment.
_WEB_PAGE = re.compile(
    rb"(?i)" + _XML_DECLARATION + rb"(<!--.*?-->\s*)?<(!doctype\s+html|html|head)[\s>]"
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\.")
_PDF = re.compile(rb"%PDF-\d")
_BEGINNINGS = {
    _WIKIPEDIA_DUMP: "a Wikipedia dump; train on what WikiExtractor makes of it",
    _WEB_PAGE: (
        "a web page (HTML), perhaps in place of a download; fetch the file, or extract the text"
    ),
    _LFS_POINTER: "a Git LFS pointer; fetch the file with git lfs pull",
    _PDF: "a PDF file, which is not text; extract that",
}


def _is_binary(start: bytes) -> bool:
    if _ISO_2022_JP_ESCAPE in start or _UTF16_LINE_END in start:
        return True
    n_controls = len(start) - len(start.translate(None, _CONTROLS))
    share = (n_controls - _STRAY_CONTROLS) / max(len(start), 1)
    is_utf8 = utf8_length(start) > len(start) - _LONGEST_CHARACTER  # the last one may be cut off
    most = _MOST_CONTROLS_IN_UTF8 if is_utf8 else _MOST_CONTROLS_OTHERWISE
    return share > most


def _has_zero_width_spaces(start: bytes) -> bool:
    return start.count(_ZERO_WIDTH_SPACE) > start.count(b" ") + _STRAY_ZERO_WIDTH_SPACES


def _whole_lines(start: bytes) -> bytes:
    last_line_end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
    return start[:last_line_end]


def _has_quoted_baskets(lines: bytes, separator: str) -> bool:
    """Returns whether the lines are a table's rows, such as 17,"milk,eggs", and not baskets."""
    rows = [row.split(GAP.encode()) for row in with_gaps(lines, separator).splitlines() if row]
    widths = set(map(len, rows))
    if len(widths) != 1:
        return False
    # Only the separators within quotes are left by now.
    if not any(separator.encode() in b"".join(row) for row in rows):
        return False
    return len(rows[0]) <= _MOST_COLUMNS_WITHOUT_HEADER or bool(_ID_COLUMN.match(lines))


def _plain_text_lookalike(start: bytes, is_cut_off: bool, separator: str | None) -> str | None:
    """Does what `lookalike` does, for the faults that only a file of plain text can have."""
    if _TOKEN_LISTS.match(start):
        return 'a list of tokens on each line; if they are JSON, set format="jsonl"'
    if separator and b'"' in start:
        lines = _whole_lines(start) if is_cut_off else start
        if _has_quoted_baskets(lines, separator):
            return 'a table with baskets in quotes; set format="csv" and text_field (--text-field)'
    return None


def lookalike(head: bytes, format: str, options: CorpusOptions) -> str | None:
    """Returns what a file that begins with `head` really is, and what to do about that, as a part
    of a message. Returns None if the file can be read as `format`."""
    if head.startswith(ARROW):
        return "Arrow's or Feather's format; save it as Parquet, or pass the table from Python"
    start = head[:_BYTES_SEEN].lstrip()
    if _is_binary(start):
        return "binary data and not text, or an encoding such as UTF-16, which needs --encoding"
    expects_columns = options.has_items or options.has_fields or options.leading_id
    if not expects_columns and _CONLL.match(start):
        return "CoNLL-U; run sed -n 's/^# text = //p'"
    if b"__label__" in start and _FASTTEXT_LABEL.match(start):
        return "fastText's labelled lines; run sed 's/__label__[^ ]* *//g'"
    if options.tokenizer == "whitespace" and _has_zero_width_spaces(start):
        return 'words between zero-width spaces (U+200B); use tokenizer="words" (--tokenizer)'
    if format == "text":
        is_cut_off = len(head) > _BYTES_SEEN
        if what := _plain_text_lookalike(start, is_cut_off, options.separator):
            return what
    for beginning, what in _BEGINNINGS.items():
        if beginning.match(start):
            return what
    return None
