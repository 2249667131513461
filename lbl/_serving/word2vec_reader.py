"""Reads anybody's word2vec text or binary file. The content says which it is."""

from __future__ import annotations

import codecs
import io
import itertools
import re
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, warn
from lbl._io.blocks import BlockFile, Blocks, peek
from lbl._text.decoding import decoded, encoding_of, undecodable
from lbl._text.options import CorpusOptions

_HEADER = re.compile(rb"[ \t]*(\d{1,15})[ \t]+(\d{1,7})[ \t]*\r?\n")
_NUMBER = re.compile(rb"[+-]?\.?\d[\d.eE+-]*")
_KEY_COLUMN = re.compile(rb"(?i)(word|token|term|key|item|id|index|name|label)s?|")
_SPARSE = re.compile(rb"\d+:[\d.eE+-]+")
_IS_SPARSE = "these are sparse index:value rows; write out all numbers"
FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_LONGEST_LINE = 1 << 24
Rows = Iterator[tuple[str, bytes, Floats]]  # place, key, vector


def _fields(line: bytes) -> list[bytes]:
    """A first tab ends the key, which may then hold spaces."""
    key, _, numbers = line.partition(b"\t")
    return [key, *numbers.split()] if numbers.strip() else line.split()


def _looks_like_text(start: bytes, dim: int) -> bool:
    """Raw floats do not stay printable for long."""
    first = re.split(rb"[ \t]", start, maxsplit=1)[-1]
    numbers = first.partition(b"\n")[0]
    if len(numbers.split()) == dim and re.fullmatch(rb"[\d\s.eE+-]{3,}", numbers):
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(first[: max(4 * dim, 256)])
    return bool(first) and not re.search("[\x00-\x08\x0e-\x1f\ufffd]", text)


def _text_rows(file: IO[bytes], name: str, first_line: int, dim: int) -> Rows:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), first_line):
        if not (fields := _fields(line)):
            continue
        place = f"{name}, line {number}"
        if first_line > 1 and not line.endswith(b"\n"):
            warn(f"{place} has no line end, so its last number may be cut short")
        if len(fields) > dim + 1 and not _NUMBER.fullmatch(fields[-dim - 1]):
            fields[:-dim] = [b" ".join(fields[:-dim])]  # a key with spaces, as GloVe has some
        elif len(fields) == dim and line[:1] in b" \t":
            fields.insert(0, b"")  # published files have an empty key, or one that is a space
        if fields[1:] and _SPARSE.fullmatch(fields[-1]):
            raise DataError(f"{place}: {_IS_SPARSE}")
        if len(fields) != dim + 1:
            raise DataError(f"{place}: expected a word and {dim} numbers, not {len(fields) - 1}")
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields[1:], np.float32)
        except ValueError:
            raise DataError(f"{place}: one of its {dim} values is not a number") from None
        yield place, fields[0], vector


def _binary_rows(file: io.BufferedReader[BlockFile], name: str, dim: int) -> Rows:
    for number in itertools.count(1):
        place, key = f"{name}, vector {number} (line {number + 1})", b""
        while (ahead := file.peek(1)[:256]) and not key.endswith(b" ") and len(key) < 1 << 16:
            key += file.read(ahead.find(b" ") + 1 or len(ahead))
        if not key.strip() and not file.peek(1):
            return
        data = file.read(4 * dim)
        if len(data) < 4 * dim or not key.endswith(b" "):
            raise DataError(f"{place}: the file is cut off or damaged")
        key = key[:-1].removeprefix(b"\n")
        if b"\n" in key:
            raise DataError(f"{place}: the file is damaged, or the key before this one has a space")
        yield place, key, np.frombuffer(data, "<f4")


def _refuse_other_formats(name: str, head: bytes) -> None:
    # fastText's early files have no magic number: twelve small settings, and then a probability.
    *settings, sample = struct.unpack("<12Id", head[:56].ljust(56, b"\xff"))
    if head.startswith(FASTTEXT_MAGIC) or (max(settings) < 1 << 27 and 0 < sample <= 1):
        what = "in fastText's own format; give its .vec file, or what -o or --save-model writes"
    elif is_numpys(head):
        what = "in NumPy's format, where a matrix has no words; save it in word2vec's format"
    elif re.match(rb"\x80[\x02-\x05]", head):
        what = "a pickle, which is never opened, as it can run code; "
        if b"gensim" in head[:1024]:
            what += "in gensim, export it with model.wv.save_word2vec_format(PATH, binary=True)"
        else:
            what += "save the vectors in word2vec's format"
    else:
        return
    raise DataError(f"{name} is {what}")


