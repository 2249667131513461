"""Reads WikiExtractor's output, in which each article stands between `<doc ...>` and `</doc>`."""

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
_CLOSING = "</doc>"
_NEVER_CLOSED = "this <doc> has no </doc>"
_ENTITY = re.compile("&(?:amp|lt|gt|quot);")


def unescaped(text: str) -> str:
    """Returns the text with the four HTML entities that WikiExtractor writes as characters."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


class _Article:
    """A `<doc>` whose end has not been read yet."""

    def __init__(self, first_line: int, article_id: str | Broken | None) -> None:
        self.first_line = first_line
        self._id = article_id
        self.lines: list[str] = []
        self.size = 0  # in characters

    def row(self) -> Row:
        text = unescaped("".join(self.lines))
        if self._id is None:
            return self.first_line, text
        return self.first_line, text, self._id


def _id_in(tag: str, attribute: re.Pattern[str], options: CorpusOptions) -> str | Broken | None:
    """An id may be missing, unless the user has named its attribute."""
    if found := attribute.search(tag):
        return html.unescape(found["value"])
    if options.id_field:
        return Broken(f"this <doc> has no {options.id_field!r}")
    return None


def _article_rows(blocks: Blocks, options: CorpusOptions) -> Iterator[Row]:
    id_name = re.escape(options.id_field or "id")
    id_attribute = re.compile(rf"""(?i)\s{id_name}=(["'])(?P<value>.+?)\1[\s>]""")
    article: _Article | None = None
    has_reported_stray_text = False  # since the last article
    for number, line in numbered_lines(blocks):
        if opening := OPENING.match(line):
            if article is not None:
                yield article.first_line, Broken(_NEVER_CLOSED)
            article = _Article(number, _id_in(opening[0], id_attribute, options))
            has_reported_stray_text = False
            line = line[opening.end() :]
        if article is None:
            if line.strip() and not has_reported_stray_text:
                has_reported_stray_text = True
                yield number, Broken("text outside any <doc>")
            continue
        article.size += len(line)
        if article.size > LONGEST_RECORD:
            raise Damaged(TOO_LONG, article.first_line)
        stripped = line.rstrip()
        if stripped.endswith(_CLOSING):
            article.lines.append(stripped.removesuffix(_CLOSING))
            yield article.row()
            article = None
        else:
            article.lines.append(line)
    if article is not None:
        yield article.first_line, Broken(_NEVER_CLOSED)


def wiki_rows(blocks: Blocks, options: CorpusOptions) -> Iterator[Row | Remark]:
    """Yields a remark on the format, and then a row for each article: its first line, its text and
    any id. An article that never ends, and text between articles, have a `Broken` for the text."""
    yield Remark(FIELDS, "", "WikiExtractor's <doc> format")
    yield from _article_rows(blocks, options)
