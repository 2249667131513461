"""All that a `Vectors` holds, and the safetensors file that holds it.

The metadata's `lbl` is JSON with `format_version`, `written_by` and `ngram_lengths`. Version 1
differs only in its `rules`. The tensors are:

vectors, counts, shares: for each word, its vector, its count, and its share of the text.
words, word_offsets: the words in UTF-8, end to end, and where each begins.
word_slots: a hash table of rows. A word is at its 32-bit FNV-1a hash modulo the length, or in the
    slots that follow. 2^32 - 1 is empty.
rules: JSON, as in a model's file. It is null for other people's vectors.
topic_rows, topic_from_vectors, topic_whitening: what `embed` needs. The last two may be absent.
ngrams, target_ngrams, known_ngrams: with subwords, the n-grams' rows, a second half for the kind
    "both", and the sorted hashes of the words' shortest n-grams.
embed_vectors, embed_ngrams: the model's default kind, for `embed`, where another was saved.
"""

from __future__ import annotations

import functools
import json
import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from lbl._base.arrays import Array, Counts, Floats
from lbl._base.errors import DataError, UsageError, file_errors
from lbl._base.labels import Labels
from lbl._base.options import integer
from lbl._base.threads import slices
from lbl._serving.embedding import Embedder
from lbl._serving.safetensors import FileBytes, JsonObject, Layout, TensorFile, header_bytes
from lbl._serving.topics import Topics
from lbl._serving.words import ListedWords, StoredWords, Words
from lbl._subwords.ngram_table import NgramTable
from lbl._text.options import stored_rules
from lbl._tokens.rules import Rules
from lbl._version import VERSION

FORMAT_VERSION = 2

# The matrices are stored in the type that the user chooses, and these lists in a fixed one.
_MATRICES = ("vectors", "ngrams", "target_ngrams", "topic_rows", "embed_vectors", "embed_ngrams")
_LIST_TYPES = {
    "words": "|u1",
    "rules": "|u1",
    "word_offsets": "<i8",
    "counts": "<i8",
    "word_slots": "<u4",
    "known_ngrams": "<u4",
}
_BUCKET_KEYS = ("ngrams", "target_ngrams")

_FIRST_ZIPF_COUNT = 2**40  # so high that the last word's count is still far above 1
_LEAST_IN_HALF = 1e-5  # float16 has steps of 6e-8, which would turn a shorter vector
_BYTES_AT_ONCE = 1 << 22
_LONGEST_NGRAM = 1000
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True, eq=False)
class Contents:
    """Words, their vectors, and what `embed` needs. The fields that take time to make are
    functions, which make their value when they are first called."""

    words: Words
    vectors: Floats
    counts: Counts | None
    rules: Callable[[], Rules | None]  # None for other people's vectors
    ngram_table: NgramTable | None
    embedder: Callable[[], Embedder]

    @classmethod
    def foreign(cls, words: list[str], vectors: Floats) -> Contents:
        """Returns the contents for other people's vectors. Those come without counts, so the words
        are taken to be in order of frequency, and to follow Zipf's law."""
        vectors = np.ascontiguousarray(vectors, np.float32)

        def embedder() -> Embedder:
            ranks = np.arange(1, len(words) + 1)
            return Embedder.of(vectors, _FIRST_ZIPF_COUNT // ranks, None)

        return cls(
            words=ListedWords(Labels(words)),
            vectors=vectors,
            counts=None,
            rules=lambda: None,
            ngram_table=None,
            embedder=functools.cache(embedder),
        )

    def with_other_words(self, words: list[str], vectors: Floats, counts: Counts) -> Contents:
        """Returns contents that have nothing of the present ones but their rules for tokens."""
        return Contents(
            words=ListedWords(Labels(words)),
            vectors=vectors,
            counts=counts,
            rules=self.rules,
            ngram_table=None,
            embedder=functools.cache(lambda: Embedder.of(vectors, counts, None)),
        )


def serialized(contents: Contents, dtype: str) -> Iterator[bytes]:
    """Yields the bytes of a vectors file, piece by piece, with the matrices as `dtype`."""
    arrays = _arrays_to_store(contents)
    types = {key: np.dtype(dtype if key in _MATRICES else arrays[key].dtype) for key in arrays}
    order = sorted(arrays, key=lambda key: -types[key].itemsize)  # which keeps each aligned
    about = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "ngram_lengths": contents.ngram_table.lengths if contents.ngram_table else None,
    }
    layouts = {key: Layout(types[key], arrays[key].shape) for key in order}
    yield header_bytes({"lbl": json.dumps(about)}, layouts)
    for key in order:
        yield from _converted_blocks(key, arrays[key], types[key])


def _arrays_to_store(contents: Contents) -> dict[str, Array]:
    embedder = contents.embedder()
    rules = contents.rules()
    rules_text = json.dumps(rules.stored() if rules else None)
    arrays: dict[str, Array | None] = {
        **contents.words.arrays(),
        "counts": contents.counts,
        "vectors": contents.vectors,
        "rules": np.frombuffer(rules_text.encode(), np.uint8),
    }
    if contents.ngram_table:
        arrays["known_ngrams"] = contents.ngram_table.known()
        arrays.update(zip(_BUCKET_KEYS, contents.ngram_table.buckets, strict=False))
    arrays["shares"] = embedder.shares
    arrays["topic_rows"] = embedder.topics.rows
    arrays["topic_from_vectors"] = embedder.topics.from_vectors
    arrays["topic_whitening"] = embedder.topics.whitening
    if embedder.vectors is not contents.vectors:  # `embed` uses another kind of vectors
        arrays["embed_vectors"] = embedder.vectors
        if contents.ngram_table and embedder.ngram_table:
            arrays["embed_ngrams"] = embedder.ngram_table.buckets[0]
    return {key: array for key, array in arrays.items() if array is not None}


