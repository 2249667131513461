"""WikiExtractor's `<doc>` output."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator

from lbl._io.blocks import Blocks
from lbl._text.fields import Record
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, split_lines
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions

OPENING = re.compile(rb"""(?:\xef\xbb\xbf)?\s*<doc(?:\s[^\r\n]*?["']\s*)?>""")
_ESCAPED = re.compile("&(?:amp|lt|gt|quot);")
_NEVER_CLOSED = "this <doc> has no </doc>"


def unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda entity: html.unescape(entity[0]), text)


def read_wiki(
    name: str, blocks: Blocks, options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record]:
    chose("WikiExtractor's <doc> format")
    attribute = re.escape(options.id_field or "id").encode()
    id_pattern = re.compile(rb"\s" + attribute + rb"""=(["'])(.+?)\1(?=[\s>])""", re.IGNORECASE)
    text: bytearray | None = None  # of the open document
    id, first, skipping = None, 0, False
    for number, line in enumerate(split_lines(blocks), 1):
        if line is None or (text is not None and len(text) + len(line) > LONGEST_RECORD):
            notes.problem(f"{name}, line {number if text is None else first}", TOO_LONG)
            text, skipping = None, True
        line = line or b""
        if opening := OPENING.match(line):
            if text is not None:
                notes.problem(f"{name}, line {first}", _NEVER_CLOSED)
            found = id_pattern.search(opening[0])
            id, first = html.unescape(found[2].decode()) if found else None, number
            text, line, skipping = bytearray(), line[opening.end() :], False
            if options.id_field and not found:
                notes.problem(f"{name}, line {number}", f"this <doc> has no {options.id_field!r}")
                text, skipping = None, True
        if text is None:
            if line.strip() and not skipping:
                notes.problem(f"{name}, line {number}", "text outside any <doc>")
                skipping = True
        elif (stripped := line.rstrip()).endswith(b"</doc>"):
            text += stripped.removesuffix(b"</doc>")
            yield Record(unescaped(text.decode()), id, first)
            text = None
        else:
            text += line
    if text is not None:
        notes.problem(f"{name}, line {first}", _NEVER_CLOSED)
