"""Which format a file is in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from lbl._io.locations import suffix
from lbl._text import jsonl, tables, wiki
from lbl._text.batches import RecordBatch
from lbl._text.fields import Record, find_field
from lbl._text.headers import find_header
from lbl._text.options import CorpusOptions

RECORD_READERS: dict[str, Callable[..., Iterator[Record | RecordBatch]]] = {
    "jsonl": jsonl.read_jsonl,
    "csv": tables.read_table,
    "wiki": wiki.read_wiki,
}

_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
}
_JSON_START = re.compile(rb'(\[\s*)?\{\s*"([^"\\\r\n]|\\.)*"\s*:')


def format_of(name: str, head: bytes, options: CorpusOptions) -> str:
    if options.format != "auto":
        return options.format
    if suffix(name) in _BY_SUFFIX:
        return _BY_SUFFIX[suffix(name)]
    start = head[:4096].lstrip()
    if wiki.OPENING.match(start):
        return "wiki"
    fields = [field for field in (options.text_field, options.id_field) if field]
    if _JSON_START.match(start) or (fields and start.startswith(b"{")):
        return "jsonl"
    header = find_header(head, options) if fields else None
    is_table = header and (header.line == 1 or len(header.names) > 1)
    if header and is_table and any(find_field(field, header.names) for field in fields):
        return "csv"
    return "text"
