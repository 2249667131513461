"""gensim's `Doc2Vec`."""

from __future__ import annotations

import numbers
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import gensim
import numpy as np
from gensim.models import KeyedVectors
from gensim.models.doc2vec import TaggedLineDocument

from lbl import InputWarning, Model
from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl.gensim import _keyed, _stored
from lbl.gensim._sentences import Aliases, Key, Text
from lbl.gensim._types import Arguments, File, Sentences
from lbl.gensim._word2vec import Word2Vec


def _tag(given: object) -> Key:
    if isinstance(given, numbers.Integral) and int(given) >= 0:
        return int(given)
    if isinstance(given, str):
        return str(given)
    raise UsageTypeError(f"a tag must be a string, or an integer from 0, not {quoted(given)}")


def _features(model: Model, documents: object) -> Floats:
    """gensim says nothing of unknown words, and its programs expect no warning."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return model.embed(documents, threads=model.settings.threads)


class Doc2Vec(Word2Vec):
    """Takes the arguments of gensim's `Doc2Vec`, and trains with lbl. A document's vector is what
    `Model.embed` gives for it, and a tag's is the mean of those of its documents."""

    _THEIRS = (vars(gensim.models)["Doc2Vec"], vars(gensim.models)["Word2Vec"])
    _MODEL = "d-cbow"
    _WORDS_ONLY = False

    def _begin(self, given: Arguments, defaults: Arguments) -> None:
        super()._begin(given, defaults)
        self._dv = KeyedVectors(self.vector_size)
        self._tags: list[list[Key]] = []  # of each document of the text that was read last
        self._n_documents: Counter[Key] = Counter()  # that each tag's vector rests on
        self._earlier: Floats | None = None  # what earlier texts add to each tag's sum
        self._pending: Text | None = None  # a text whose documents' vectors are out of date

    def _read(self, sentences: Sentences, corpus_file: File) -> Text:
        self._update_documents()
        tags: list[list[Key]] = []

        def words_of(documents: Sentences) -> Iterator[object]:
            for document in documents:
                if not (hasattr(document, "words") and hasattr(document, "tags")):
                    raise UsageTypeError(f"expected a TaggedDocument, not {quoted(document)}")
                tags.append(list(map(_tag, document.tags)))
                yield document.words

        if type(sentences) is TaggedLineDocument and corpus_file is None:
            corpus_file = sentences.source
            sentences = None
        text = super()._read(None if sentences is None else words_of(sentences), corpus_file)
        self._tags = tags or [[number] for number in range(len(text.prepared))]
        return text._replace(n_sentences=len(self._tags))

    def _count(self, text: Text, update: bool) -> None:
        super()._count(text, update)
        if not update:
            self._dv = KeyedVectors(self.vector_size)
            self._n_documents.clear()
        self._rebuild_tag_vectors()

    def _rebuild_tag_vectors(self) -> None:
        """Gives `dv` a row for each old tag and each tag of the last text, with that text's counts.
        Old tags keep their vectors. As in gensim, an integer tag is its own row, and the other tags
        follow those."""
        uses = Counter(tag for tags in self._tags for tag in tags)
        old = self._dv.index_to_key
        tags = dict.fromkeys([*old, *uses])
        n_integers = 1 + max((tag for tag in tags if isinstance(tag, int)), default=-1)
        keys = [*range(n_integers), *(tag for tag in tags if isinstance(tag, str))]
        vectors = _keyed.random_rows(len(keys), self.vector_size)
        old_vectors = self._dv.vectors
        _keyed.fill(self._dv, keys, vectors, (uses[key] for key in keys))
        vectors[[self._dv.key_to_index[key] for key in old]] = old_vectors

    def _adopt(self, model: Model, text: Text) -> None:
        super()._adopt(model, text)
        self._pending = text

    def _train(self, text: Text, epochs: int, callbacks: Iterable[object]) -> tuple[int, int]:
        _keyed.refuse_locks(self._dv)
        self._rebuild_tag_vectors()
        uses = Counter(tag for tags in self._tags for tag in tags)
        if self._is_same_text(text):
            self._n_documents -= uses
        weights = np.array([self._n_documents[key] for key in self._dv.index_to_key], np.float32)
        self._earlier = self._dv.vectors * weights[:, None]
        self._n_documents += uses
        words = super()._train(text, epochs, callbacks)
        self._update_documents()
        self._earlier = None
        return words

    def _update_documents(self) -> None:
        if not (self._pending and self._model) or self._earlier is None:
            return
        features = _features(self._model, self._pending.prepared)
        index = self._dv.key_to_index
        rows = [index[tag] for tags in self._tags for tag in tags]
        documents = np.repeat(np.arange(len(self._tags)), list(map(len, self._tags)))
        sums = self._earlier.copy()
        np.add.at(sums, rows, features[documents])
        for_update = np.unique(np.array(rows, np.int64)[features.any(axis=1)[documents]])  # type: ignore[index]
        sizes = [self._n_documents[self._dv.index_to_key[row]] for row in for_update]
        self._dv.vectors[for_update] = sums[for_update] / np.array(sizes)[:, None]
        self._dv.norms = None
        self._pending = None

    @property
    def dv(self) -> KeyedVectors:
        """The tags' vectors."""
        self._update_documents()
        return self._dv

    docvecs = dv

    def __getitem__(self, key: Any) -> Floats:
        """A word's vector, or else a tag's; or for a list of them, a matrix."""
        if not isinstance(key, str | numbers.Integral):
            return np.vstack([self[one] for one in key])
        vector: Floats = self.wv[key] if key in self.wv.key_to_index else self.dv[key]
        return vector

    def infer_vector(
        self,
        doc_words: Iterable[object],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Floats:
        """Returns the vector of a list of tokens, which is the same each time."""
        if isinstance(doc_words, str):
            raise UsageTypeError("infer_vector takes a list of tokens, and not a string")
        if not self._model:
            raise UsageError("infer_vector needs a model that has been trained")
        words = list(map(Aliases().word, doc_words))
        vector: Floats = _features(self._model, [words])[0]
        if vector.any():
            return vector
        seed = 1 + zlib.crc32(" ".join(words).encode())  # so that no two such texts look alike
        return _keyed.random_rows(1, self.vector_size, seed)[0]  # type: ignore[no-any-return]

    def similarity_unseen_docs(
        self, doc_words1: Iterable[object], doc_words2: Iterable[object], *_: object, **__: object
    ) -> float:
        """Returns the cosine between the vectors of two lists of tokens."""
        one = self.infer_vector(doc_words1)
        other = self.infer_vector(doc_words2)
        return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))

    def _as_stored(self) -> _stored.Stored:
        stored = super()._as_stored()
        _keyed.store(self.dv, "dv", stored)
        stored.header["documents"] = list(self._n_documents.items())
        return stored

    def _restore(self, stored: _stored.Stored) -> None:
        super()._restore(stored)
        _keyed.restore(self._dv, "dv", stored)
        self._n_documents = Counter(dict(stored.header["documents"]))
