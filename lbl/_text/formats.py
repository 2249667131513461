"""Which format a file is in."""

from __future__ import annotations

import re

from lbl._base.errors import UsageError
from lbl._io.blocks import Damaged
from lbl._io.locations import suffix
from lbl._text import json_records, wiki
from lbl._text.fields import Unclear, find_field, listed
from lbl._text.headers import find_header
from lbl._text.lookalikes import ARROW, lookalike
from lbl._text.options import CorpusOptions

PARQUET = b"PAR1\x15"  # how it begins; the fifth byte is in no text
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".parquet", ".parq"), "parquet"),
}
_JSON_START = re.compile(rb'(\[\s*)?\{\s*"([^"\\\r\n]|\\.)*"\s*:')


def _has_named_header(head: bytes, options: CorpusOptions) -> bool:
    if (header := find_header(head, options)) is None:
        return False
    names, is_first = header.names, header.line == 1
    if any(find_field(n, names) for n in (options.text_field, *options.other_fields) if n):
        return is_first or len(names) > 1
    if is_first and len(names) > 1 and all(len(name.split()) < 3 for name in names):
        raise Unclear(
            f"text_field or id_field (--text-field) names none of this table's columns; "
            f'{listed(names)}. If it is no table, set format="text" (--format text)'
        )
    return False


def _by_name_or_start(name: str, head: bytes, options: CorpusOptions) -> str:
    start, format = head[:4096].lstrip(), _BY_SUFFIX.get(ending := suffix(name))
    if format == "parquet" or head.startswith(PARQUET):
        return "parquet"
    has_objects = _JSON_START.match(start) or (options.has_fields and start[:1] == b"{")
    if format == "jsonl" or (not format and has_objects):
        is_one_list = start[:1] == b"[" and not re.search(rb"\][ \t]*[\r\n]\s*\[", start)
        is_spread = json_records.SPREAD.match(start)
        return "json" if is_spread or (is_one_list and ending == ".json") else "jsonl"
    if not format and b"<doc" in start and wiki.OPENING.match(start.decode(errors="ignore")):
        return "wiki"
    if format and options.separator and not (options.text_field or options.leading_id):
        raise Unclear(
            "under separator, this may be a table or a basket on each line; name the column of "
            'baskets in text_field (--text-field), or set format="text" (--format text)'
        )
    if options.events or options.delimiter or (format and not options.leading_id):
        return "csv"
    if options.has_fields:
        return "csv" if not options.header or _has_named_header(head, options) else "text"
    return "text" if options.header or options.separator or options.leading_id else "csv"


def format_of(name: str, head: bytes, options: CorpusOptions) -> str:
    """`head` is the file's start, as UTF-8. An option that cannot apply is an error."""
    if (format := options.format.replace("tsv", "csv")) == "auto":
        format = _by_name_or_start(name, head, options)
        if not head.startswith(b"PAR1") and (what := lookalike(head, format, options)):
            advice = f'. To read it as it is, set format="{format}" (--format)'
            raise Damaged(f"this looks like {what}{'' if head.startswith(ARROW) else advice}")
    for option, is_set, formats in (
        ("leading_id", options.leading_id, ("text",)),
        ("header=False", not options.header, ("csv", "text" if options.separator else "")),
        ("by", options._group_field, ("csv", "jsonl", "json", "parquet")),
        ("delimiter", options.delimiter, ("csv",)),
        ("events", options.events, ("csv", "jsonl", "json", "parquet")),
    ):
        if is_set and format not in formats:
            raise UsageError(f"{option} cannot apply to {name}, which is read as {format}")
    return format
