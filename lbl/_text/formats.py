"""Which format a file is in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lbl._base.errors import UsageError
from lbl._io.locations import suffix
from lbl._text import json_array, jsonl, tables, wiki
from lbl._text.batches import RecordBatch
from lbl._text.fields import Record, find_field, plain_name
from lbl._text.headers import find_header, first_cells
from lbl._text.list_cells import are_lists
from lbl._text.options import CorpusOptions

RECORD_READERS: dict[str, Callable[..., Iterator[Record | RecordBatch]]] = {
    "jsonl": jsonl.read_jsonl,
    "json": json_array.read_json,
    "csv": tables.read_table,
    "wiki": wiki.read_wiki,
}

_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
}
_JSON_START = re.compile(rb'(\[\s*)?\{\s*"([^"\\\r\n]|\\.)*"\s*:')


def _is_one_array(name: str, head: bytes) -> bool:
    """As against a list on each line."""
    if jsonl.SPREAD_JSON.match(head):
        return True
    has_more = re.search(rb"\][ \t]*[\r\n]\s*\[", head)
    return suffix(name) == ".json" and head.lstrip()[:1] == b"[" and not has_more


def _is_baskets(head: bytes, options: CorpusOptions) -> bool:
    """Rows of items are often saved as .csv, though they are no table."""
    if options.text_field or options.id_field or options.delimiter:
        return False
    if not (options.separator or options.leading_id):
        return False
    if options.leading_id or not (header := find_header(head, options)):
        return True
    lasts = first_cells(head, header, -1)
    is_named = options.header and {"id", "text"} & set(map(plain_name, header.names))
    has_baskets = sum(f"{options.separator}" in cell for cell in lasts) > len(lasts) / 2
    is_cut_by_it = header.separator == options.separator or len(header.names) == 1
    return is_cut_by_it and not (
        is_named or (has_baskets and len(header.names) > 1) or are_lists(lasts)
    )


def _guessed(name: str, head: bytes, options: CorpusOptions) -> str:
    start, fields = head[:4096].lstrip(), list(filter(None, (options.text_field, options.id_field)))
    format = _BY_SUFFIX.get(suffix(name))
    if format == "jsonl" or (
        not format and (_JSON_START.match(start) or (fields and start.startswith(b"{")))
    ):
        return "json" if _is_one_array(name, head[:4096]) else "jsonl"
    if not format and wiki.OPENING.match(start):
        return "wiki"
    if format or options.events or options.delimiter or not options.header:
        return "text" if _is_baskets(head, options) else "csv"
    header = find_header(head, options) if fields else None
    is_table = header and (header.line == 1 or len(header.names) > 1)
    if header and is_table and any(find_field(field, header.names) for field in fields):
        return "csv"
    return "text"


def check_format(name: str, format: str, options: CorpusOptions) -> None:
    """An option that cannot apply is an error."""
    for option, is_set, formats in (
        ("leading_id", options.leading_id, ("text",)),
        ("header=False", not options.header, ("csv", "text" if options.separator else "")),
        ("delimiter", options.delimiter, ("csv",)),
        ("events", options.events, ("csv", "jsonl", "json", "parquet")),
    ):
        if is_set and format not in formats:
            raise UsageError(f"{option} cannot apply to {name}, which is read as {format}")


def format_of(name: str, head: bytes, options: CorpusOptions) -> str:
    format = _guessed(name, head, options) if options.format == "auto" else options.format
    check_format(name, format, options)
    return format
