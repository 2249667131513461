"""The table of models."""

from __future__ import annotations

from dataclasses import dataclass

from lbl._base.errors import UsageError
from lbl._base.options import one_of


@dataclass(frozen=True)
class ModelKind:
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

    @property
    def share_positions(self) -> bool:
        return self.tied

    @property
    def vector_kinds(self) -> tuple[str, ...]:
        """One for each matrix of words."""
        return ("context",) if self.tied else ("context", "target")

    def check_vectors(self, kind: str | None) -> str:
        if kind is None:
            return self.default_vectors
        kind = one_of("context", "target", "both")("the kind of vectors", kind)
        if kind == "both" and self.tied:
            raise UsageError(
                f"{self.name} has one vector for each word; 'both' is for vlbl and ivlbl"
            )
        return str(kind)

    def check_one_matrix(self, kind: str | None) -> str:
        if (kind := self.check_vectors(kind)) == "both":
            raise UsageError("fastText's format holds the context or the target vectors, not both")
        return kind

    def check_documents(self) -> None:
        if not self.has_documents:
            raise UsageError(f"{self.name} has no document vectors; train d-cbow for those")


MODELS = {
    kind.name: kind
    for kind in (
        ModelKind(
            "vlbl",
            True,
            False,
            default_vectors="target",
            optimizer="sgd",
            position_weights=False,
            context_share=0.15,
        ),
        ModelKind(
            "ivlbl",
            False,
            False,
            position_weights=False,
            window_weights="linear",
            context_share=0.12,
        ),
        ModelKind("cbow-lbl", True, True, window=15),
        ModelKind("skip-lbl", False, True, window_weights="linear", context_share=0.1),
        ModelKind("d-cbow", True, True, has_documents=True, window=15),
    )
}
