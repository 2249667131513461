"""All that a `Vectors` holds, and the file that holds it. docs/serving.md describes the format."""

from __future__ import annotations

import functools
import json
import math
import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import DataError, UsageError, file_errors
from lbl._base.labels import Labels
from lbl._base.options import integer
from lbl._base.threads import slices
from lbl._serving.embedding import Embedder
from lbl._serving.topics import Topics
from lbl._serving.words import ListedWords, StoredWords, Words
from lbl._subwords.ngram_table import NgramTable
from lbl._text.options import stored_rules
from lbl._tokens.rules import Rules
from lbl._version import VERSION

FORMAT_VERSION = 2
_TYPES = {"I64": "<i8", "U32": "<u4", "F32": "<f4", "F16": "<f2", "U8": "|u1"}  # safetensors' names
_MATRICES = ("vectors", "ngrams", "target_ngrams", "topic_rows", "embed_vectors", "embed_ngrams")
_LEAST_IN_HALF = 1e-5  # float16 has steps of 6e-8, which would turn a shorter vector
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True, eq=False)
class Contents:
    """What takes time to make is made when it is first asked for."""

    words: Words
    vectors: Floats
    counts: Counts | None
    rules: Callable[[], Rules | None]  # None for other people's vectors
    ngram_table: NgramTable | None
    embedder: Callable[[], Embedder]

    @classmethod
    def foreign(cls, words: list[str], vectors: Floats) -> Contents:
        """They have no counts, so the words are taken to be in order of frequency (Zipf's law)."""
        vectors = np.ascontiguousarray(vectors, np.float32)

        def embedder() -> Embedder:
            return Embedder.of(vectors, 2**40 // np.arange(1, len(words) + 1), None)

        words_and_rows = ListedWords(Labels(words))
        return cls(words_and_rows, vectors, None, lambda: None, None, functools.cache(embedder))


def _check_halves(halves: Floats, rows: Floats, are_words: bool) -> None:
    """An n-gram's row may be tiny, since it is only ever added to others."""
    largest = np.abs(rows).max(axis=1)
    are_too_small = are_words and ((largest > 0) & (largest < _LEAST_IN_HALF)).any()
    if are_too_small or np.isinf(halves).any():
        what = "too small for" if are_too_small else "beyond"
        raise UsageError(f'these vectors have numbers {what} float16; leave dtype="float32"')


def serialized(contents: Contents, dtype: str) -> Iterator[bytes]:
    embedder, ngram_table, rules = contents.embedder(), contents.ngram_table, contents.rules()
    is_apart = embedder.vectors is not contents.vectors
    given = {
        **contents.words.arrays(),
        "counts": contents.counts,
        "vectors": contents.vectors,
        "rules": np.frombuffer(json.dumps(rules and rules.stored()).encode(), np.uint8),
        "known_ngrams": ngram_table.known() if ngram_table else None,
        **dict(
            zip(
                ("ngrams", "target_ngrams"),
                ngram_table.buckets if ngram_table else (),
                strict=False,
            )
        ),
        "shares": embedder.shares,
        **{f"topic_{name}": array for name, array in embedder.topics._asdict().items()},
        "embed_vectors": embedder.vectors if is_apart else None,
        "embed_ngrams": embedder.ngram_table.buckets[0]
        if is_apart and ngram_table and embedder.ngram_table
        else None,
    }
    arrays: dict[str, Any] = {name: array for name, array in given.items() if array is not None}
    types = {name: np.dtype(dtype if name in _MATRICES else a.dtype) for name, a in arrays.items()}
    order = sorted(arrays, key=lambda name: -types[name].itemsize)  # which keeps each aligned
    about = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "ngram_lengths": ngram_table and ngram_table.lengths,
    }
    header: dict[str, Any] = {"__metadata__": {"lbl": json.dumps(about)}}
    end, names = 0, {code: name for name, code in _TYPES.items()}
    for name in order:
        span = [end, end := end + arrays[name].size * types[name].itemsize]
        header[name] = {
            "dtype": names[types[name].str],
            "shape": arrays[name].shape,
            "data_offsets": span,
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)
    yield len(text).to_bytes(8, "little") + text
    for name in order:
        for some in slices(len(arrays[name]), max((1 << 22) // max(arrays[name][:1].nbytes, 1), 1)):
            with np.errstate(all="ignore"):
                block = arrays[name][some].astype(types[name])
            if block.dtype == np.float16:
                _check_halves(block, arrays[name][some], name.endswith("vectors"))
            yield block.tobytes()


def begins_one(head: bytes) -> bool:
    """Whether a file that starts so is in safetensors' format, or what is left of one."""
    return len(head) > 2 and b"\0\0\0\0{".startswith(head[4:9]) and b"\0" in head[2:4]


def mapped(file: IO[bytes], name: str) -> Contents:
    with file_errors(f"cannot read {name}"):
        return parsed(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), name)


def _arrays(data: Any, header: dict[str, Any], start: int) -> dict[str, Any]:
    arrays = {}
    for key, entry in header.items():
        shape = [integer(0)(key, size) for size in entry["shape"]]
        first, last = entry["data_offsets"]
        array = np.frombuffer(
            data, _TYPES[entry["dtype"]], math.prod(shape), start + integer(0)(key, first)
        )
        if array.nbytes != last - first or not array.flags.aligned:
            raise ValueError(f"{key} is out of place")
        arrays[key] = array.reshape(shape)
    n_words, _ = arrays["vectors"].shape
    rows = {"word_offsets": n_words + 1, "counts": n_words, "embed_vectors": n_words}
    codes = {
        "words": "|u1",
        "rules": "|u1",
        "word_offsets": "<i8",
        "counts": "<i8",
        "word_slots": "<u4",
        "known_ngrams": "<u4",
    }
    for key, array in arrays.items():
        is_typed = (
            array.dtype.kind == "f" and array.ndim == 2 and array.size
            if key in _MATRICES
            else (key not in codes or (array.dtype == codes[key] and array.ndim == 1))
        )
        if not is_typed or len(array) != rows.get(key, len(array)):
            raise ValueError(f"{key} has the wrong type or shape")
    return arrays


def parsed(data: Any, name: str) -> Contents:
    """Only the header is read, and every array's place and shape checked."""

    def damaged(error: Exception) -> DataError:
        return DataError(f"{name} has been altered or damaged ({error})")

    def rules() -> Rules | None:
        try:
            stored = json.loads(arrays["rules"].tobytes())
            return None if stored is None else stored_rules(stored)
        except _FAULTS as error:
            raise damaged(error) from error

    cut_off = DataError(f"{name} is cut off; copy it again")
    if len(data) < 9 or (start := 8 + int.from_bytes(data[:8], "little")) > len(data):
        raise cut_off
    try:
        header = json.loads(data[8:start])
        if "lbl" not in (metadata := header.pop("__metadata__", None) or {}):
            raise DataError(f"{name} is a safetensors file, but not one of lbl's vectors")
        if (version := (about := json.loads(metadata["lbl"]))["format_version"]) > FORMAT_VERSION:
            raise DataError(
                f"{name} is in format version {version}, which is newer than the {FORMAT_VERSION} "
                f"that lbl {VERSION} reads; upgrade lbl"
            )
        if (size := start + max(entry["data_offsets"][1] for entry in header.values())) != len(
            data
        ):
            raise cut_off if size > len(data) else ValueError("other bytes follow its end")
        arrays = _arrays(data, header, start)
        vectors, ngram_table = arrays["vectors"], None
        own = arrays.get("embed_vectors", vectors)
        if lengths := about["ngram_lengths"]:
            shortest, longest = (integer(1, 1000)("an n-gram's length", n) for n in lengths)
            known, buckets = (
                arrays["known_ngrams"],
                [arrays[k] for k in ("ngrams", "target_ngrams") if k in arrays],
            )
            ngram_table = NgramTable((shortest, longest), lambda: known, buckets)
        for_embed = (
            ngram_table._replace(buckets=[arrays["embed_ngrams"]])
            if ngram_table and own is not vectors
            else ngram_table
        )
        for matrix, spelling in ((vectors, ngram_table), (own, for_embed)):
            if spelling and sum(part.shape[1] for part in spelling.buckets) != matrix.shape[1]:
                raise ValueError("its n-grams do not match its vectors")
        topics = Topics(
            arrays["topic_rows"], arrays.get("topic_from_vectors"), arrays.get("topic_whitening")
        )
        embedder = Embedder(own, arrays["shares"], topics, for_embed)
        return Contents(
            StoredWords(arrays),
            vectors,
            arrays.get("counts"),
            functools.cache(rules),
            ngram_table,
            lambda: embedder,
        )
    except DataError:
        raise
    except _FAULTS as error:
        raise damaged(error) from error
