"""The steps that follow the last epoch. Each takes the run and the text, and changes the run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lbl._base.threads import slices
from lbl._engine._kernels import VECTOR_SUM
from lbl._fit.refine import refine
from lbl._fit.run import Run
from lbl._fit.text_shard import TextShard
from lbl._fit.topic_tuning import TUNING
from lbl._fit.topics import learn_topics
from lbl._model.inference import Inferrer
from lbl._new_text.features import features_of_stream
from lbl._serving.neighbours import lengths
from lbl._trained.snapshot import subwords_with_new_words

Step = Callable[[Run, TextShard], None]
_DOCUMENTS_AT_ONCE = 1 << 15


def pull_back(run: Run, text: TextShard) -> None:
    """Moves a continued model's old words part of the way back to where they stood."""
    if anchor := run.inheritance.anchor:
        anchor.pull_back(run.parameters)
        run.inheritance = replace(run.inheritance, anchor=None)


def fit_subwords(run: Run, text: TextShard) -> None:
    """Sets `run.subwords`, if the settings ask for them. Frozen words keep those that they have."""
    has_inherited_subwords = run.subwords is not None
    if has_inherited_subwords:
        run.subwords = subwords_with_new_words(run.draft(), run.inheritance.frozen)
    else:
        run.subwords = run.draft().with_subwords(text.progress).subwords


def refit_documents(run: Run, text: TextShard) -> None:
    """Infers the vectors of d-cbow's documents again, from zero.

    A document's vector adds up steps towards word vectors that have moved since, and the first
    steps, when words meant little, were the longest."""
    if not run.settings.architecture.has_documents:
        return
    model = run.draft()
    vectors = text.documents[:, : run.settings.dim]
    vectors[:] = 0
    text.documents[:, VECTOR_SUM] = run.recipe.document_sum_start
    parameters = replace(run.parameters, documents=text.documents)
    passes = min(run.settings.epochs, TUNING.refitting_passes)
    Inferrer(model).fit(parameters, text.tokens, passes, text.progress)

    # A document's features make up for the noise of so few passes.
    embedder = model.embedder()
    table = embedder.table_of_all_words(text.tokens.threads)
    for some in slices(len(vectors), _DOCUMENTS_AT_ONCE):
        starts = text.tokens.document_starts[some.start : some.stop + 1]
        features = features_of_stream(embedder, text.tokens, [table], starts)
        vectors[some] += TUNING.feature_share * lengths(vectors[some])[:, None] * features


FOR_WORDS: tuple[Step, ...] = (pull_back, refine, fit_subwords)
FOR_DOCUMENTS: tuple[Step, ...] = (learn_topics, refit_documents)
