"""Which format a file is in, and which files only pass for text."""

from __future__ import annotations

import re

from lbl._base.errors import UsageError
from lbl._io.blocks import Damaged
from lbl._io.locations import suffix
from lbl._text import json_records, wiki
from lbl._text._bytes import utf8_length
from lbl._text.fields import Unclear, find_field, listed
from lbl._text.headers import find_header
from lbl._text.options import CorpusOptions
from lbl._tokens.tokenizer import GAP, with_gaps

_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".parquet", ".parq"), "parquet"),
}
_JSON_START = re.compile(rb'(\[\s*)?\{\s*"([^"\\\r\n]|\\.)*"\s*:')
_CONTROLS = bytes([*range(9), *range(14, 28)])
_LOOKALIKES = {  # how a file begins, and what it then is
    rb"(<\?xml[^>]*>\s*)?<mediawiki\b": "a Wikipedia dump; train on what WikiExtractor makes of it",
    rb"(#.*\n)*\d[\d.-]*(\t[^\t\n]+){9}\r?\n": "CoNLL-U; run sed -n 's/^# text = //p'",
    rb"(.*[ \t])?__label__\S": "fastText's labelled lines; run sed 's/__label__[^ ]* *//g'",
    rb"(?i:(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html|head)[\s>])": (
        "a web page (HTML), perhaps in place of a download; fetch the file, or extract the text"
    ),
    rb"version https://git-lfs\.": "a Git LFS pointer; fetch the file itself with git lfs pull",
    rb"%PDF-\d": "a PDF file, which is not text; extract that",
}
_LOOKALIKE = re.compile(b"|".join(b"(?P<n%d>%s)" % pair for pair in enumerate(_LOOKALIKES)))


def _lookalike(head: bytes, format: str, options: CorpusOptions) -> str | None:
    start = head[:4096].lstrip()
    controls = (len(start) - len(start.translate(None, _CONTROLS)) - 3) / max(len(start), 1)
    if (
        controls > (0.25 if utf8_length(start) > len(start) - 4 else 0.05)
        or b"\x1b$B" in start
        or b"\n\0" in start
    ):
        return "binary data and not text, or an encoding such as UTF-16, which needs --encoding"
    if (start[:1] in b"<#%v0123456789" or b"__label__" in start) and (
        found := _LOOKALIKE.match(start)
    ):
        what = list(_LOOKALIKES.values())[int(str(found.lastgroup)[1:])]
        is_table = options.has_items or options.has_fields or options.leading_id
        return None if is_table and "CoNLL" in what else what
    if options.tokenizer == "whitespace" and start.count("\u200b".encode()) > start.count(b" ") + 2:
        return (
            'words between zero-width spaces (U+200B); tokenizer="words" (--tokenizer) splits there'
        )
    if format == "text" and re.match(rb"""\[\s*(['"]).*?\1,\s*['"].*\]\s*(\n\[|$)""", start):
        return 'a list of tokens on each line; if they are JSON, set format="jsonl"'
    if format == "text" and options.separator and b'"' in start:
        rows = [
            row.split(GAP.encode())
            for row in with_gaps(start, options.separator).splitlines()
            if row
        ]
        rows = rows[:-1] if len(head) > 4096 else rows
        widths, held = (
            set(map(len, rows)),
            any(options.separator.encode() in b"".join(r) for r in rows),
        )
        if (
            held
            and len(widths) == 1
            and (max(widths) < 3 or re.match(rb"(?i)\W*(user|customer|order|id)", start))
        ):
            return 'a table with baskets in quotes; set format="csv" and text_field (--text-field)'
    return None


def _guessed(name: str, head: bytes, options: CorpusOptions) -> str:
    start, format = head[:4096].lstrip(), _BY_SUFFIX.get(suffix(name))
    if format == "parquet" or head.startswith(b"PAR1\x15"):  # the fifth byte is in no text
        return "parquet"
    if format == "jsonl" or (
        not format and (_JSON_START.match(start) or (options.has_fields and start[:1] == b"{"))
    ):
        is_array = (
            suffix(name) == ".json"
            and start[:1] == b"["
            and not re.search(rb"\][ \t]*[\r\n]\s*\[", start)
        )
        return "json" if is_array or json_records.SPREAD.match(start) else "jsonl"
    if not format and b"<doc" in start and wiki.OPENING.match(start.decode(errors="ignore")):
        return "wiki"
    if format and options.separator and not (options.text_field or options.leading_id):
        raise Unclear(
            "under separator, this may be a table or a basket on each line; name the column of "
            'baskets in text_field (--text-field), or set format="text" (--format text)'
        )
    if options.events or options.delimiter or (format and not options.leading_id):
        return "csv"
    if not options.header:
        return (
            "csv" if options.has_fields or not (options.separator or options.leading_id) else "text"
        )
    if options.has_fields and (header := find_header(head, options)):
        is_named = any(
            find_field(n, header.names) for n in (options.text_field, *options.other_fields) if n
        )
        if is_named and (header.line == 1 or header.names[1:]):
            return "csv"
        if (
            header.names[1:]
            and all(len(cell.split()) < 3 for cell in header.names)
            and header.line == 1
        ):
            raise Unclear(
                f"text_field or id_field (--text-field) names none of this table's columns; "
                f'{listed(header.names)}. If it is no table, set format="text" (--format text)'
            )
    return "text"


def format_of(name: str, head: bytes, options: CorpusOptions) -> str:
    """`head` is the file's start, as UTF-8. An option that cannot apply is an error."""
    if (format := options.format.replace("tsv", "csv")) == "auto":
        format = _guessed(name, head, options)
        if not head.startswith(b"PAR1") and (what := _lookalike(head, format, options)):
            raise Damaged(
                f'this looks like {what}. To read it as it is, set format="{format}" (--format)'
            )
    for option, is_set, formats in (
        ("leading_id", options.leading_id, ("text",)),
        ("header=False", not options.header, ("csv", "text" if options.separator else "")),
        ("by", options._by, ("csv", "jsonl", "json", "parquet")),
        ("delimiter", options.delimiter, ("csv",)),
        ("events", options.events, ("csv", "jsonl", "json", "parquet")),
    ):
        if is_set and format not in formats:
            raise UsageError(f"{option} cannot apply to {name}, which is read as {format}")
    return format
