"""Tells a file's format from the options, the file's name and its first bytes."""

from __future__ import annotations

import re

from lbl._base.errors import UsageError
from lbl._io.blocks import Damaged
from lbl._io.locations import suffix
from lbl._text import json_records, wiki
from lbl._text.fields import MOST_WORDS_IN_SHORT_NAME, Unclear, find_field, listed
from lbl._text.headers import find_header
from lbl._text.lookalikes import ARROW, lookalike
from lbl._text.options import CorpusOptions

_PARQUET_MAGIC = b"PAR1"
PARQUET = _PARQUET_MAGIC + b"\x15"  # how such a file begins; the fifth byte is in no text
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".parquet", ".parq"), "parquet"),
}
_WITH_FIELDS = ("csv", "jsonl", "json", "parquet")
_START = 4096  # bytes in which JSON or a <doc> must show itself
_FIRST_KEY = re.compile(rb'(\[\s*)?\{\s*"([^"\\\r\n]|\\.)*"\s*:')
_LIST_ON_NEXT_LINE = re.compile(rb"\][ \t]*[\r\n]\s*\[")


def _has_named_header(head: bytes, options: CorpusOptions) -> bool:
    """Whether the file begins as a table that has one of the fields which the options name."""
    header = find_header(head, options)
    if header is None:
        return False
    names = header.names
    is_first_line = header.line == 1
    has_several = len(names) > 1
    wanted = filter(None, (options.text_field, *options.other_fields))
    if any(find_field(field, names) for field in wanted):
        return is_first_line or has_several
    are_short = all(len(name.split()) <= MOST_WORDS_IN_SHORT_NAME for name in names)
    if is_first_line and has_several and are_short:
        raise Unclear(
            f"text_field or id_field (--text-field) names none of this table's columns; "
            f'{listed(names)}. If it is no table, set format="text" (--format text)'
        )
    return False


def _json_or_json_lines(start: bytes, ending: str) -> str:
    if json_records.SPREAD.match(start):
        return "json"
    is_one_list = start.startswith(b"[") and not _LIST_ON_NEXT_LINE.search(start)
    return "json" if is_one_list and ending == ".json" else "jsonl"


def _table_or_text(head: bytes, options: CorpusOptions, has_table_suffix: bool) -> str:
    if has_table_suffix and not options.leading_id:
        if options.separator and not options.text_field:
            raise Unclear(
                "under separator, this may be a table or a basket on each line; name the column of "
                'baskets in text_field (--text-field), or set format="text" (--format text)'
            )
        return "csv"
    if options.events or options.delimiter:
        return "csv"
    if options.has_fields:
        return "csv" if not options.header or _has_named_header(head, options) else "text"
    return "text" if options.header or options.separator or options.leading_id else "csv"


def _guessed_format(name: str, head: bytes, options: CorpusOptions) -> str:
    start = head[:_START].lstrip()
    ending = suffix(name)
    by_suffix = _BY_SUFFIX.get(ending)
    if by_suffix == "parquet" or head.startswith(PARQUET):
        return "parquet"
    if by_suffix == "jsonl":
        return _json_or_json_lines(start, ending)
    if by_suffix is None:
        if _FIRST_KEY.match(start) or (options.has_fields and start.startswith(b"{")):
            return _json_or_json_lines(start, ending)
        if b"<doc" in start and wiki.OPENING.match(start.decode(errors="ignore")):
            return "wiki"
    return _table_or_text(head, options, has_table_suffix=by_suffix == "csv")


def _refuse_lookalike(head: bytes, format: str, options: CorpusOptions) -> None:
    if head.startswith(_PARQUET_MAGIC):
        return
    if what := lookalike(head, format, options):
        message = f"this looks like {what}"
        if not head.startswith(ARROW):
            message += f'. To read it as it is, set format="{format}" (--format)'
        raise Damaged(message)


def _refuse_idle_options(name: str, format: str, options: CorpusOptions) -> None:
    may_lack_header = ("csv", "text") if options.separator else ("csv",)
    for option, is_set, formats in (
        ("leading_id", options.leading_id, ("text",)),
        ("header=False", not options.header, may_lack_header),
        ("by", options._group_field, _WITH_FIELDS),
        ("delimiter", options.delimiter, ("csv",)),
        ("events", options.events, _WITH_FIELDS),
    ):
        if is_set and format not in formats:
            raise UsageError(f"{option} cannot apply to {name}, which is read as {format}")


def format_of(name: str, head: bytes, options: CorpusOptions) -> str:
    """Returns "text", "csv" (for TSV too), "jsonl", "json", "parquet" or "wiki". `head` is the
    file's start, as UTF-8. An option that cannot apply to the format is an error."""
    format = "csv" if options.format == "tsv" else options.format
    if format == "auto":
        format = _guessed_format(name, head, options)
        _refuse_lookalike(head, format, options)
    _refuse_idle_options(name, format, options)
    return format
