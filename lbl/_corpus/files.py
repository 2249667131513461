"""Unpacks, decodes and parses a file. A table becomes `Records`, and plain text `Piece`s."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from lbl._base.errors import DataError, file_errors, import_extra
from lbl._corpus import corpus_file
from lbl._corpus.pieces import Prepared, Steps
from lbl._corpus.plain_pieces import plain_pieces
from lbl._io.archives import is_packed, unpack
from lbl._io.blocks import Blocks, Damaged, from_path, peek
from lbl._io.reading import damage_as_error, spool
from lbl._io.sources import File
from lbl._text import json_records, parquet, parts, tables, wiki
from lbl._text.columns import Parsed, batched
from lbl._text.decoding import HEAD, decoded, encoding_of
from lbl._text.fields import Unclear
from lbl._text.formats import PARQUET, format_of
from lbl._text.lines import numbered_lines, whole_lines
from lbl._text.options import CorpusOptions
from lbl._text.records import records
from lbl._text.remarks import BROKEN_FILE, LINK, PLAIN, PREPARED, Remark
from lbl._tokens.tokenizer import with_gaps

_ARCHIVE_HEAD = 512  # bytes that show whether a file is packed: a tar file's first header
_LONGEST_MARK = 4  # bytes of a byte order mark


class _Look(NamedTuple):
    """What the first bytes of a file show."""

    format: str
    encoding: str
    mark_size: int  # of the byte order mark, or 0


def _first_look(name: str, head: bytes, options: CorpusOptions) -> _Look:
    encoding, mark_size = encoding_of(head, options.encoding)
    head = head[mark_size : 2 * HEAD]
    if encoding != "utf-8" and not head.startswith(PARQUET):
        head = head.decode(encoding, "replace").encode()
    return _Look(format_of(name, head, options), encoding, mark_size)


def _plain_text_remark(name: str, options: CorpusOptions) -> Remark:
    """Returns the remark that says, for the log, how a file of plain text is read."""
    how = f"plain text, with one document a {options.documents}"
    if options.separator:
        how += f", and {options.separator!r} between items"
    if options.leading_id:
        how += ", each after its id"
    return Remark(PLAIN, name, how)


def _with_gaps(text: Blocks, options: CorpusOptions) -> Iterator[bytes]:
    """Yields the text with gaps where the user's tokenizer or separator splits it."""
    for _, lines in whole_lines(text):
        if external := options.rules.external:
            cut = (external.cut(line.decode()) for line in lines.splitlines())
            yield "".join(re.sub("[\r\n]", " ", line) + "\n" for line in cut).encode()
        else:
            yield with_gaps(lines, options.separator or "")


def _read_plain(name: str, text: Blocks, options: CorpusOptions) -> Steps:
    """Yields plain text as pieces, or as records if each line begins with an id."""
    yield _plain_text_remark(name, options)
    if options.leading_id:
        gap = options.separator or " "
        lines = numbered_lines(text)
        rows = ((number, line) for number, line in lines if line.replace(gap, "").strip())
        yield from records(name, "line", batched(rows), options)
    elif options.separator or options.rules.external:
        yield from plain_pieces(name, _with_gaps(text, options), options)
    else:
        yield from plain_pieces(name, text, options)


def _parsed(name: str, format: str, text: Blocks, options: CorpusOptions) -> Parsed:
    """Returns the batches of values that the parser of this format finds in the text."""
    if format == "csv":
        return tables.read_table(name, text, options)
    if format == "wiki":
        return batched(wiki.wiki_rows(text, options))
    return json_records.read_json(name, format, text, options)


def _seekable(name: str, data: Blocks, path: str | None, work_dir: str) -> IO[bytes]:
    """Opens the file at `path`, or without one a copy of `data` in `work_dir`."""
    with file_errors(f"cannot read {name}"):
        return open(path, "rb") if path else spool(data, f"a copy of {name}", work_dir)