def is_numpys(head: bytes) -> bool:
    return bool(re.match(rb"(?s)\x93NUMPY|PK\x03\x04.{26}[^/]{1,30}\.npy", head))


def _dim_of_headless(name: str, head: bytes) -> tuple[int, bool]:
    """And whether the first line only names the columns."""
    rows = [_fields(line) for line in head.splitlines()[:20] if line.strip()] or [[b""]]
    key, *values = rows[0]
    is_counting = values in ([b"%d" % (n + first) for n in range(len(values))] for first in (0, 1))
    has_names = bool(_KEY_COLUMN.fullmatch(key)) and (
        is_counting or not all(map(_NUMBER.fullmatch, values))
    )
    if values and _SPARSE.fullmatch(values[-1]):
        raise DataError(f"{name}, line 1: {_IS_SPARSE}")
    if len(values) < 2 or not _NUMBER.fullmatch(rows[has_names and len(rows) > 1][-1]):
        raise DataError(f"{name}, line 1: this is neither a word2vec file nor an lbl model")
    if all(_NUMBER.fullmatch(row[0]) for row in rows) and any(b"." in row[0] for row in rows):
        raise DataError(
            f"{name} has numbers but no words; put each word before its row (the Embedding "
            "Projector keeps them in a second file)"
        )
    return len(values), has_names


def read_vectors(
    name: str, blocks: Blocks, options: CorpusOptions | None = None
) -> tuple[list[str], Floats]:
    """Text without the first line of sizes, as GloVe writes it, is read too. The first row of a
    key counts. Of the options, `encoding` and `errors` apply."""
    head, blocks = peek(blocks, 1 << 20)
    _refuse_other_formats(name, head)
    errors = options.errors if options else None
    encoding, mark = encoding_of(head, options.encoding if options else None)
    head, blocks = peek(blocks, 1 << 20, mark)
    if not head.strip():
        raise DataError(f"{name}, line 1: the file is empty")
    if " ".encode(encoding) != b" ":
        (head, blocks), encoding = peek(decoded(name, blocks, encoding, errors), 1 << 20), "utf-8"
    if b"\n" not in head:  # lines may end in a lone CR
        head, blocks = peek((block.replace(b"\r", b"\n") for block in blocks), 1 << 20)
    file = io.BufferedReader(BlockFile(blocks))
    count = None
    if header := _HEADER.match(head):
        count, dim = int(header[1]), int(header[2])
        file.read(header.end())
        is_text = _looks_like_text(head[header.end() :], dim)
        rows = _text_rows(file, name, 2, dim) if is_text else _binary_rows(file, name, dim)
    else:
        dim, has_names = _dim_of_headless(name, head)
        if has_names:
            file.readline()
        rows = _text_rows(file, name, 1 + has_names, dim)

    words, n_rows = dict[str, None](), 0
    numbers = bytearray()  # grows in place, and a wrong count cannot make it huge
    place = f"{name}, line 1"
    for place, key, vector in rows:
        if (n_rows := n_rows + 1) - 1 == count:
            raise DataError(
                f"{place}: there are more vectors than the {count} that line 1 promises"
            )
        if not np.isfinite(vector).all():
            raise DataError(f"{place}: a number is not finite")
        try:
            word = key.decode(encoding, "replace" if errors in ("repair", "skip") else "strict")
        except UnicodeError:
            raise undecodable(place, encoding, errors) from None
        if word not in words:
            words[word] = None
            numbers += vector.tobytes()
    if not words or not dim or n_rows < (count or 0):
        if count == 0:
            raise DataError(f"{name}, line 1: the file is empty, with 0 vectors")
        raise DataError(f"{place}: the file ends after {n_rows} of its {count} vectors")
    return list(words), np.frombuffer(numbers, np.float32).reshape(-1, dim)
