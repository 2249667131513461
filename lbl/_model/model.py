"""A trained model."""

from __future__ import annotations

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Floats
from lbl._base.errors import UnknownKeyError, UsageError, import_extra, quoted
from lbl._base.system import usable_cpus
from lbl._corpus.vocabulary import key_text
from lbl._corpus.vocabulary_file import write_counts
from lbl._engine.epochs import Report
from lbl._engine.settings import TunedSettings, check_settings
from lbl._io import output
from lbl._io.locations import Transport, transport
from lbl._model import fasttext, model_file, word2vec
from lbl._model.completion import Completer
from lbl._model.inference import EPOCHS, Inferrer
from lbl._model.neighbours import Neighbours, normalized
from lbl._model.state import State, Tally
from lbl._tokens.tokenizer import LONGEST_TOKEN

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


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
        state = dataclasses.replace(self._state, settings=settings, subwords=None)
        return Model(state.with_subwords(usable_cpus()))

    def tokenize(self, text: str) -> list[str]:
        """A text's tokens, under the rules that the model's own text was read with."""
        return self._state.rules.split(text)

    @property
    def _finished(self) -> State:
        """With its subwords, which a checkpoint or a model in a callback does not have yet."""
        return self._kept("subwords", lambda: self._state.with_subwords(usable_cpus()))

    def _vector(self, word: str | int, kind: str | None = None) -> Floats:
        if (row := self._state.vocabulary.find(word, self._state.rules)) is not None:
            vector: Floats = self._rows(kind, slice(row, row + 1))[0].copy()
            return vector
        if not isinstance(text := key_text(word), str):
            raise UnknownKeyError(f"expected one word, not {type(word).__name__}")
        absent = f"{quoted(word)} is not in the vocabulary"
        if not (subwords := self._finished.subwords):
            raise UnknownKeyError(absent)
        if not (token := self._state.rules.token(text)):
            raise UnknownKeyError(
                f"{absent}, and is not one word of 1 to {LONGEST_TOKEN:,} bytes without spaces"
            )
        if not subwords.can_spell([token])[0]:
            raise UnknownKeyError(f"{absent}, and no word there has any of its n-grams")
        return self._of_kind(kind, lambda kind: subwords.spell([token], kind)).ravel()

    def _of_kind(self, kind: str | None, rows: Callable[[str], Floats]) -> Floats:
        if (kind := self.settings.kind.check_vectors(kind)) == "both":
            return np.hstack([normalized(rows("context")), normalized(rows("target"))])
        return rows("context" if self.settings.kind.tied else kind)

    def _rows(self, kind: str | None, rows: slice) -> Floats:
        if subwords := self._finished.subwords:
            return self._of_kind(kind, lambda kind: subwords.of(kind).words[rows])
        return self._of_kind(kind, lambda kind: self._state.trained_vectors()[kind][rows])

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
        weights: Floats = _read_only(self._state.parameters.positions[:, : self.settings.dim])
        return weights

    @property
    def _word_neighbours(self) -> Neighbours:
        return self._kept("words", lambda: Neighbours(self.vectors()))

    def most_similar(self, word: str | int, *, topn: int = 10) -> list[tuple[str, float]]:
        """(word, cosine) pairs, best first."""
        count = options.integer(0)("topn", topn)
        own = self._state.vocabulary.find(word, self._state.rules)
        rows, cosines = self._word_neighbours.nearest(self[word], count, own)
        return list(zip(map(self._state.vocabulary.words.__getitem__, rows), cosines, strict=True))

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
    def _document_neighbours(self) -> Neighbours:
        return self._kept("documents", lambda: Neighbours(self.document_vectors))

    def similar_documents(self, id_or_vector: Any, *, topn: int = 10) -> list[tuple[str, float]]:
        """(id, cosine) pairs, best first. Documents whose vector is all zeros are left out."""
        count, ids = options.integer(0)("topn", topn), self._state.document_ids
        neighbours, row = self._document_neighbours, None
        if isinstance(id := key_text(id_or_vector), str | os.PathLike):
            if (row := ids.find(os.fspath(id))) is None:
                raise UnknownKeyError(f"there is no document with the id {quoted(id)}")
            vector = self.document_vectors[row]
        else:
            vector = self._one_vector(id_or_vector)
        rows, cosines = neighbours.nearest(vector, count, row)
        return list(zip(ids.at(rows), cosines, strict=True))

    def _one_vector(self, given: Any) -> Floats:
        wrong = UsageError(f"expected a document's id, or {self.settings.dim} finite numbers")
        try:
            vector = np.asarray(given, np.float32).reshape(self.settings.dim)
        except (TypeError, ValueError):
            raise wrong from None
        if not np.isfinite(vector).all():
            raise wrong
        return vector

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
            word2vec.write_vectors(name, vocabulary.words, len(vocabulary), rows, binary)
            if counts is not None:
                write_counts(counts, vocabulary)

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
            write_counts(options.path("path", path), self._state.vocabulary)

    def save_document_vectors(
        self, path: PathLike, *, binary: bool | None = None, transport_params: Transport = None
    ) -> None:
        """Write D-CBOW's document vectors. Whitespace and `%` in ids are percent-escaped."""
        vectors, ids = self.document_vectors, self._state.document_ids
        with transport(transport_params):
            word2vec.write_documents(options.path("path", path), ids, vectors, binary)

    def save(self, path: PathLike, *, transport_params: Transport = None) -> None:
        """Write the whole model to one file, which replaces an old one only once it is whole."""
        output.check_outputs({"path": (name := options.path("path", path))})
        with transport(transport_params):
            model_file.save(name, self._finished)

    @classmethod
    def load(cls, path: PathLike, *, transport_params: Transport = None) -> Model:
        """Read what `save` wrote. No code in the file is ever run."""
        with transport(transport_params):
            return cls(model_file.load(options.path("path", path)))

    def to_gensim(self, kind: str | None = None) -> Any:
        """A gensim `KeyedVectors`, with counts. Its keys are strings, for integer tokens too."""
        vectors = self.vectors(kind)
        if all(word.removeprefix("-").isdecimal() for word in self):
            warnings.warn(
                'gensim takes an integer for a row\'s number, so ask it for vectors["17"], and not '
                "vectors[17], to get the token 17",
                stacklevel=2,
            )
        keyed = import_extra("gensim.models", "gensim").KeyedVectors(vectors.shape[1])
        keyed.vectors = vectors.copy()
        keyed.index_to_key = list(self)
        keyed.key_to_index = dict(self._state.vocabulary.index)
        keyed.next_index = len(self)
        keyed.expandos["count"] = self.counts.copy()
        return keyed
