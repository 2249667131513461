"""Scores for a `Model`, `Vectors`, a gensim `KeyedVectors`, or a file that `Vectors.load` opens.

Each function returns what `lbl-eval --json` prints for one test. Accuracies are percentages, and a
score that no question supports is `None`. `kind` chooses among a model's vectors. `encoding` and
`errors` say how the test's file is decoded, as in a `Corpus`.
"""

from __future__ import annotations

from lbl._base import options as _options
from lbl._base.options import PathLike
from lbl._evaluation import analogies as _analogies
from lbl._evaluation import completion as _completion
from lbl._evaluation import similarity as _similarity
from lbl._evaluation import steadiness as _steadiness
from lbl._evaluation.analogy_questions import read_questions as _read_analogies
from lbl._evaluation.ratings import read_ratings as _read_ratings
from lbl._evaluation.scores import Scores
from lbl._model.opening import opened as _opened
from lbl._model.opening import vectors_of as _vectors_of
from lbl._text.options import decoding as _decoding

__all__ = ["analogies", "completion", "similarity", "steadiness"]


def analogies(
    vectors: object,
    questions: PathLike,
    *,
    restrict: int | None = _analogies.DEFAULT_RESTRICT,
    kind: str | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> Scores:
    """Returns the accuracy on a file of analogies, for each section and pooled. Questions and
    answers come from the `restrict` most frequent words; 0 or None means all."""
    limit = _options.optional(_options.integer(0), "restrict", restrict) or None
    name = _options.path("questions", questions)
    sections = _read_analogies(name, _decoding(encoding, errors))
    return {"file": name, **_analogies.score(_vectors_of(vectors, kind), sections, limit)}


def similarity(
    vectors: object,
    ratings: PathLike,
    *,
    kind: str | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> Scores:
    """Returns Spearman's correlation over the pairs whose words are both known, and `hits`: how
    often the best-rated pairs are among each other's ten nearest words. `column` is the name or
    number of the column with the ratings, where several have numbers."""
    wanted = None if column is None else str(column)
    name = _options.path("ratings", ratings)
    pairs = _read_ratings(name, wanted, _decoding(encoding, errors))
    return {"file": name, **_similarity.score(_vectors_of(vectors, kind), pairs)}


def steadiness(vectors: object, other: object, *, kind: str | None = None) -> Scores:
    """Returns how many of a word's ten nearest words two models of one corpus agree on, for each
    band of ranks by frequency."""
    return _steadiness.score(_vectors_of(vectors, kind), _vectors_of(other, kind))


def completion(
    model: object,
    questions: PathLike,
    answers: PathLike,
    *,
    encoding: str | None = None,
    errors: str = "strict",
) -> Scores:
    """Returns the accuracy of `Model.complete` on sentences with a gap. This takes a model, not
    only its vectors."""
    name = _options.path("questions", questions)
    answers_name = _options.path("answers", answers)
    parsed = _completion.read_questions(name, answers_name, _decoding(encoding, errors))
    return {"file": name, **_completion.score(_opened(model), parsed)}
