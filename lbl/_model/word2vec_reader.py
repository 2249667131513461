"""Reads anybody's word2vec text or binary file. The content says which it is."""

from __future__ import annotations

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, warn
from lbl._io.blocks import BlockFile, Blocks, peek
from lbl._model import fasttext

_HEADER = re.compile(rb"[ \t]*(\d{1,15})[ \t]+(\d{1,7})[ \t]*\r?\n")
_NUMBER = re.compile(rb"[+-]?\.?\d[\d.eE+-]*")
_LONGEST_LINE = 1 << 24
Rows = Iterator[tuple[str, bytes, Floats]]  # place, key, vector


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
        if not (fields := line.split()):
            continue
        place = f"{name}, line {number}"
        if first_line > 1 and not line.endswith(b"\n"):
            warn(f"{place} has no line end, so its last number may be cut short")
        if len(fields) > dim + 1 and not _NUMBER.fullmatch(fields[-dim - 1]):
            fields[:-dim] = [b" ".join(fields[:-dim])]  # a key with spaces, as GloVe has some
        elif len(fields) == dim and line[:1] in b" \t":
            fields.insert(0, b"")  # published files have an empty key, or one that is a space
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


def read_vectors(name: str, blocks: Blocks) -> tuple[list[str], Floats]:
    """Text without the first line of sizes, as GloVe writes it, is read too."""
    head, blocks = peek(blocks, 1 << 20)
    if head.startswith(fasttext.MAGIC):
        raise DataError(
            f"{name} is in fastText's own format; give its .vec file, or what -o or --save-model "
            "writes"
        )
    if re.match(rb"\x80[\x02-\x05]", head):
        mend = "save the vectors in word2vec's format"
        if b"gensim" in head[:1024]:
            mend = "in gensim, export it with model.wv.save_word2vec_format(PATH, binary=True)"
        raise DataError(f"{name} is a pickle, which is never opened, as it can run code; {mend}")
    file = io.BufferedReader(BlockFile(blocks))
    if head.startswith(codecs.BOM_UTF8):
        head = head[len(file.read(3)) :]
    count = None
    if header := _HEADER.match(head):
        count, dim = int(header[1]), int(header[2])
        file.read(header.end())
        is_text = _looks_like_text(head[header.end() :], dim)
        rows = _text_rows(file, name, 2, dim) if is_text else _binary_rows(file, name, dim)
    else:
        fields = head.partition(b"\n")[0].split()
        dim = len(fields) - 1
        if dim < 2 or not _NUMBER.fullmatch(fields[-1]):
            raise DataError(f"{name}, line 1: this is neither a word2vec file nor an lbl model")
        rows = _text_rows(file, name, 1, dim)

    words: list[str] = []
    numbers = bytearray()  # grows in place, and a wrong count cannot make it huge
    place = f"{name}, line 1"
    for place, key, vector in rows:
        if len(words) == count:
            raise DataError(
                f"{place}: there are more vectors than the {count} that line 1 promises"
            )
        if not np.isfinite(vector).all():
            raise DataError(f"{place}: a number is not finite")
        words.append(key.decode(errors="replace"))
        numbers += vector.tobytes()
    if not words or not dim or len(words) < (count or 0):
        raise DataError(f"{place}: the file ends after {len(words)} of its {count} vectors")
    return words, np.frombuffer(numbers, np.float32).reshape(-1, dim)
