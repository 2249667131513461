"""Reads anybody's word2vec text or binary file. The content says which it is."""

from __future__ import annotations

import codecs
import io
import re
import struct
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError
from lbl._io.blocks import BlockFile, Blocks, peek
from lbl._serving.word2vec_rows import (
    NUMBER,
    Rows,
    binary_rows,
    fields_of,
    refuse_sparse,
    text_rows,
)
from lbl._text.decoding import decoded, encoding_of, undecodable
from lbl._text.options import CorpusOptions

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
# fastText's early files have no magic number: twelve small settings, and then a probability.
_EARLY_FASTTEXT = struct.Struct("<12Id")
_SMALL_SETTING = 1 << 27

_HEADER = re.compile(rb"[ \t]*(\d{1,15})[ \t]+(\d{1,7})[ \t]*\r?\n")  # the count, and the dim
_KEY_COLUMN = re.compile(rb"(?i)(word|token|term|key|item|id|index|name|label)s?|")

# How much of a file is looked at, to tell what it is.
_HEAD_BYTES = 1 << 20
_HEAD_LINES = 20
_PICKLE_HEAD_BYTES = 1024
_LEAST_PRINTABLE_BYTES = 256


class _Source(NamedTuple):
    """A file's bytes, in an encoding where spaces and digits are as in ASCII."""

    head: bytes
    blocks: Blocks  # all of the file, the head included
    encoding: str


class _Body(NamedTuple):
    """The rows of a file, and what its first line says of them."""

    rows: Rows
    dim: int
    promised: int | None  # the number of rows; None if the file has no line of sizes


def is_numpys(head: bytes) -> bool:
    """Returns whether a file that starts with `head` is an .npy or an .npz file."""
    return bool(re.match(rb"(?s)\x93NUMPY|PK\x03\x04.{26}[^/]{1,30}\.npy", head))


def _is_fasttexts(head: bytes) -> bool:
    if head.startswith(FASTTEXT_MAGIC):
        return True
    if len(head) < _EARLY_FASTTEXT.size:
        return False
    *settings, sample = _EARLY_FASTTEXT.unpack_from(head)
    return bool(max(settings) < _SMALL_SETTING and 0 < sample <= 1)


def _refuse_other_formats(name: str, head: bytes) -> None:
    if _is_fasttexts(head):
        what = "in fastText's own format; give its .vec file, or what -o or --save-model writes"
    elif is_numpys(head):
        what = "in NumPy's format, where a matrix has no words; save it in word2vec's format"
    elif re.match(rb"\x80[\x02-\x05]", head):
        what = "a pickle, which is never opened, as it can run code; "
        if b"gensim" in head[:_PICKLE_HEAD_BYTES]:
            what += "in gensim, export it with model.wv.save_word2vec_format(PATH, binary=True)"
        else:
            what += "save the vectors in word2vec's format"
    else:
        return
    raise DataError(f"{name} is {what}")


def _source_of(name: str, blocks: Blocks, encoding: str | None, errors: str | None) -> _Source:
    """Takes off a byte order mark, turns UTF-16 and the like into UTF-8, and mends line ends."""
    head, blocks = peek(blocks, _HEAD_BYTES)
    _refuse_other_formats(name, head)
    encoding, mark = encoding_of(head, encoding)
    head, blocks = peek(blocks, _HEAD_BYTES, mark)
    if not head.strip():
        raise DataError(f"{name}, line 1: the file is empty")
    if " ".encode(encoding) != b" ":
        head, blocks = peek(decoded(name, blocks, encoding, errors), _HEAD_BYTES)
        encoding = "utf-8"
    if b"\n" not in head:  # lines may end in a lone CR
        head, blocks = peek((block.replace(b"\r", b"\n") for block in blocks), _HEAD_BYTES)
    return _Source(head, blocks, encoding)


def _looks_like_text(start: bytes, dim: int) -> bool:
    """Returns whether the rows that begin with `start` are text, and not binary."""
    after_key = re.split(rb"[ \t]", start, maxsplit=1)[-1]
    if not after_key:
        return False
    numbers = after_key.partition(b"\n")[0]
    if len(numbers.split()) == dim and re.fullmatch(rb"[\d\s.eE+-]{3,}", numbers):
        return True
    # Raw floats do not stay printable for long.
    sample = after_key[: max(4 * dim, _LEAST_PRINTABLE_BYTES)]
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    return not re.search("[\x00-\x08\x0e-\x1f\ufffd]", text)


