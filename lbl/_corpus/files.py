"""A file's way to the scanner: unpack, decode, parse."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import IO

from lbl._base.errors import DataError, file_errors, import_extra
from lbl._corpus import corpus_file
from lbl._corpus.pieces import Prepared, Steps, plain_pieces
from lbl._io.archives import is_packed, unpack
from lbl._io.blocks import Blocks, Damaged, from_path, peek
from lbl._io.reading import damage_as_error, spool
from lbl._io.sources import File
from lbl._text import json_records, parquet, parts, tables, wiki
from lbl._text.columns import batched
from lbl._text.decoding import HEAD, decoded, encoding_of
from lbl._text.fields import Unclear
from lbl._text.formats import PARQUET, format_of
from lbl._text.lines import numbered_lines, whole_lines
from lbl._text.options import CorpusOptions
from lbl._text.records import records
from lbl._text.remarks import BROKEN_FILE, LINK, PLAIN, Remark
from lbl._tokens.tokenizer import with_gaps


def _first_look(name: str, head: bytes, options: CorpusOptions) -> tuple[str, str, int]:
    """The format, the encoding, and the length of the byte order mark."""
    encoding, mark = encoding_of(head, options.encoding)
    head = head[mark : 2 * HEAD]
    if encoding != "utf-8" and not head.startswith(PARQUET):
        head = head.decode(encoding, "replace").encode()
    return format_of(name, head, options), encoding, mark


def _how_plain(name: str, options: CorpusOptions) -> Remark:
    more = f", and {options.separator!r} between items" * bool(options.separator)
    more += ", each after its id" * options.leading_id
    return Remark(PLAIN, name, f"plain text, with one document a {options.documents}{more}")


def _with_gaps(text: Blocks, options: CorpusOptions) -> Iterator[bytes]:
    for _, lines in whole_lines(text):
        if external := options.rules.external:
            cut = (external.cut(line.decode()) for line in lines.splitlines())
            yield "".join(re.sub("[\r\n]", " ", line) + "\n" for line in cut).encode()
        else:
            yield with_gaps(lines, options.separator or "")


def _member(
    name: str, data: Blocks, path: str | None, options: CorpusOptions, work_dir: str
) -> Steps:
    """`path` says where the very same bytes lie on disk."""
    head, data = peek(data, HEAD)

    def seekable() -> IO[bytes]:
        with file_errors(f"cannot read {name}"):
            return open(path, "rb") if path else spool(data, f"a copy of {name}", work_dir)

    if corpus_file.begins_one(head):
        yield Remark("", name, "a prepared corpus")
        with damage_as_error(name):
            opened = corpus_file.CorpusFile(seekable(), name)
        yield Prepared(name, opened.corpus())
        return
    if not head:
        next(data, None)  # which raises if it is damaged
    format, encoding, mark = _first_look(name, head, options)
    text = decoded(name, peek(data, mark, mark)[1], encoding, options.errors)
    if format == "parquet":
        import_extra("pyarrow", "parquet")  # before a long download
        with seekable() as file:
            yield from records(name, "row", parquet.read_parquet(name, file, options), options)
        return
    if format == "text":
        yield _how_plain(name, options)
        if not options.leading_id:
            has_gaps = options.separator or options.rules.external
            yield from plain_pieces(name, _with_gaps(text, options) if has_gaps else text, options)
            return
        gap = options.separator or " "
        parsed = batched(row for row in numbered_lines(text) if row[1].replace(gap, "").strip())
    elif format == "csv":
        parsed = tables.read_table(name, text, options)
    elif format == "wiki":
        parsed = batched(wiki.wiki_rows(text, options))
    else:
        parsed = json_records.read_json(name, format, text, options)
    yield from records(name, "line", parsed, options, has_types=format != "csv")


def read_file(
    name: str,
    data: Blocks,
    options: CorpusOptions,
    work_dir: str,
    threads: int = 1,
    file: File | None = None,
) -> Steps:
    path, wanted = file.name if file and file.is_regular else None, file and file.member
    head, data = peek(data, 512)
    is_found, own = not wanted, None if is_packed(head) else path
    for member, content in unpack(name, data, path, work_dir, threads):
        if "/_delta_log/" in f"/{member}":
            raise DataError(
                f"{member} is of a Delta table, which keeps deleted rows; export it as Parquet"
            )
        is_inside = member.startswith(f"{name}/")
        if wanted and is_inside and not f"{member}/".startswith(f"{name}/{wanted}/"):
            continue
        is_found = True
        try:
            steps = content and _member(member, content, own, options, work_dir)
            yield from steps or [Remark(LINK, member)]
        except Damaged as damage:
            what = damage.in_file(member)
            if isinstance(damage, Unclear):
                raise DataError(what) from None
            yield Remark(BROKEN_FILE, what)
    if not is_found:
        raise DataError(f"{name} has no member {wanted!r}")


def is_prose(file: File, options: CorpusOptions) -> bool:
    """Whether it is plain UTF-8 that can be cut at any space."""
    head = parts.bytes_at(file.name, 0)
    needs_whole_lines = options.rules.keeps_spaces or options.leading_id
    if needs_whole_lines or corpus_file.begins_one(head) or is_packed(head):
        return False
    try:
        return _first_look(file.name, head, options)[:2] == ("text", "utf-8")
    except Damaged:  # `read_file` says why
        return False


def read_part(
    file: File, at: int, size: int, whole_documents: bool, options: CorpusOptions
) -> Steps:
    """Of prose, from the first cut in so many bytes to the first after them."""
    end = parts.DOCUMENT_ENDS[options.documents] if whole_documents else parts.TOKEN_END
    if bounds := parts.bounds(file, at, size, end):
        start, stop = bounds[0] or encoding_of(parts.bytes_at(file.name, 0, 4), None)[1], bounds[1]
        before = functools.partial(parts.lines_before, file, start)
        data = from_path(file.name, start, stop, parts.LONGEST_BLOCK)
        text = decoded(file.name, data, "utf-8", options.errors, before)
        first, last = whole_documents or not at, whole_documents or stop is None
        yield _how_plain(file.name, options)
        yield from plain_pieces(file.name, text, options, first, last)
