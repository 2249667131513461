"""Scores for a `Model`, `Vectors`, a gensim `KeyedVectors`, or a file that `Vectors.load` opens.

Each function returns what `lbl-eval --json` prints for one test. Accuracies are percentages, and a
score that no question supports is `None`. `kind` chooses among a model's vectors. `encoding` and
`errors` say how the test's file is decoded, as in a `Corpus`.
"""

from __future__ import annotations

from typing import Any

from lbl._base import options as _options
from lbl._base.options import PathLike
from lbl._evaluation import analogies as _analogies
from lbl._evaluation import completion as _completion
from lbl._evaluation import similarity as _similarity
from lbl._evaluation import steadiness as _steadiness
from lbl._evaluation.ratings import read_ratings as _read_ratings
from lbl._model.opening import opened as _opened
from lbl._model.opening import vectors_of as _open
from lbl._text.options import decoding as _decoding

__all__ = ["analogies", "completion", "similarity", "steadiness"]


def analogies(
    vectors: Any,
    questions: PathLike,
    *,
    restrict: int | None = 30000,
    kind: str | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> dict[str, Any]:
    """Questions and answers come from the `restrict` most frequent words; 0 or None means all."""
    limit = None if restrict is None else _options.integer(0)("restrict", restrict) or None
    sections = _analogies.read_questions(
        name := _options.path("questions", questions), _decoding(encoding, errors)
    )
    return {"file": name, **_analogies.score(_open(vectors, kind), sections, limit)}


def similarity(
    vectors: Any,
    ratings: PathLike,
    *,
    kind: str | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> dict[str, Any]:
    """Spearman's correlation over the pairs whose words are both known, and `hits`: how often
    the best-rated pairs are among each other's ten nearest words. `column` is the name or number of
    the one with the ratings, where several have numbers."""
    wanted = None if column is None else str(column)
    pairs = _read_ratings(
        name := _options.path("ratings", ratings), wanted, _decoding(encoding, errors)
    )
    return {"file": name, **_similarity.score(_open(vectors, kind), pairs)}


def steadiness(vectors: Any, other: Any, *, kind: str | None = None) -> dict[str, Any]:
    """How many of a word's ten nearest words two models of one corpus agree on, for each band of
    ranks by frequency."""
    return _steadiness.score(_open(vectors, kind), _open(other, kind))


def completion(
    model: Any,
    questions: PathLike,
    answers: PathLike,
    *,
    encoding: str | None = None,
    errors: str = "strict",
) -> dict[str, Any]:
    """Sentence completion by `Model.complete`. This takes a model, not only its vectors."""
    name = _options.path("questions", questions)
    parsed = _completion.read_questions(
        name, _options.path("answers", answers), _decoding(encoding, errors)
    )
    return {"file": name, **_completion.score(_opened(model), parsed)}
