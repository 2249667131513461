"""A trained model."""

from __future__ import annotations

import dataclasses
import functools
import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Floats
from lbl._base.errors import UnknownKeyError, quoted
from lbl._base.system import usable_cpus
from lbl._corpus.vocabulary import key_text
from lbl._corpus.vocabulary_file import write_counts
from lbl._engine.epochs import Report
from lbl._engine.settings import TunedSettings, check_settings
from lbl._io import output
from lbl._io.locations import Transport, transport
from lbl._model import fasttext, model_file, word2vec
from lbl._model.completion import Completer
from lbl._model.embedding import Embedder
from lbl._model.inference import EPOCHS, Inferrer
from lbl._model.keyed_vectors import keyed_vectors
from lbl._model.neighbours import Neighbours, normalized
from lbl._model.queries import WordSpace, nearest_spellings, one_vector
from lbl._model.state import State, Tally
from lbl._text.options import imported_tokenizer
from lbl._tokens.tokenizer import LONGEST_TOKEN

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


def _warn_of_integers(what: str) -> None:
    warnings.warn(
        'gensim takes an integer for a row\'s number, so ask it for vectors["17"], and not '
        f"vectors[17], to get the {what} 17",
        stacklevel=4,
    )


class Model:
    """Word vectors and all else that training learned. `Trainer.train` makes one."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._derived: dict[str, tuple[int, Any]] = {}

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        """Something worked out from the parameters. A model that a callback has seen goes on
        training, so this is made again after each epoch."""
        epochs = len(self._state.history)
        if self._derived.get(name, (None,))[0] != epochs:
            self._derived.pop(name, None)  # first, as it may be large
            self._derived[name] = epochs, make()
        kept: T = self._derived[name][1]
        return kept

    def __repr__(self) -> str:
        return f"<lbl.Model {self.settings.model}: {len(self):,} words, dim {self.settings.dim}>"

    @property
    def settings(self) -> TunedSettings:
        """How it was trained, with the tuned defaults filled in."""
        return self._state.settings

    @property
    def history(self) -> list[Report]:
        """Loss, rate and speed for each epoch."""
        return list(self._state.history)

    @property
    def tally(self) -> Tally:
        """How many documents and words were read, dropped and kept."""
        return self._state.tally

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent first."""
        return self._state.vocabulary.words

    @property
    def counts(self) -> Counts:
        """How often each of `words` was seen."""
        counts: Counts = _read_only(self._state.vocabulary.counts)
        return counts

    def __len__(self) -> int:
        return len(self._state.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.vocabulary.words)

    def __contains__(self, word: object) -> bool:
        return self._state.vocabulary.find(word, self._state.rules) is not None

    def __getitem__(self, word: str | int) -> Floats:
        return self._vector(word)

    def with_subwords(self, subwords: bool | tuple[int, int] = True) -> Model:
        """The same trained model with this setting of `subwords`, which needs no more training."""
        lengths = check_settings({"subwords": subwords}).subwords
        settings = dataclasses.replace(self.settings, subwords=lengths)
        state = dataclasses.replace(self._state.without_run(), settings=settings, subwords=None)
        return Model(state.with_subwords(usable_cpus()))

    def tokenize(self, text: str) -> list[str]:
        """A text's tokens, under the rules that the model's own text was read with."""
        return self._state.rules.split(text)

    @property
    def _finished(self) -> State:
        """With its subwords, which a checkpoint or a model in a callback does not have yet."""
        return self._kept(
            "subwords", lambda: self._state.without_run().with_subwords(usable_cpus())
        )

    def _vector(self, word: str | int, kind: str | None = None) -> Floats:
        if (row := self._state.vocabulary.find(word, self._state.rules)) is not None:
            vector: Floats = self._rows(kind, slice(row, row + 1))[0].copy()
            return vector
        if not isinstance(text := key_text(word), str):
            raise UnknownKeyError(f"expected one word, not {type(word).__name__}")
        absent = f"{quoted(word)} is not in the vocabulary"
        if self._state.rules.key(text) in self._state.rules.stopped:
            raise UnknownKeyError(f"{absent}, as it is one of the model's stop words")
        hint = functools.partial(nearest_spellings, text, self.words)
        if not (subwords := self._finished.subwords):
            raise UnknownKeyError(absent, hint)
        if not (token := self._state.rules.token(text)):
            raise UnknownKeyError(
                f"{absent}, and is not one word of 1 to {LONGEST_TOKEN:,} bytes without spaces"
            )
        if not subwords.can_spell([token])[0]:
            raise UnknownKeyError(f"{absent}, and no word there has any of its n-grams", hint)
        return self._of_kind(kind, lambda kind: subwords.spell([token], kind)).ravel()

    def _of_kind(self, kind: str | None, rows: Callable[[str], Floats]) -> Floats:
        if (kind := self.settings.kind.check_vectors(kind)) == "both":
            return np.hstack([normalized(rows("context")), normalized(rows("target"))])
        return rows("context" if self.settings.kind.tied else kind)

    def _rows(self, kind: str | None, rows: slice) -> Floats:
        if subwords := self._finished.subwords:
            return self._of_kind(kind, lambda kind: subwords.of(kind).words[rows])
        return self._of_kind(kind, lambda kind: self._finished.unspelled_vectors()[kind][rows])

    def vectors(self, kind: str | None = None) -> Floats:
        """A read-only matrix with a row for each of `words`.

        `kind` is `"context"`, `"target"` or `"both"` (each normalised, then joined). `None` is
        target for vLBL and context for the rest. A tied model has one matrix, and refuses "both".
        """
        matrix: Floats = _read_only(self._rows(kind, slice(None)))
        return matrix

    @property
    def position_weights(self) -> Floats:
        """The papers' c_i, read-only: a row for each place from the window's left to its right,
        with zeros for the centre, and for D-CBOW a last one for the document."""
        weights: Floats = _read_only(self._state.parameters.position_weights(self.settings))
        return weights

    def _space(self, kind: str | None = None) -> WordSpace:
        def make() -> WordSpace:
            find = functools.partial(self._state.vocabulary.find, rules=self._state.rules)
            # A twin looks words up, so that this model is not kept alive by its own cache.
            vector = functools.partial(Model(self._finished)._vector, kind=kind)
            return WordSpace(self.words, self.vectors(kind), find, vector)

        return self._kept(f"words {kind}", make)

    def most_similar(
        self,
        word: Any = None,
        *,
        positive: Any = (),
        negative: Any = (),
        topn: int = 10,
        restrict: int | None = None,
    ) -> list[tuple[str, float]]:
        """(word, cosine) pairs, best first, nearest to `word` + `positive` - `negative`.

        Each term is a word, which counts with unit length and is left out of the answer, or a
        vector, which counts as it is. Answers come from the `restrict` most frequent words.
        """
        return self._space().most_similar(word, positive, negative, topn, restrict)

    def similarity(self, a: Any, b: Any) -> float:
        """The cosine between two words or vectors."""
        return self._space().similarity(a, b)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """The word that is furthest from their mean. Unknown ones are left out, with a warning."""
        return self._space().doesnt_match(words)

    @property
    def _completer(self) -> Completer:
        return self._kept("completer", lambda: Completer(self._finished))

    def complete(self, sentence: str, candidates: Iterable[Any]) -> list[tuple[Any, float]]:
        """(candidate, score) pairs, best first, for the gap that `_____` marks.

        The score adds up the log probabilities that the candidate has a part in. It is minus
        infinity for a candidate that the model has no vector for.
        """
        return self._completer.rank(sentence, candidates)

    @property
    def document_ids(self) -> list[str]:
        """D-CBOW's documents, in the corpus's order."""
        self.settings.kind.check_documents()
        return self._state.document_ids.as_list

    @property
    def document_vectors(self) -> Floats:
        """A read-only matrix with a row for each of `document_ids`."""
        self.settings.kind.check_documents()
        matrix: Floats = _read_only(self._state.parameters.documents[:, : self.settings.dim])
        return matrix

    @property
    def _inferrer(self) -> Inferrer:
        return self._kept("inferrer", lambda: Inferrer(self._finished))

    def infer(
        self,
        data: Any,
        *,
        epochs: int = EPOCHS,
        threads: int | None = None,
        work_dir: PathLike | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """A vector for each document of a `Corpus` or source, such as a list of strings.

        The model does not change. A text gets the same vector whatever else is in `data`, and
        zeros, with a warning, if it has no word of the vocabulary.
        """
        given = {"epochs": epochs, "threads": threads, "work_dir": work_dir}
        return np.ascontiguousarray(self._inferrer.infer(data, progress, **given)[1])

    @property
    def _embedder(self) -> Embedder:
        return self._kept("embedder", lambda: Embedder(self._finished))

    def embed(
        self,
        data: Any,
        *,
        threads: int | None = None,
        work_dir: PathLike | None = None,
        progress: bool | None = False,
    ) -> Floats:
        """Features for each document of a `Corpus` or source, such as a list of strings.

        Every model can do this. A text gets the same row whatever else is in `data`: one of unit
        length, or zeros, with a warning, if no word of it has a vector.
        """
        return self._embedder.embed(data, progress, threads=threads, work_dir=work_dir)[1]

    def _document_row(self, id: Any) -> int:
        self.settings.kind.check_documents()
        name = os.fspath(id) if isinstance(id, os.PathLike) else key_text(id)
        if not isinstance(name, str) or (row := self._state.document_ids.find(name)) is None:
            raise UnknownKeyError(f"there is no document with the id {quoted(name)}")
        return row

    def document(self, id: str | int | PathLike) -> Floats:
        """One of `document_vectors`."""
        vector: Floats = self.document_vectors[self._document_row(id)].copy()
        return vector

    def similar_documents(self, id_or_vector: Any, *, topn: int = 10) -> list[tuple[str, float]]:
        """(id, cosine) pairs, best first. Documents whose vector is all zeros are left out."""
        count, own = options.integer(0)("topn", topn), []
        neighbours = self._kept("documents", lambda: Neighbours(self.document_vectors))
        if isinstance(key_text(id_or_vector), str | os.PathLike):
            own.append(self._document_row(id_or_vector))
            vector = self.document_vectors[own[0]]
        else:
            vector = one_vector(id_or_vector, self.settings.dim, "a document's id")
        rows, cosines = neighbours.nearest(vector, count, own)
        return list(zip(self._state.document_ids.at(rows), cosines, strict=True))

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
        name, vocabulary = options.path("path", path), self._state.vocabulary
        counts = None if vocab_path is None else options.path("vocab_path", vocab_path)
        output.check_outputs({"path": name, "vocab_path": counts})
        rows = functools.partial(self._rows, kind)
        with transport(transport_params):
            words = self._state.rules.exported(vocabulary.words)
            word2vec.write_vectors(
                name, words, len(vocabulary), rows, binary, self.settings.threads
            )
            if counts is not None:
                write_counts(counts, vocabulary, self._state.rules)

    def save_fasttext_format(
        self, path: PathLike, *, kind: str | None = None, transport_params: Transport = None
    ) -> None:
        """Write fastText's `.bin`, for its own program and gensim's `load_facebook_vectors`. With
        subwords, they give the same vectors as this model for unknown words too."""
        kind = self.settings.kind.check_one_matrix(kind)
        output.check_outputs({"path": (name := options.path("path", path))})
        with transport(transport_params):
            fasttext.save(name, self._finished, kind, self.vectors(kind))

    def save_counts(self, path: PathLike, *, transport_params: Transport = None) -> None:
        """Write a `word count` line for each word, as `vocabulary=` reads them."""
        with transport(transport_params):
            write_counts(options.path("path", path), self._state.vocabulary, self._state.rules)

    def save_document_vectors(
        self, path: PathLike, *, binary: bool | None = None, transport_params: Transport = None
    ) -> None:
        """Write D-CBOW's document vectors. Whitespace and `%` in ids are percent-escaped."""
        vectors, ids = self.document_vectors, self._state.document_ids
        with transport(transport_params):
            word2vec.write_documents(
                options.path("path", path), ids, vectors, binary, self.settings.threads
            )

    def save(self, path: PathLike, *, transport_params: Transport = None) -> None:
        """Write the whole model to one file, which replaces an old one only once it is whole."""
        output.check_outputs({"path": (name := options.path("path", path))})
        with transport(transport_params):
            model_file.save(name, self._finished)

    @classmethod
    def load(
        cls, path: PathLike, *, tokenizer: Any = None, transport_params: Transport = None
    ) -> Model:
        """Read what `save` wrote. No code in the file is ever run, so if an outside function
        split the model's text, `tokenizer` hands it back."""
        with transport(transport_params):
            state = model_file.load(options.path("path", path))
        rules = state.rules.with_function(imported_tokenizer(tokenizer))
        return cls(dataclasses.replace(state, rules=rules))

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
        """A pickle holds the model file's bytes, so later releases open it too."""
        return Model._from_bytes, (model_file.to_bytes(self._finished),)

    @classmethod
    def _from_bytes(cls, data: bytes) -> Model:
        return cls(model_file.read(io.BytesIO(data), "the pickled model")[0])

    def _keyed_vectors(self, vectors: Floats) -> Any:
        if all(word.removeprefix("-").isdecimal() for word in self):
            _warn_of_integers("token")
        return keyed_vectors(self, vectors, self.counts)

    def to_gensim(self, kind: str | None = None) -> Any:
        """A gensim `KeyedVectors`, with counts. Its keys are strings, for integer tokens too."""
        return self._keyed_vectors(self.vectors(kind).copy())

    @property
    def wv(self) -> Any:
        """The words as gensim's `KeyedVectors`, which shares the model's read-only matrix."""
        return self._kept("wv", lambda: self._keyed_vectors(self.vectors()))

    @property
    def dv(self) -> Any:
        """D-CBOW's documents as gensim's `KeyedVectors`, likewise."""

        def make() -> Any:
            ids = self.document_ids
            if any(id.isdecimal() and id != str(row) for row, id in enumerate(ids)):
                _warn_of_integers("document")
            return keyed_vectors(ids, self.document_vectors)

        return self._kept("dv", make)