def _converted_blocks(key: str, array: Array, dtype: np.dtype[np.generic]) -> Iterator[bytes]:
    row_bytes = max(array[:1].nbytes, 1)
    rows_at_once = max(_BYTES_AT_ONCE // row_bytes, 1)
    for some in slices(len(array), rows_at_once):
        with np.errstate(all="ignore"):
            block = array[some].astype(dtype)
        if block.dtype == np.float16:
            _check_halves(block, array[some], are_words=key.endswith("vectors"))
        yield block.tobytes()


def _check_halves(halves: Array, rows: Floats, are_words: bool) -> None:
    """Refuses `rows` that did not survive their conversion to `halves`. An n-gram's row may be
    tiny, since it is only ever added to others."""
    largest = np.abs(rows).max(axis=1)
    are_too_small = are_words and ((largest > 0) & (largest < _LEAST_IN_HALF)).any()
    if are_too_small or np.isinf(halves).any():
        what = "too small for" if are_too_small else "beyond"
        raise UsageError(f'these vectors have numbers {what} float16; leave dtype="float32"')


def begins_one(head: bytes) -> bool:
    """Returns whether a file that starts with `head` is in safetensors' format, even if cut off."""
    # The header's size comes first, in eight bytes whose high ones are zeros. Its JSON follows.
    return b"\0" in head[2:4] and b"\0\0\0\0{".startswith(head[4:9])


def mapped(file: IO[bytes], name: str) -> Contents:
    """Maps an open vectors file into memory, and returns its contents. `name` is for messages."""
    with file_errors(f"cannot read {name}"):
        return parsed(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), name)


def parsed(data: FileBytes, name: str) -> Contents:
    """Returns the contents of a vectors file, as views of its `data`. Only the header is read, and
    every array's place and shape checked. `name` is for messages."""
    try:
        return _contents_of(TensorFile(data, name), name)
    except DataError:
        raise
    except _FAULTS as error:
        raise _damaged(name, error) from error


def _damaged(name: str, error: Exception) -> DataError:
    return DataError(f"{name} has been altered or damaged ({error})")


def _contents_of(file: TensorFile, name: str) -> Contents:
    about = _about(file, name)
    arrays = file.arrays()
    _check_shapes(arrays)
    ngram_table = _ngram_table_of(arrays, about)
    embedder = _embedder_of(arrays, ngram_table)

    def rules() -> Rules | None:
        try:
            stored = json.loads(arrays["rules"].tobytes())
            return None if stored is None else stored_rules(stored)
        except _FAULTS as error:
            raise _damaged(name, error) from error

    return Contents(
        words=StoredWords(arrays),
        vectors=arrays["vectors"],
        counts=arrays.get("counts"),
        rules=functools.cache(rules),
        ngram_table=ngram_table,
        embedder=lambda: embedder,
    )


def _about(file: TensorFile, name: str) -> JsonObject:
    """Returns lbl's own part of the header, if this release can read the file."""
    if "lbl" not in file.metadata:
        raise DataError(f"{name} is a safetensors file, but not one of lbl's vectors")
    about: JsonObject = json.loads(file.metadata["lbl"])
    version = about["format_version"]
    if version > FORMAT_VERSION:
        raise DataError(
            f"{name} is in format version {version}, which is newer than the {FORMAT_VERSION} "
            f"that lbl {VERSION} reads; upgrade lbl"
        )
    return about


def _has_right_type(key: str, array: Array) -> bool:
    if key in _MATRICES:
        return array.dtype.kind == "f" and array.ndim == 2 and array.size > 0
    if key in _LIST_TYPES:
        return bool(array.dtype == _LIST_TYPES[key]) and array.ndim == 1
    return True


def _check_shapes(arrays: dict[str, Array]) -> None:
    n_words, _ = arrays["vectors"].shape
    lengths = {"word_offsets": n_words + 1, "counts": n_words, "embed_vectors": n_words}
    for key, array in arrays.items():
        if not _has_right_type(key, array) or len(array) != lengths.get(key, len(array)):
            raise ValueError(f"{key} has the wrong type or shape")


def _check_width(ngram_table: NgramTable, vectors: Floats) -> None:
    if sum(buckets.shape[1] for buckets in ngram_table.buckets) != vectors.shape[1]:
        raise ValueError("its n-grams do not match its vectors")


def _ngram_table_of(arrays: dict[str, Array], about: JsonObject) -> NgramTable | None:
    if not about["ngram_lengths"]:
        return None
    check = integer(1, _LONGEST_NGRAM)
    shortest, longest = (check("an n-gram's length", length) for length in about["ngram_lengths"])
    known = arrays["known_ngrams"]
    buckets = [arrays[key] for key in _BUCKET_KEYS if key in arrays]
    ngram_table = NgramTable((shortest, longest), lambda: known, buckets)
    _check_width(ngram_table, arrays["vectors"])
    return ngram_table


def _embedder_of(arrays: dict[str, Array], ngram_table: NgramTable | None) -> Embedder:
    vectors = arrays["vectors"]
    if "embed_vectors" in arrays:
        vectors = arrays["embed_vectors"]
        if ngram_table:
            ngram_table = ngram_table._replace(buckets=[arrays["embed_ngrams"]])
            _check_width(ngram_table, vectors)
    topics = Topics(
        arrays["topic_rows"], arrays.get("topic_from_vectors"), arrays.get("topic_whitening")
    )
    return Embedder(vectors, arrays["shares"], topics, ngram_table)