def _names_columns(fields: list[bytes]) -> bool:
    """Returns whether a first line is such as `word x y z` or `id 0 1 2`."""
    key, *values = fields
    if not _KEY_COLUMN.fullmatch(key):
        return False
    counting = [b"%d" % number for number in range(len(values) + 1)]
    return values in (counting[:-1], counting[1:]) or not all(map(NUMBER.fullmatch, values))


def _body_without_sizes(name: str, head: bytes, file: io.BufferedReader[BlockFile]) -> _Body:
    """Takes a file that has no line of sizes. Such a file must be text."""
    lines = [fields_of(line) for line in head.splitlines()[:_HEAD_LINES] if line.strip()]
    lines = lines or [[b""]]
    refuse_sparse(f"{name}, line 1", lines[0])
    dim = len(lines[0]) - 1
    has_names = _names_columns(lines[0])
    first_row = lines[1] if has_names and len(lines) > 1 else lines[0]
    if dim < 2 or not NUMBER.fullmatch(first_row[-1]):
        raise DataError(f"{name}, line 1: this is neither a word2vec file nor an lbl model")
    keys = [fields[0] for fields in lines]
    if all(map(NUMBER.fullmatch, keys)) and any(b"." in key for key in keys):
        raise DataError(
            f"{name} has numbers but no words; put each word before its row (the Embedding "
            "Projector keeps them in a second file)"
        )
    first_line = 1
    if has_names:
        file.readline()
        first_line = 2
    return _Body(text_rows(file, name, first_line, dim), dim, promised=None)


def _body_of(name: str, source: _Source) -> _Body:
    file = io.BufferedReader(BlockFile(source.blocks))
    header = _HEADER.match(source.head)
    if not header:
        return _body_without_sizes(name, source.head, file)
    count, dim = map(int, header.groups())
    file.read(header.end())
    if _looks_like_text(source.head[header.end() :], dim):
        return _Body(text_rows(file, name, first_line=2, dim=dim), dim, count)
    return _Body(binary_rows(file, name, dim), dim, count)


def _gathered(
    name: str, body: _Body, encoding: str, errors: str | None
) -> tuple[list[str], Floats]:
    """Checks all the rows, and returns the distinct words and their matrix."""
    rows, dim, count = body
    on_bad_bytes = "replace" if errors in ("repair", "skip") else "strict"
    words: dict[str, None] = {}  # a set that keeps its order
    numbers = bytearray()  # grows in place, and a wrong count cannot make it huge
    n_rows = 0
    place = f"{name}, line 1"
    for place, key, vector in rows:
        if n_rows == count:
            raise DataError(
                f"{place}: there are more vectors than the {count} that line 1 promises"
            )
        n_rows += 1
        if not np.isfinite(vector).all():
            raise DataError(f"{place}: a number is not finite")
        try:
            word = key.decode(encoding, on_bad_bytes)
        except UnicodeError:
            raise undecodable(place, encoding, errors) from None
        if word not in words:
            words[word] = None
            numbers += vector.tobytes()
    if count == 0:
        raise DataError(f"{name}, line 1: the file is empty, with 0 vectors")
    if not words or not dim or n_rows < (count or 0):
        raise DataError(f"{place}: the file ends after {n_rows} of its {count} vectors")
    return list(words), np.frombuffer(numbers, np.float32).reshape(-1, dim)


def read_vectors(
    name: str, blocks: Blocks, options: CorpusOptions | None = None
) -> tuple[list[str], Floats]:
    """Takes the `blocks` of a word2vec file, and returns its words and their vectors.

    Text without the first line of sizes, as GloVe writes it, is read too. Of several rows with one
    key, the first counts. Of the options, `encoding` and `errors` apply. `name` is for messages."""
    encoding = options.encoding if options else None
    errors = options.errors if options else None
    source = _source_of(name, blocks, encoding, errors)
    return _gathered(name, _body_of(name, source), source.encoding, errors)
