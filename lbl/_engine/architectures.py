"""The table of models.

A sixth model is a row here and a recipe for each optimizer in recipes.py, if it predicts as one of
the five does. Help texts and messages name the models too; search for `d-cbow`. A third way to
predict takes more: a `Builder` beside _context_to_word.pyx and _word_to_context.pyx, a case
wherever the code tests `predicts_word`, and its equations in tests/reference.py.
"""

from __future__ import annotations

from dataclasses import dataclass

from lbl._base.errors import UsageError
from lbl._base.options import one_of


@dataclass(frozen=True)
class Architecture:
    """What sets one model apart from the others."""

    name: str
    predicts_word: bool  # from its context; otherwise the context from the word
    tied: bool  # a word's context vector is its target vector, and it has no bias
    has_documents: bool = False
    default_vectors: str = "context"
    # Defaults of the settings that are tuned for each model. `optimizer` must never change,
    # because a user's `lr` depends on it.
    optimizer: str = "adagrad"
    position_weights: bool = True
    window: int = 5  # for a large vocabulary
    window_weights: str = "flat"
    # The share of a frequent word's refined vector that comes from its mean context.
    context_share: float = 0.25

    def __post_init__(self) -> None:
        if self.has_documents and not self.predicts_word:
            raise NotImplementedError("only the prediction of a word has a term for the document")

    @property
    def share_positions(self) -> bool:
        """The default of the setting of this name."""
        return self.tied

    @property
    def vector_kinds(self) -> tuple[str, ...]:
        """The name of each matrix of words."""
        return ("context",) if self.tied else ("context", "target")

    def check_vectors(self, kind: str | None) -> str:
        """Returns the kind of vectors that a user asks for, or the model's default for None."""
        if kind is None:
            return self.default_vectors
        kind = one_of("context", "target", "both")("the kind of vectors", kind)
        if kind == "both" and self.tied:
            raise UsageError(
                f"{self.name} has one vector for each word; 'both' is for vlbl and ivlbl"
            )
        return str(kind)

    def check_one_matrix(self, kind: str | None) -> str:
        """Returns the kind as `check_vectors` does, but refuses "both"."""
        kind = self.check_vectors(kind)
        if kind == "both":
            raise UsageError("fastText's format holds the context or the target vectors, not both")
        return kind

    def check_documents(self) -> None:
        """Raises `UsageError` unless the model has document vectors."""
        if not self.has_documents:
            raise UsageError(f"{self.name} has no document vectors; train d-cbow for those")


MODELS = {
    kind.name: kind
    for kind in (
        Architecture(
            "vlbl",
            predicts_word=True,
            tied=False,
            default_vectors="target",
            optimizer="sgd",
            position_weights=False,
            context_share=0.15,
        ),
        Architecture(
            "ivlbl",
            predicts_word=False,
            tied=False,
            position_weights=False,
            window_weights="linear",
            context_share=0.12,
        ),
        Architecture("cbow-lbl", predicts_word=True, tied=True, window=15),
        Architecture(
            "skip-lbl", predicts_word=False, tied=True, window_weights="linear", context_share=0.1
        ),
        Architecture("d-cbow", predicts_word=True, tied=True, has_documents=True, window=15),
    )
}
