"""Everything that a model is."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from lbl._base.arrays import Flags, Floats
from lbl._base.options import Record
from lbl._corpus.documents import Batch, DocumentIds
from lbl._corpus.finding import DISCOUNT
from lbl._corpus.vocabulary import Vocabulary
from lbl._engine.epochs import Report
from lbl._engine.parameters import Parameters, zero_rows
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._io.precious import InputFiles
from lbl._model.anchor import Anchor
from lbl._model.refined import Inherited, Refined
from lbl._subwords.fit import Spelling
from lbl._subwords.speller import Speller
from lbl._subwords.subwords import Subwords
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules
from lbl._vectors.contents import Contents
from lbl._vectors.embedding import Embedder
from lbl._vectors.neighbours import normalized
from lbl._vectors.topics import Topics
from lbl._vectors.words import ListedWords


@dataclass(frozen=True)
class Tally(Record):
    """What became of the text. Each word read is dropped, for one of two reasons, or kept."""

    documents: int
    words_read: int
    words_too_long: int
    words_not_in_vocabulary: int
    words_kept: int
    skipped_records: int
    skipped_files: int

    def describe(self, history: list[Report]) -> str:
        trained = sum(report.trained_words for report in history)
        subsampled = sum(report.words for report in history) - trained
        skipped = f"; skipped {self.skipped_records:,} records and {self.skipped_files:,} files"
        return (
            f"read {self.documents:,} documents and {self.words_read:,} words"
            + (skipped if self.skipped_records or self.skipped_files else "")
            + f"; dropped {self.words_not_in_vocabulary:,} outside the vocabulary and "
            f"{self.words_too_long:,} too long; kept {self.words_kept:,}; in {len(history):,} "
            f"epoch(s), trained on {trained:,} and subsampled away {subsampled:,}"
        )


@dataclass(frozen=True, eq=False)
class State:
    """Training writes the numbers in `parameters`, and adds to `history`."""

    settings: TunedSettings
    recipe: Recipe
    rules: Rules
    vocabulary: Vocabulary
    rare_tokens: TokenCounts
    document_ids: DocumentIds
    parameters: Parameters
    tally: Tally
    history: list[Report] = field(default_factory=list)
    subwords: Subwords | None = None  # only once training is over
    frozen: Flags | None = None  # words that this run must not change, for each matrix of words
    anchor: Anchor | None = None  # until a continued run ends
    topics: Topics | None = None  # once a run on enough documents has ended
    refined: Refined | None = None  # once a run with `refine` has ended
    inherited: Inherited | None = None  # until then, if it started from a model or from vectors
    has_rarity_axis: bool = False  # rare words are raised along it, as in format version 3
    id_roots: tuple[str, ...] = ()  # digests of the folders that files' ids leave out
    is_untaught: Flags | None = None  # words that have no context in this run's text
    inputs: InputFiles = field(default_factory=InputFiles)  # of this process's run; never stored

    def trained_vectors(self) -> dict[str, Floats]:
        """By kind. A tied model has only "context"."""
        matrices = zip(("context", "target"), self.parameters.word_matrices(), strict=False)
        return {kind: matrix[:, : self.settings.dim] for kind, matrix in matrices}

    def default_matrix(self) -> Floats:
        """The padded rows, as trained, of the kind of vectors that the model gives out unasked."""
        is_target = self.settings.kind.default_vectors == "target"
        return self.parameters.target if is_target else self.parameters.context

    def unspelled_vectors(self) -> dict[str, Floats]:
        """By kind, as they are before any subwords."""
        refined = {self.settings.kind.default_vectors: self.refined.vectors} if self.refined else {}
        return self.trained_vectors() | refined

    def default_vectors(self) -> Floats:
        kind = self.settings.kind.default_vectors
        return self.subwords.of(kind).words if self.subwords else self.unspelled_vectors()[kind]

    def speller(self, kind: str) -> Speller | None:
        return self.subwords.speller(kind) if self.subwords else None

    def embedder(self, vectors: Floats | None = None) -> Embedder:
        """`vectors` are the default ones."""
        speller = self.speller(self.settings.kind.default_vectors)
        vectors = self.default_vectors() if vectors is None else vectors
        return Embedder.of(vectors, self.vocabulary.counts, self.topics, speller)

    def given_out(self, kind: str) -> Contents:
        """For a `Vectors` of this kind, which shares the matrix."""
        matrices = self.unspelled_vectors()
        matrices = {k: self.subwords.of(k).words for k in matrices} if self.subwords else matrices
        if kind == "both":
            vectors = np.hstack([normalized(matrices[k]) for k in ("context", "target")])
        else:
            vectors = matrices.get(kind, matrices["context"])
        embedder = functools.partial(self.embedder, matrices[self.settings.kind.default_vectors])
        words, speller = (
            ListedWords(self.vocabulary.words),
            self.speller(kind),
        )
        return Contents(
            words,
            vectors,
            self.vocabulary.counts,
            lambda: self.rules,
            speller,
            functools.cache(embedder),
        )

    def without_run(self) -> State:
        """As a model, even if its run has not ended."""
        refined = self.refined
        if inherited := self.inherited:
            trained = self.default_matrix()[:, : self.settings.dim]
            refined = Refined(inherited.applied(trained), inherited.axis)
        state = replace(self, anchor=None, inherited=None, refined=refined)._with_new_words()
        rules = self.rules
        if rules.found_phrases and (
            self.settings.min_count > DISCOUNT + 1 or self.settings.max_vocab
        ):
            rules = rules.with_phrases_of(self.vocabulary.index)  # some may be too rare to be words
        return replace(state._with_documents_merged(), frozen=None, rules=rules)

    def _with_new_words(self) -> State:
        """A frozen run keeps its model's subwords, and the new words are as they were trained."""
        if self.frozen is None or not self.subwords:
            return self
        is_old, fitted = self.frozen[0][:, None], self.subwords.fitted
        merged = {
            kind: fitted[kind]._replace(words=np.where(is_old, fitted[kind].words, vectors))
            for kind, vectors in self.unspelled_vectors().items()
        }
        return replace(self, subwords=replace(self.subwords, fitted=merged))

    def _with_documents_merged(self) -> State:
        """A continued run gives a known id a second row. A document's vector is a sum of steps, so
        that row is added to the first."""
        if self.document_ids.are_numbers or len(set(self.document_ids)) == len(self.document_ids):
            return self
        numbers: dict[str, int] = {}
        rows = np.array([numbers.setdefault(id, len(numbers)) for id in self.document_ids])
        is_first, old = (
            np.diff(np.maximum.accumulate(rows), prepend=-1) > 0,
            self.parameters.documents,
        )
        (documents := zero_rows(len(numbers), old.shape[1]))[:] = old[is_first]
        documents[rows[~is_first], : self.settings.dim] += old[~is_first, : self.settings.dim]
        ids = DocumentIds([Batch("the model", len(numbers), list(numbers))])
        return replace(
            self, document_ids=ids, parameters=replace(self.parameters, documents=documents)
        )

    def with_subwords(
        self, threads: int, progress: bool | None = False, buckets: int | None = None
    ) -> State:
        """Fitted to the parameters as they are now, if the settings ask for them."""
        if self.subwords or not (lengths := self.settings.subwords):
            return self._with_new_words()
        spelling = Spelling(self.vocabulary.tokens, lengths, buckets, threads)
        axes = {self.settings.kind.default_vectors: self.refined.axis} if self.refined else {}
        fitted = {
            kind: spelling.fit(vectors, axes.get(kind), threads, progress)
            for kind, vectors in self.unspelled_vectors().items()
        }
        return replace(self, subwords=Subwords(self.vocabulary.words, lengths, fitted))
