"""The small, read-only object that answers queries.

A server should start quickly. So the methods that need the engine or the readers of text import
them when they are first called.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Floats, read_only
from lbl._base.errors import UnknownKeyError, UsageError, UsageTypeError, warn
from lbl._base.labels import escape
from lbl._base.options import PathLike
from lbl._base.system import usable_cpus
from lbl._base.threads import slices
from lbl._io import output
from lbl._io.locations import Transport, transport
from lbl._serving import word2vec
from lbl._serving.alignment import aligned
from lbl._serving.contents import Contents, parsed, serialized
from lbl._serving.coverage import Find, warn_of_gaps
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import Neighbours, lengths, normalized, widened
from lbl._serving.queries import (
    collection,
    is_word,
    one_vector,
    signed_terms,
    unlearned,
)
from lbl._serving.recommending import Recommender
from lbl._serving.short_texts import check_documents, few_tokens
from lbl._text.labels import key_text
from lbl._text.options import decoding, imported_tokenizer
from lbl._tokens.external import ExternalTokenizer
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import LONGEST_TOKEN
from lbl._vectors.files import read_any

if TYPE_CHECKING:
    from lbl._corpus.documents import DocumentIds
    from lbl._vectors.comparison import Comparison

T = TypeVar("T")
_QUERIES_AT_ONCE = 1 << 10
_MOST_PADDED = 10_000  # a topn beyond this and the vocabulary means all words


def refuse_kind(kind: str | None) -> None:
    """For vectors that come without a model."""
    if kind is not None:
        raise UsageError("only a saved model has kinds of vectors to choose from")


class Vectors:
    """Word vectors, and all that queries on them need. It never changes, and threads may share it.

    `Vectors.load` makes one, from what `Model.save_vectors` wrote or from anybody's vectors.
    """

    def __init__(self, contents: Contents) -> None:
        if not isinstance(contents, Contents):
            raise UsageTypeError("use Vectors.load(path)")
        self._contents = contents
        self._neighbours = Neighbours(contents.vectors)
        self._lookup = Lookup(contents)
        self._recommender = Recommender(self._lookup)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        tokenizer: object = None,
        kind: str | None = None,
        encoding: str | None = None,
        errors: str = "strict",
        transport_params: Transport = None,
    ) -> Vectors:
        """Map a vectors file, or read a model, or a word2vec or GloVe file in this `encoding`.

        No code in the file is ever run, so if an external function split the model's text,
        `tokenizer` hands it back. `kind` chooses among a model's vectors.
        """
        with transport(transport_params):
            found = read_any(options.path("path", path), decoding(encoding, errors), None)
        if isinstance(found, Contents):
            refuse_kind(kind)
        else:
            found = found.with_subwords().contents(kind)
        return Vectors(found)._with_tokenizer(tokenizer)

    def __repr__(self) -> str:
        return f"<lbl.Vectors: {len(self):,} words, dim {self._contents.vectors.shape[1]}>"

    def __reduce__(self) -> tuple[Callable[[bytes, object], Vectors], tuple[bytes, object]]:
        """A pickle holds the file's bytes."""
        data = b"".join(serialized(self._contents, self._contents.vectors.dtype.name))
        return _unpickled, (data, self._rules.tokenizer_for_pickle())

    def _with_tokenizer(self, tokenizer: object) -> Vectors:
        if (function := imported_tokenizer(tokenizer)) is None:
            return self
        stored = self._contents.rules() or Rules(ExternalTokenizer.of(function))
        rules = stored.with_function(function)
        return Vectors(dataclasses.replace(self._contents, rules=lambda: rules))

    def __copy__(self, memo: object = None) -> Vectors:
        return self

    __deepcopy__ = __copy__

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent first. Words that a frozen model gained come last."""
        return self._contents.words.all

    @property
    def counts(self) -> Counts | None:
        """How often each of `words` was seen, or None for a file that does not say."""
        return None if self._contents.counts is None else read_only(self._contents.counts)

    def vectors(self) -> Floats:
        """A read-only matrix with a row for each of `words`, in the type that it is stored in."""
        return read_only(self._contents.vectors)

    def __len__(self) -> int:
        return len(self._contents.vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self._lookup.row(word) is not None

    @property
    def _rules(self) -> Rules:
        return self._lookup.rules

    @functools.cached_property
    def _find_token(self) -> Find:
        return self._lookup.for_text(self._rules)

    def index(self, word: object) -> int:
        """A word's row."""
        return self._lookup.index(word)

    def _vector(self, word: object) -> Floats:
        if (row := self._lookup.row(word)) is not None:
            return np.array(self._contents.vectors[row], np.float32)
        ngram_table = self._contents.ngram_table
        text = key_text(word)
        if (
            not (ngram_table and isinstance(text, str))
            or self._rules.key(text) in self._rules.stopped
        ):
            raise self._lookup.absent(word)
        if not (token := self._rules.token(text)):
            raise self._lookup.absent(
                word, f", and is not one word of 1 to {LONGEST_TOKEN:,} bytes without spaces"
            )
        if not ngram_table.can_build([token])[0]:
            raise self._lookup.absent(word, ", and no word there has any of its n-grams")
        return ngram_table.build([token]).ravel()

    def __getitem__(self, words: object) -> Floats:
        """A word's vector, or for a list of words a matrix. Subwords build unknown ones."""
        if isinstance(words, str | bytes) or not isinstance(words, Iterable):
            return self._vector(words)
        rows = [self._vector(word) for word in words]
        return np.array(rows, np.float32).reshape(len(rows), self._contents.vectors.shape[1])

    def tokenize(self, text: str) -> list[str]:
        """A text's tokens, under the rules that the model's own text was read with. Other people's
        vectors have none, so each token comes in the form in which they have it, if they do."""
        tokens = self._rules.split(text)
        if self._contents.rules():
            return tokens
        rows = zip(tokens, map(self._find_token, tokens), strict=True)
        return [token if row is None else self._contents.words[row] for token, row in rows]

    def _direction(self, given: object) -> Floats:
        """A word counts with unit length, and a vector as it is."""
        if is_word(key_text(given)):
            return normalized(self._vector(key_text(given))[None]).ravel()
        return one_vector(given, self._contents.vectors.shape[1], "a word")

    def _warn_of_zeros(self, terms: Iterable[object], directions: Floats) -> None:
        for term, length in zip(terms, lengths(directions), strict=True):
            if not length and is_word(key_text(term)):
                warn(unlearned(term))
                return

    def most_similar(
        self,
        word: object = None,
        *,
        positive: object = (),
        negative: object = (),
        topn: int = 10,
        restrict: int | None = None,
    ) -> list[tuple[str, float]]:
        """(word, cosine) pairs, best first, nearest to `word` + `positive` - `negative`.

        Each term is a word, which counts with unit length and is left out of the answer, or a
        vector, which counts as it is. Answers come from the first `restrict` words.
        """
        count = options.integer(0)("topn", topn)
        first = options.optional(options.integer(0), "restrict", restrict) or None
        terms = signed_terms(word, positive, negative)
        words, weights = zip(*terms, strict=True)
        directions = np.array([self._direction(term) for term in words])
        self._warn_of_zeros(words, directions)
        total = (np.array(weights, np.float32)[:, None] * directions).sum(axis=0)
        rows, cosines = self._neighbours.of_one(total, count, self._lookup.rows(words), first)
        return list(zip(map(self._contents.words.__getitem__, rows), cosines, strict=True))

    def nearest(
        self, queries: object, *, topn: int = 10, exclude: object = None, among: object = None
    ) -> tuple[Counts, Floats]:
        """For words or a matrix of vectors, two arrays with a row for each: rows of the vocabulary
        and cosines, best first. Where there are no more answers, they have -1 and NaN.

        A word is not its own answer. `exclude` has a collection of further words to leave out for
        each query, and `among` limits all answers to some words. Unknown ones there do no harm.
        """
        count = self._answer_count(topn)
        asked = self._query_list(queries)
        excluded = [] if exclude is None else collection("exclude", exclude)
        if exclude is not None and len(excluded) != len(asked):
            raise UsageError(f"exclude has {len(excluded):,} entries, and needs one for each query")
        allowed = self._allowed_rows(among)
        rows = np.empty((len(asked), count), np.int64)
        cosines = np.empty((len(asked), count), np.float32)
        for some in slices(len(asked), _QUERIES_AT_ONCE):
            left_out = [self._lookup.rows([query]) for query in asked[some]]
            for own, words in zip(left_out, excluded[some], strict=False):
                own += self._lookup.known("each entry of exclude", words)
            directions = np.array([self._direction(query) for query in asked[some]])
            self._warn_of_zeros(asked[some], directions)
            rows[some], cosines[some] = self._neighbours.nearest(
                directions, count, left_out, allowed
            )
        return rows, cosines

    def recommend(
        self, histories: Iterable[Iterable[object]], *, topn: int = 10, among: object = None
    ) -> tuple[Counts, Floats]:
        """For lists of items, oldest first, two arrays with a row for each: rows of the vocabulary
        and scores, best first. Where there are no more answers, they have -1 and NaN.

        What a history has is left out of its answers, and unknown items are passed over. An empty
        history gets the most frequent items. `among` limits all answers to some items.
        """
        count = self._answer_count(topn)
        allowed = self._allowed_rows(among)
        has_none = isinstance(allowed, np.ndarray) and not len(allowed)
        if has_none and isinstance(among, Sized) and len(among):
            warn("among has no item of the vocabulary, so there is nothing to recommend")
        return self._recommender.recommend(histories, count, allowed)

    def _answer_count(self, topn: object) -> int:
        count: int = options.integer(0)("topn", topn)
        return len(self) if count > max(len(self), _MOST_PADDED) else count

    def _allowed_rows(self, among: object) -> Counts | slice:
        if among is None:
            return slice(None)
        return np.unique(np.array(self._lookup.known("among", among), np.int64))

    def _query_list(self, queries: object) -> Floats | Sequence[object]:
        """Returns a matrix of vectors, or a list of words and vectors."""
        if getattr(queries, "ndim", 0) == 2:
            return np.asarray(queries)
        one_row = self.vectors().shape[1:]
        if (
            isinstance(queries, np.ndarray)
            and queries.dtype.kind == "f"
            and queries.shape == one_row
        ):
            return np.asarray(queries)[None]
        listed = collection("nearest", queries)
        if isinstance(queries, np.ndarray | range):
            self._lookup.refuse_rows("nearest", listed)
        return listed

    def similarity(self, a: object, b: object) -> float:
        """The cosine between two words or vectors."""
        directions = np.array([self._direction(a), self._direction(b)])
        self._warn_of_zeros([a, b], directions)
        first, second = normalized(directions)
        return float(np.clip(first @ second, -1, 1))

    def doesnt_match(self, words: Iterable[T]) -> T:
        """The word that is furthest from their mean. Unknown ones are left out, with a warning."""
        known: list[T] = []
        units = []
        errors = []
        for word in collection("doesnt_match", words):
            try:
                unit = self._direction(word)
                if not unit.any():
                    raise UnknownKeyError(unlearned(word))
                units.append(unit)
                known.append(word)
            except UnknownKeyError as error:
                errors.append(error)
        if not known:
            why = f": {errors[0]}" if errors else ""
            raise UsageError(f"none of the words has a vector{why}")
        if errors:
            warn(f"doesnt_match leaves out {len(errors):,} word(s): {errors[0]}")
        return known[int(np.argmin(np.array(units) @ np.mean(units, axis=0)))]

    def embed(
        self,
        data: object,
        *,
        threads: int | None = None,
        work_dir: PathLike | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """Features for each document of a list of texts or token lists, a `Path` or a `Corpus`.

        A text gets the same row whatever else is in `data`: one of unit length, or zeros, with a
        warning, if no word of it has a vector. A few short texts need no file and no thread.
        """
        check_documents(data, self._rules)
        if (documents := few_tokens(data, self._rules)) is None:
            _, features = self._embed_corpus(data, threads, work_dir, progress)
            return features
        if threads is not None:
            options.thread_count("threads", threads)
        features, doubt = self._contents.embedder().of_tokens(documents, self._find_token)
        if doubt is not None:
            warn_of_gaps(features, str, doubt)
        return features

    def _embed_corpus(
        self, data: object, threads: int | None, work_dir: PathLike | None, progress: bool | None
    ) -> tuple[DocumentIds, Floats]:
        from lbl._new_text.features import embed
        from lbl._new_text.reading import Reading

        return embed(self._contents, self._lookup, data, Reading(threads, work_dir, progress))

    def compare(
        self,
        groups: object,
        *,
        by: str | None = None,
        only: object = None,
        min_count: int = 20,
        threads: int | None = None,
        work_dir: PathLike | None = None,
        progress: bool | None = False,
    ) -> Comparison:
        """How groups of texts use words differently, for those that two use `min_count` times.

        `groups` maps each name to anything that `embed` takes. Or it is one source of records,
        such as a table, whose field `by` names each one's group; `only` then lists those to take.
        """
        from lbl._compare.findings import findings_of
        from lbl._compare.groups import Groups
        from lbl._new_text.reading import Reading
        from lbl._vectors.comparison import Comparison

        reading = Reading(threads, work_dir, progress)
        least_count = options.integer(1)("min_count", min_count)
        checked = Groups.checked(groups, by, only)
        return Comparison(self._lookup, findings_of(self._lookup, checked, least_count, reading))

    def aligned_to(self, other: object) -> Vectors:
        """These vectors, rotated into the space of other `Vectors` or a `Model` by shared words."""
        theirs = getattr(other, "_served", other)  # a model's
        if not isinstance(theirs, Vectors):
            raise UsageTypeError(f"expected Vectors or a Model, not {type(other).__name__}")
        return Vectors(aligned(self._contents, theirs._contents))

    def save_vectors(
        self, path: PathLike, *, dtype: object = "float32", transport_params: Transport = None
    ) -> None:
        """Write the file that `Vectors.load` maps. It replaces an old one only once it is whole."""
        type_name = getattr(dtype, "__name__", str(dtype))
        type_name = options.one_of("float32", "float16")("dtype", type_name)
        name = options.path("path", path)
        output.check_outputs({"path": name})
        with transport(transport_params), output.write(name) as file:
            file.writelines(serialized(self._contents, type_name))

    def save_word2vec_format(
        self,
        path: PathLike,
        *,
        binary: bool | None = None,
        vocab_path: PathLike | None = None,
        transport_params: Transport = None,
    ) -> None:
        """Write the word vectors for gensim, and their counts to `vocab_path`.

        `binary=None` means binary when the name ends in `.bin`, before any compression suffix.
        """
        with transport(transport_params):
            self._write_word2vec(path, binary, vocab_path, usable_cpus())

    def _write_word2vec(
        self, path: PathLike, binary: bool | None, vocab_path: PathLike | None, threads: int
    ) -> None:
        name = options.path("path", path)
        counts_name = options.optional(options.path, "vocab_path", vocab_path)
        matrix = self._contents.vectors
        if counts_name and self.counts is None:
            raise UsageError("these vectors came without counts, so vocab_path cannot apply")
        output.check_outputs({"path": name, "vocab_path": counts_name})
        words = self._rules.exported(self.words)
        if not self._contents.rules():  # whose keys may hold spaces
            words = (escape(word) if " " in word or "\t" in word else word for word in words)
        with output.all_or_none():
            word2vec.write_vectors(
                name, words, len(self), lambda some: widened(matrix[some]), binary, threads
            )
            if counts_name and self.counts is not None:
                word2vec.write_counts(counts_name, self.words, self.counts, self._rules)


def _unpickled(data: bytes, tokenizer: object) -> Vectors:
    return Vectors(parsed(data, "the pickled vectors"))._with_tokenizer(tokenizer)
