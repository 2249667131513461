"""Reads records from JSON Lines, from one JSON array, or from objects that span lines."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from lbl._io.blocks import Blocks, Damaged, peek
from lbl._io.locations import suffix
from lbl._text import wiki
from lbl._text._json import ObjectSplitter
from lbl._text.columns import Columns, Layout, Parsed, batched, interleaved
from lbl._text.fields import Objects, Unclear
from lbl._text.json_values import Values, values_of_lines, values_of_stream
from lbl._text.lines import blocks_of_lines, long_line_at
from lbl._text.options import CorpusOptions
from lbl._text.packed import columns_of

# How JSON begins if it is no JSON Lines: as an array of records, or with a value that spans lines.
SPREAD = re.compile(rb'\s*(\[\s*(\{|\[)|[{[]\s*[\r\n]\s*")')
_HEAD = 4096  # bytes
_REMARK_AND_TWO_BATCHES = 3  # enough to tell whether a file has a second record


def _unescaped(values: Values) -> Values:
    """Yields the values, with HTML's entities replaced in the records that WikiExtractor wrote."""
    for line, value in values:
        if type(value) is dict and "?curid=" in str(value.get("url")) and "title" in value:
            for key in ("title", "text"):
                if type(value.get(key)) is str:
                    value[key] = wiki.unescaped(value[key])
        yield line, value


def _first_line_apart(texts: Iterator[bytes]) -> Iterator[bytes]:
    """Yields the first line by itself, since its record settles which fields are wanted."""
    first = next(texts, b"")
    end = first.find(b"\n") + 1
    yield from filter(None, (first[:end], first[end:]))
    yield from texts


def _splitter(objects: Objects) -> ObjectSplitter:
    """Returns a splitter for the records that are like the last one that `objects` has seen."""
    keys = [] if objects.is_settled else objects.keys
    return ObjectSplitter(list(map(str, objects.fields)), list(map(str, keys)))


def _read_lines(head: bytes, blocks: Blocks, options: CorpusOptions) -> Parsed:
    """The compiled splitter reads the usual lines, and leaves the odd ones to Python's decoder."""
    if SPREAD.match(head):
        raise Damaged('this is JSON, but not JSON Lines; set format="json" (--format json)', 1)
    objects = Objects(options, "JSON Lines")
    layout = Layout.of(options)
    line = 1
    with long_line_at(lambda: line):
        for text in _first_line_apart(blocks_of_lines(blocks)):
            cells, odd, next_line = _splitter(objects).split(text, line)
            usual = layout.columns(*columns_of(cells))
            for stretch in interleaved(usual, odd):
                if isinstance(stretch, Columns):
                    yield stretch
                    continue
                odd_lines = ((number, text[start:stop]) for _, number, start, stop in stretch)
                values = _unescaped(values_of_lines(odd_lines))
                yield from batched(objects.rows(values), layout)
            line = next_line


def _read_stream(blocks: Blocks, options: CorpusOptions) -> Parsed:
    values = _unescaped(values_of_stream(blocks))
    return batched(Objects(options, "JSON").rows(values), Layout.of(options))


def _unless_one_object_of_lists(parsed: Parsed, format: str) -> Parsed:
    """Returns the same batches, but raises `Unclear` if the only record's text is a list."""
    first = list(itertools.islice(parsed, _REMARK_AND_TWO_BATCHES))
    texts = [text for batch in first if isinstance(batch, Columns) for text in batch.texts]
    if len(texts) == 1 and type(texts[0]) is list:
        raise Unclear(
            "its one object may hold columns, or one document; save a record for each row, or "
            f'for one document set format="{format}" (--format)'
        )
    return itertools.chain(first, parsed)


def read_json(name: str, format: str, blocks: Blocks, options: CorpusOptions) -> Parsed:
    """Takes the UTF-8 of a file whose `format` is "jsonl" or "json". Returns an iterator over
    batches of its records, and a remark on the text's field."""
    head, blocks = peek(blocks, _HEAD)
    if format == "jsonl":
        parsed = _read_lines(head, blocks, options)
    else:
        parsed = _read_stream(blocks, options)
    if options.format == "auto" and suffix(name) == ".json" and head.lstrip().startswith(b"{"):
        return _unless_one_object_of_lists(parsed, format)
    return parsed
