"""WikiExtractor's `<doc>` output."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from lbl._io.blocks import Blocks, Damaged
from lbl._text.columns import Row
from lbl._text.faults import Broken
from lbl._text.lines import LONGEST_RECORD, TOO_LONG, numbered_lines
from lbl._text.options import CorpusOptions
from lbl._text.remarks import FIELDS, Remark

OPENING = re.compile(r"""\ufeff?\s*<doc(?:\s[^\r\n]*?["']\s*)?>""")
_NEVER_CLOSED = "this <doc> has no </doc>"


def unescaped(text: str) -> str:
    return re.sub("&(?:amp|lt|gt|quot);", lambda entity: html.unescape(entity[0]), text)


def wiki_rows(blocks: Blocks, options: CorpusOptions) -> Iterator[Row | Remark]:
    yield Remark(FIELDS, "", "WikiExtractor's <doc> format")
    attribute = re.compile(rf"""(?i)\s{re.escape(options.id_field or "id")}=(["'])(.+?)\1[\s>]""")
    text, size, ids, first, is_astray = list[str](), 0, list[object](), 0, False
    for number, line in numbered_lines(blocks):
        if opening := OPENING.match(line):
            if first:
                yield first, Broken(_NEVER_CLOSED)
            ids = [html.unescape(found[2])] if (found := attribute.search(opening[0])) else []
            if options.id_field and not ids:
                ids = [Broken(f"this <doc> has no {options.id_field!r}")]
            text, size, first, is_astray, line = [], 0, number, False, line[opening.end() :]
        if not first:
            if line.strip() and not is_astray:
                is_astray = True
                yield number, Broken("text outside any <doc>")
        elif (size := size + len(line)) > LONGEST_RECORD:
            raise Damaged(TOO_LONG, first)
        elif (stripped := line.rstrip()).endswith("</doc>"):
            yield first, unescaped("".join(text) + stripped.removesuffix("</doc>")), *ids
            first = 0
        else:
            text.append(line)
    if first:
        yield first, Broken(_NEVER_CLOSED)
