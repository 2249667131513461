"""What a checkpoint holds of a run, and the way from there to a model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lbl._base.arrays import Flags
from lbl._corpus.documents import Batch, DocumentIds
from lbl._engine.parameters import zero_rows
from lbl._subwords.subwords import Subwords
from lbl._trained.anchor import Anchor
from lbl._trained.refined import EarlierRefining, Refined
from lbl._trained.trained_model import TrainedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class Inheritance:
    """What binds a run to the model or the vectors that it starts from. A fresh run has none."""

    frozen: Flags | None = None  # the words that must not change, for each matrix of words
    anchor: Anchor | None = None  # to which the other old words are pulled back
    # What refining added to the old words. A model gets it until this run's own refining has.
    pending_refining: EarlierRefining | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A view of a run, and no copy: `draft` shares the matrices, which later epochs change."""

    draft: TrainedModel
    inheritance: Inheritance = Inheritance()

    def as_model(self) -> TrainedModel:
        """Returns the model that users get, whether or not the run has ended. What an earlier
        model's refining and subwords did is applied to the vectors as they stand. Documents with
        one id become one, and phrases that are no words are dropped from the rules."""
        model = self.draft
        if earlier := self.inheritance.pending_refining:
            vectors = earlier.applied(model.default_matrix()[:, : model.settings.dim])
            model = replace(
                model, refined=Refined(vectors, earlier.axis, earlier.raises_rare_words)
            )
        model = replace(model, subwords=subwords_with_new_words(model, self.inheritance.frozen))
        return _without_rare_phrases(_with_documents_merged(model))


def subwords_with_new_words(model: TrainedModel, frozen: Flags | None) -> Subwords | None:
    """A run with `frozen` words keeps the subwords of its earlier model. Returns those, with the
    other words' vectors as they are before any subwords."""
    if frozen is None or not model.subwords:
        return model.subwords
    is_old = frozen[0][:, None]
    fitted = {}
    for kind, vectors in model.vectors_before_subwords().items():
        earlier = model.subwords.fitted[kind]
        fitted[kind] = earlier._replace(words=np.where(is_old, earlier.words, vectors))
    return replace(model.subwords, fitted=fitted)


def _without_rare_phrases(model: TrainedModel) -> TrainedModel:
    """A phrase that is too rare to be a word would only hide its parts in new text."""
    corpus = model.corpus
    if not corpus.rules.found_phrases:
        return model
    rules = corpus.rules.with_phrases_of(corpus.vocabulary.index)
    return replace(model, corpus=replace(corpus, rules=rules))


def _with_documents_merged(model: TrainedModel) -> TrainedModel:
    """A continued run gives a known id a second row. A document's vector is a sum of steps, so
    that row is added to the first."""
    ids = model.corpus.document_ids
    if ids.are_numbers or len(set(ids)) == len(ids):
        return model
    numbers: dict[str, int] = {}
    new_rows = np.array([numbers.setdefault(id, len(numbers)) for id in ids])
    is_first = np.zeros(len(ids), bool)
    is_first[np.unique(new_rows, return_index=True)[1]] = True

    dim = model.settings.dim
    old = model.parameters.documents
    documents = zero_rows(len(numbers), old.shape[1])
    documents[:] = old[is_first]
    documents[new_rows[~is_first], :dim] += old[~is_first, :dim]
    distinct_ids = DocumentIds([Batch("the model", len(numbers), list(numbers))])
    return replace(
        model,
        corpus=replace(model.corpus, document_ids=distinct_ids),
        parameters=replace(model.parameters, documents=documents),
    )