def _read_unpacked(
    name: str, data: Blocks, path: str | None, options: CorpusOptions, work_dir: str
) -> Steps:
    """Yields the steps of a file that is no archive and is not compressed. `path` says where the
    very same bytes lie on disk, if they do."""
    head, data = peek(data, HEAD)
    if corpus_file.begins_one(head):
        yield Remark(PREPARED, name, how=PREPARED)
        with damage_as_error(name):
            opened = corpus_file.CorpusFile(_seekable(name, data, path, work_dir), name)
        yield Prepared(name, opened.corpus())
        return
    if not head:
        next(data, None)  # which raises if the file is damaged, and not just empty
    look = _first_look(name, head, options)
    _, after_mark = peek(data, look.mark_size, look.mark_size)
    text = decoded(name, after_mark, look.encoding, options.errors)
    if look.format == "parquet":
        import_extra("pyarrow", "parquet")  # before a long download
        with _seekable(name, data, path, work_dir) as file:
            yield from records(name, "row", parquet.read_parquet(name, file, options), options)
    elif look.format == "text":
        yield from _read_plain(name, text, options)
    else:
        parsed = _parsed(name, look.format, text, options)
        yield from records(name, "line", parsed, options, has_types=look.format != "csv")


def _read_member(
    name: str, data: Blocks | None, path: str | None, options: CorpusOptions, work_dir: str
) -> Steps:
    """Yields the steps of one file that `unpack` has found. A link, which has no `data`, becomes a
    remark, and so does damage."""
    if data is None:
        yield Remark(LINK, name)
        return
    try:
        yield from _read_unpacked(name, data, path, options, work_dir)
    except Unclear as doubt:  # the options are at fault, so the file must not be skipped
        raise DataError(doubt.in_file(name)) from None
    except Damaged as damage:
        yield Remark(BROKEN_FILE, damage.in_file(name))


def _is_wanted(member: str, archive: str, wanted: str) -> bool:
    """Returns whether to read a member, where `wanted` may name the only file or folder to read."""
    if not wanted or not member.startswith(f"{archive}/"):
        return True
    return f"{member}/".startswith(f"{archive}/{wanted}/")


def read_file(
    name: str,
    data: Blocks,
    options: CorpusOptions,
    work_dir: str,
    threads: int = 1,
    file: File | None = None,
) -> Steps:
    """Yields the steps of a file, or of each file in an archive, from its raw `data`.

    `file` is the source, if the data comes from a local path. It may be unpacked on so many
    `threads`. A format that must seek is first copied to `work_dir`, unless it lies on disk.
    """
    path = file.name if file and file.is_regular else None
    wanted = file.member if file else ""
    head, data = peek(data, _ARCHIVE_HEAD)
    unpacked_path = None if is_packed(head) else path
    is_found = False
    for member, content in unpack(name, data, path, work_dir, threads):
        if "/_delta_log/" in f"/{member}":
            raise DataError(
                f"{member} is of a Delta table, which keeps deleted rows; export it as Parquet"
            )
        if _is_wanted(member, name, wanted):
            is_found = True
            yield from _read_member(member, content, unpacked_path, options, work_dir)
    if wanted and not is_found:
        raise DataError(f"{name} has no member {wanted!r}")


def is_prose(file: File, options: CorpusOptions) -> bool:
    """Returns whether the file is plain UTF-8 text that can be cut at any space."""
    head = parts.bytes_at(file.name, 0)
    needs_whole_lines = options.rules.keeps_spaces or options.leading_id
    if needs_whole_lines or corpus_file.begins_one(head) or is_packed(head):
        return False
    try:
        look = _first_look(file.name, head, options)
    except Damaged:  # `read_file` says why
        return False
    return look.format == "text" and look.encoding == "utf-8"


def read_part(
    file: File, at: int, size: int, whole_documents: bool, options: CorpusOptions
) -> Steps:
    """Yields the steps of a part of a file of prose. The part goes from the first cut in the `size`
    bytes at `at` to the first cut after them. A cut is the end of a token, or with
    `whole_documents` the end of a document."""
    cut = parts.DOCUMENT_ENDS[options.documents] if whole_documents else parts.TOKEN_END
    bounds = parts.bounds(file, at, size, cut)
    if bounds is None:  # the part before takes these bytes
        return
    start, stop = bounds
    if start == 0:  # skip any byte order mark
        _, start = encoding_of(parts.bytes_at(file.name, 0, _LONGEST_MARK), None)
    count_lines_before = functools.partial(parts.lines_before, file, start)
    data = from_path(file.name, start, stop, parts.LONGEST_BLOCK)
    text = decoded(file.name, data, "utf-8", options.errors, count_lines_before)
    yield _plain_text_remark(file.name, options)
    is_first = whole_documents or at == 0
    is_last = whole_documents or stop is None
    yield from plain_pieces(file.name, text, options, is_first, is_last)
