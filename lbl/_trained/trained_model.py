"""All that a model is, once training has made it."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.pool import POOL
from lbl._engine.epochs import Report
from lbl._engine.parameters import Parameters
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._serving.contents import Contents
from lbl._serving.embedding import Embedder
from lbl._serving.neighbours import normalized
from lbl._serving.topics import Topics
from lbl._serving.words import ListedWords
from lbl._subwords.fit import SubwordFit
from lbl._subwords.ngram_table import NgramTable
from lbl._subwords.subwords import Subwords
from lbl._tokens.external import Function
from lbl._trained.corpus_summary import CorpusSummary
from lbl._trained.refined import Refined


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel:
    """A word has up to three vectors, each made from the one before: the trained one in
    `parameters`, the refined one, and the one that subwords have improved. Users get the last that
    the model has. The *kind* of a vector is "context" or "target"."""

    settings: TunedSettings
    recipe: Recipe
    corpus: CorpusSummary
    parameters: Parameters
    history: tuple[Report, ...]
    refined: Refined | None  # None if the vectors are as trained
    subwords: Subwords | None
    topics: Topics | None  # None if `embed` gives a weighted mean of word vectors

    def default_matrix(self) -> Floats:
        """Returns the padded rows, as trained, of the kind that users get unless they ask."""
        return self.parameters.matrix_of(self.settings.architecture.default_vectors)

    def vectors_before_subwords(self) -> dict[str, Floats]:
        """Returns the vectors of each kind, refined if they are. A tied model has one kind."""
        kinds = self.settings.architecture.vector_kinds
        vectors = {kind: self.parameters.matrix_of(kind)[:, : self.settings.dim] for kind in kinds}
        if self.refined:
            vectors[self.settings.architecture.default_vectors] = self.refined.vectors
        return vectors

    def vectors(self, kind: str | None = None) -> Floats:
        """Returns the vectors that users get, of this kind or "both" or the default one."""
        kind = self.settings.architecture.check_vectors(kind)
        if kind == "both":
            return np.hstack([normalized(self.vectors(own)) for own in ("context", "target")])
        if self.subwords:
            return self.subwords.of(kind).words
        return self.vectors_before_subwords()[
            "context" if self.settings.architecture.tied else kind
        ]

    def _ngram_table(self, kind: str) -> NgramTable | None:
        return self.subwords.ngram_table(kind) if self.subwords else None

    def embedder(self, vectors: Floats | None = None) -> Embedder:
        """Returns what makes documents' features. `vectors` are the default ones, if at hand."""
        return Embedder.of(
            self.vectors() if vectors is None else vectors,
            self.corpus.vocabulary.counts,
            self.topics,
            self._ngram_table(self.settings.architecture.default_vectors),
        )

    def contents(self, kind: str | None) -> Contents:
        """Returns all that a `Vectors` of this kind holds. It shares the matrix."""
        kind = self.settings.architecture.check_vectors(kind)
        vectors = self.vectors(kind)
        is_default = (
            kind == self.settings.architecture.default_vectors or self.settings.architecture.tied
        )
        embedder = functools.partial(self.embedder, vectors if is_default else None)
        return Contents(
            words=ListedWords(self.corpus.vocabulary.words),
            vectors=vectors,
            counts=self.corpus.vocabulary.counts,
            rules=lambda: self.corpus.rules,
            ngram_table=self._ngram_table(kind),
            embedder=functools.cache(embedder),
        )

    def with_subwords(
        self, progress: bool | None = False, buckets: int | None = None
    ) -> TrainedModel:
        """Fits the subwords that the settings ask for, and returns the model with them. If it has
        them already, or none are wanted, it is returned as it is."""
        lengths = self.settings.subwords
        if self.subwords or not lengths:
            return self
        threads = self.settings.threads
        axes = (
            {self.settings.architecture.default_vectors: self.refined.axis} if self.refined else {}
        )
        with POOL.run():
            fit = SubwordFit(self.corpus.vocabulary.tokens, lengths, buckets, threads)
            fitted = {
                kind: fit.fit(vectors, axes.get(kind), threads, progress)
                for kind, vectors in self.vectors_before_subwords().items()
            }
        return replace(self, subwords=Subwords(self.corpus.vocabulary.words, lengths, fitted))

    def with_tokenizer(self, function: Function | None) -> TrainedModel:
        """Returns the model with the external tokenizer that its file could only name."""
        rules = self.corpus.rules.with_function(function)
        return replace(self, corpus=replace(self.corpus, rules=rules))
