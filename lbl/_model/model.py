"""`Model`: what users ask of a trained model, and how they save it."""

from __future__ import annotations

import dataclasses
import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Floats, read_only
from lbl._base.errors import UnknownKeyError, UsageError, quoted, warn
from lbl._base.options import PathLike
from lbl._corpus.file_ids import spellings_of_id
from lbl._engine.epochs import Report
from lbl._engine.settings import TunedSettings, check_settings
from lbl._io import output
from lbl._io.locations import Transport, transport
from lbl._model import fasttext
from lbl._model.completion import Completer
from lbl._model.inference import EPOCHS, Inferrer
from lbl._model.keyed_vectors import KeyedVectors, keyed_vectors
from lbl._new_text.reading import Reading
from lbl._serving import word2vec
from lbl._serving.neighbours import Neighbours
from lbl._serving.queries import one_vector
from lbl._text.labels import key_text
from lbl._text.options import imported_tokenizer
from lbl._trained import model_file
from lbl._trained.corpus_summary import Tally
from lbl._trained.trained_model import TrainedModel
from lbl._vectors.vectors import Vectors

T = TypeVar("T")
P = ParamSpec("P")
_MOST_BUCKETS = 2**31 - 1  # as fastText's format holds


def _handed_on(query: Callable[Concatenate[Vectors, P], T]) -> Callable[Concatenate[Model, P], T]:
    """Returns a method of `Model` that puts this query to its default vectors."""

    @functools.wraps(query)
    def method(self: Model, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return query(self._served, *arguments, **keywords)

    return method


def _warn_of_integers(what: str) -> None:
    warn(
        'gensim takes an integer for a row\'s number, so ask it for vectors["17"], and not '
        f"vectors[17], to get the {what} 17",
        UserWarning,
    )


class Model:
    """Word vectors and all else that training learned. `Trainer.train` makes one."""

    def __init__(self, trained: TrainedModel) -> None:
        self._trained = trained
        self._by_kind: dict[str, Vectors] = {}

    def __repr__(self) -> str:
        return f"<lbl.Model {self.settings.model}: {len(self):,} words, dim {self.settings.dim}>"

    @property
    def settings(self) -> TunedSettings:
        """How it was trained, with the tuned defaults filled in."""
        return self._trained.settings

    @property
    def history(self) -> list[Report]:
        """Loss, rate and speed for each epoch."""
        return list(self._trained.history)

    @property
    def tally(self) -> Tally:
        """How many documents and words were read, dropped and kept."""
        return self._trained.corpus.tally

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent first. Words that a frozen model gained come last."""
        return self._trained.corpus.vocabulary.words

    @property
    def counts(self) -> Counts:
        """How often each of `words` was seen."""
        return read_only(self._trained.corpus.vocabulary.counts)

    def __len__(self) -> int:
        return len(self._trained.corpus.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self._trained.corpus.vocabulary.words)

    @functools.cached_property
    def _with_subwords(self) -> TrainedModel:
        """A model from a checkpoint or a callback has its subwords fitted once they are needed."""
        return self._trained.with_subwords()

    def _of_kind(self, kind: str | None) -> Vectors:
        kind = self.settings.architecture.check_vectors(kind)
        if kind not in self._by_kind:
            self._by_kind[kind] = Vectors(self._with_subwords.contents(kind))
        return self._by_kind[kind]

    @functools.cached_property
    def _served(self) -> Vectors:
        return self._of_kind(None)

    __contains__ = _handed_on(Vectors.__contains__)
    __getitem__ = _handed_on(Vectors.__getitem__)
    index = _handed_on(Vectors.index)
    tokenize = _handed_on(Vectors.tokenize)
    most_similar = _handed_on(Vectors.most_similar)
    nearest = _handed_on(Vectors.nearest)
    recommend = _handed_on(Vectors.recommend)
    similarity = _handed_on(Vectors.similarity)
    doesnt_match = _handed_on(Vectors.doesnt_match)
    embed = _handed_on(Vectors.embed)
    compare = _handed_on(Vectors.compare)
    aligned_to = _handed_on(Vectors.aligned_to)

    def with_subwords(
        self, subwords: bool | tuple[int, int] = True, *, buckets: int | None = None
    ) -> Model:
        """The same trained model with this setting of `subwords`, which needs no more training.
        The n-grams share `buckets` rows; by default, that follows the vocabulary."""
        buckets = options.optional(options.integer(1, _MOST_BUCKETS), "buckets", buckets)
        lengths = check_settings({"subwords": subwords}).subwords
        settings = dataclasses.replace(self.settings, subwords=lengths)
        plain = dataclasses.replace(self._trained, settings=settings, subwords=None)
        return Model(plain.with_subwords(buckets=buckets))

    def vectors(self, kind: str | None = None) -> Floats:
        """A read-only matrix with a row for each of `words`.

        `kind` is `"context"`, `"target"` or `"both"` (each normalised, then joined). `None` is
        target for vLBL and context for the rest. A tied model has one matrix, and refuses "both".
        """
        return self._of_kind(kind).vectors()

    def ngram_vectors(self, kind: str | None = None) -> Floats:
        """With subwords, a read-only matrix with a row for each bucket of fastText's hash."""
        if not (subwords := self._with_subwords.subwords):
            raise UsageError("this model has no subwords; with_subwords() adds them")
        return read_only(subwords.of(self.settings.architecture.check_one_matrix(kind)).buckets)

    @property
    def position_weights(self) -> Floats:
        """The papers' c_i, read-only: a row for each place from the window's left to its right,
        with zeros for the centre, and for D-CBOW a last one for the document."""
        return read_only(self._trained.parameters.position_weights(self.settings))

    @functools.cached_property
    def _completer(self) -> Completer:
        return Completer(self._with_subwords)

    def complete(self, sentence: str, candidates: Iterable[T]) -> list[tuple[T, float]]:
        """(candidate, score) pairs, best first, for the gap that `_____` marks.

        The score adds up the log probabilities that the candidate has a part in. It is minus
        infinity for a candidate that the model has no vector for.
        """
        return self._completer.rank(sentence, candidates)

    @property
    def document_ids(self) -> list[str]:
        """D-CBOW's documents, in the corpus's order."""
        self.settings.architecture.check_documents()
        return self._trained.corpus.document_ids.as_list

    @property
    def document_vectors(self) -> Floats:
        """A read-only matrix with a row for each of `document_ids`."""
        self.settings.architecture.check_documents()
        return read_only(self._trained.parameters.documents[:, : self.settings.dim])

    @functools.cached_property
    def _inferrer(self) -> Inferrer:
        return Inferrer(self._with_subwords)

    def infer(
        self,
        data: object,
        *,
        epochs: int = EPOCHS,
        threads: int | None = None,
        work_dir: PathLike | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """A vector for each document of a list of texts or token lists, a `Path` or a `Corpus`.

        The model does not change. A text gets the same vector whatever else is in `data`, and
        zeros, with a warning, if it has no word of the vocabulary.
        """
        _, vectors = self._inferrer.infer(data, epochs, Reading(threads, work_dir, progress))
        return np.ascontiguousarray(vectors)

    def _document_row(self, id: object) -> int:
        self.settings.architecture.check_documents()
        corpus = self._trained.corpus
        name = os.fspath(id) if isinstance(id, os.PathLike) else key_text(id)
        if isinstance(name, str):
            for spelling in spellings_of_id(name, corpus.id_roots):
                if (row := corpus.document_ids.find(spelling)) is not None:
                    return row
        raise UnknownKeyError(f"there is no document with the id {quoted(name)}")

    def document(self, id: str | int | PathLike) -> Floats:
        """One of `document_vectors`."""
        vector: Floats = self.document_vectors[self._document_row(id)].copy()
        return vector

    @functools.cached_property
    def _document_neighbours(self) -> Neighbours:
        return Neighbours(self.document_vectors)

    def similar_documents(self, id_or_vector: object, *, topn: int = 10) -> list[tuple[str, float]]:
        """(id, cosine) pairs, best first. Documents whose vector is all zeros are left out."""
        count = options.integer(0)("topn", topn)
        neighbours = self._document_neighbours
        left_out = []
        if isinstance(key_text(id_or_vector), str | os.PathLike):
            row = self._document_row(id_or_vector)
            left_out.append(row)
            vector = self.document_vectors[row]
        else:
            vector = one_vector(id_or_vector, self.settings.dim, "a document's id")
        rows, cosines = neighbours.of_one(vector, count, left_out)
        return list(zip(map(self._trained.corpus.document_ids.at, rows), cosines, strict=True))

    def _refuse_inputs(self, *paths: PathLike | None) -> None:
        for path in paths:
            self._trained.corpus.inputs.refuse_as_output(
                options.optional(options.path, "path", path)
            )

    def _checked_output(self, path: PathLike, is_model: bool = False) -> str:
        name = options.path("path", path)
        output.check_outputs({"path": name}, models=["path"] if is_model else [])
        self._refuse_inputs(name)
        return name

    def save_word2vec_format(
        self,
        path: PathLike,
        *,
        binary: bool | None = None,
        kind: str | None = None,
        vocab_path: PathLike | None = None,
        transport_params: Transport = None,
    ) -> None:
        """Write the word vectors for gensim, and their counts to `vocab_path`.

        `binary=None` means binary when the name ends in `.bin`, before any compression suffix.
        """
        self._refuse_inputs(path, vocab_path)
        with transport(transport_params):
            self._of_kind(kind)._write_word2vec(path, binary, vocab_path, self.settings.threads)

    def save_vectors(
        self,
        path: PathLike,
        *,
        dtype: object = "float32",
        kind: str | None = None,
        transport_params: Transport = None,
    ) -> None:
        """Write all that queries and `embed` need, for `Vectors.load`. `"float16"` halves it."""
        self._refuse_inputs(path)
        self._of_kind(kind).save_vectors(path, dtype=dtype, transport_params=transport_params)

    def save_fasttext_format(
        self, path: PathLike, *, kind: str | None = None, transport_params: Transport = None
    ) -> None:
        """Write fastText's `.bin`, for its own program and gensim's `load_facebook_vectors`. With
        subwords, they give the same vectors as this model for unknown words too."""
        kind = self.settings.architecture.check_one_matrix(kind)
        name = self._checked_output(path)
        with transport(transport_params):
            fasttext.save(name, self._with_subwords, kind)

    def save_counts(self, path: PathLike, *, transport_params: Transport = None) -> None:
        """Write a `word count` line for each word, as `vocabulary=` reads them."""
        name = self._checked_output(path)
        with transport(transport_params):
            word2vec.write_counts(name, self.words, self.counts, self._trained.corpus.rules)

    def save_document_vectors(
        self, path: PathLike, *, binary: bool | None = None, transport_params: Transport = None
    ) -> None:
        """Write D-CBOW's document vectors. Whitespace and `%` in ids are percent-escaped."""
        vectors = self.document_vectors
        ids = self._trained.corpus.document_ids
        name = self._checked_output(path)
        with transport(transport_params):
            word2vec.write_documents(name, ids, vectors, binary, self.settings.threads)

    def save(self, path: PathLike, *, transport_params: Transport = None) -> None:
        """Write the whole model to one file, which replaces an old one only once it is whole."""
        name = self._checked_output(path, is_model=True)
        model_file.refuse_unfinished_run(name)
        with transport(transport_params):
            model_file.save(name, self._with_subwords)

    @classmethod
    def load(
        cls, path: PathLike, *, tokenizer: object = None, transport_params: Transport = None
    ) -> Model:
        """Read what `save` wrote. No code in the file is ever run, so if an external function
        split the model's text, `tokenizer` hands it back."""
        with transport(transport_params):
            stored = model_file.load(options.path("path", path))
        return cls(stored.as_model().with_tokenizer(imported_tokenizer(tokenizer)))

    def __reduce__(self) -> tuple[Callable[[bytes, object], Model], tuple[bytes, object]]:
        """A pickle holds the model file's bytes, so later releases open it too."""
        data = model_file.to_bytes(self._with_subwords)
        return Model._from_bytes, (data, self._trained.corpus.rules.tokenizer_for_pickle())

    def __deepcopy__(self, memo: object = None) -> Model:
        external = self._trained.corpus.rules.external
        data = model_file.to_bytes(self._with_subwords)
        return Model._from_bytes(data, external.function if external else None)

    __copy__ = __deepcopy__

    @classmethod
    def _from_bytes(cls, data: bytes, tokenizer: object = None) -> Model:
        stored = model_file.read(io.BytesIO(data), "the pickled model")
        return cls(stored.as_model().with_tokenizer(imported_tokenizer(tokenizer)))

    def _keyed_vectors(self, vectors: Floats) -> KeyedVectors:
        if all(word.removeprefix("-").isdecimal() for word in self):
            _warn_of_integers("token")
        return keyed_vectors(self, vectors, self.counts)

    def to_gensim(self, kind: str | None = None) -> KeyedVectors:
        """A gensim `KeyedVectors`, with counts. Its keys are strings, for integer tokens too."""
        return self._keyed_vectors(self.vectors(kind).copy())

    @functools.cached_property
    def wv(self) -> KeyedVectors:
        """The words as gensim's `KeyedVectors`, which shares the model's read-only matrix."""
        return self._keyed_vectors(self.vectors())

    @functools.cached_property
    def dv(self) -> KeyedVectors:
        """D-CBOW's documents as gensim's `KeyedVectors`, likewise."""
        ids = self.document_ids
        if any(id.isdecimal() and id != str(row) for row, id in enumerate(ids)):
            _warn_of_integers("document")
        return keyed_vectors(ids, self.document_vectors)
