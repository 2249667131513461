"""Files that can be read as text, but whose owner cannot have meant that."""

from __future__ import annotations

import re

from lbl._text._bytes import utf8_length
from lbl._text.options import CorpusOptions
from lbl._tokens.tokenizer import GAP, with_gaps

_START = 4096  # bytes that are looked at
_CONTROLS = bytes([*range(9), *range(14, 28)])
ARROW = b"ARROW1\0", b"FEA1\0", b"\xff\xff\xff\xff"  # a file, Feather 1, and a stream
_XML = rb"(<\?xml[^>]*>\s*)?"
_CONLL = re.compile(rb"(#.*\n)*\d[\d.-]*(\t[^\t\n]+){9}\r?\n")
_TOKEN_LISTS = re.compile(rb"""\[\s*(['"]).*?\1,\s*['"].*\]\s*(\n\[|$)""")
_BEGINNINGS = {
    re.compile(
        _XML + rb"<mediawiki\b"
    ): "a Wikipedia dump; train on what WikiExtractor makes of it",
    re.compile(rb"(?i)" + _XML + rb"(<!--.*?-->\s*)?<(!doctype\s+html|html|head)[\s>]"): (
        "a web page (HTML), perhaps in place of a download; fetch the file, or extract the text"
    ),
    re.compile(
        rb"version https://git-lfs\."
    ): "a Git LFS pointer; fetch the file with git lfs pull",
    re.compile(rb"%PDF-\d"): "a PDF file, which is not text; extract that",
}


def _is_binary(start: bytes) -> bool:
    controls = (len(start) - len(start.translate(None, _CONTROLS)) - 3) / max(len(start), 1)
    most = 0.25 if utf8_length(start) > len(start) - 4 else 0.05
    return controls > most or b"\x1b$B" in start or b"\n\0" in start  # ISO-2022-JP, and UTF-16


def _has_quoted_baskets(lines: bytes, separator: str) -> bool:
    rows = [row.split(GAP.encode()) for row in with_gaps(lines, separator).splitlines() if row]
    if len(set(map(len, rows))) != 1 or not any(separator.encode() in b"".join(r) for r in rows):
        return False
    return len(rows[0]) < 3 or bool(re.match(rb"(?i)\W*(user|customer|order|id)", lines))


def lookalike(head: bytes, format: str, options: CorpusOptions) -> str | None:
    """What a file with this start is, and what to do about it. None if it can be `format`."""
    start = head[:_START].lstrip()
    if head.startswith(ARROW):
        return "Arrow's or Feather's format; save it as Parquet, or pass the table from Python"
    if _is_binary(start):
        return "binary data and not text, or an encoding such as UTF-16, which needs --encoding"
    if not (options.has_items or options.has_fields or options.leading_id) and _CONLL.match(start):
        return "CoNLL-U; run sed -n 's/^# text = //p'"
    if b"__label__" in start and re.match(rb"(.*[ \t])?__label__\S", start):
        return "fastText's labelled lines; run sed 's/__label__[^ ]* *//g'"
    if options.tokenizer == "whitespace" and start.count("\u200b".encode()) > start.count(b" ") + 2:
        return 'words between zero-width spaces (U+200B); use tokenizer="words" (--tokenizer)'
    if format == "text" and _TOKEN_LISTS.match(start):
        return 'a list of tokens on each line; if they are JSON, set format="jsonl"'
    if format == "text" and options.separator and b'"' in start:
        end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0) if len(head) > _START else None
        if _has_quoted_baskets(start[:end], options.separator):
            return 'a table with baskets in quotes; set format="csv" and text_field (--text-field)'
    return next((what for begins, what in _BEGINNINGS.items() if begins.match(start)), None)
