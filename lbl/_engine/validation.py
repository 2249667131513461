"""The loss on text that training does not see."""

from __future__ import annotations

from lbl._base.arrays import Counts
from lbl._corpus.stream import TokenStream
from lbl._engine.epochs import EpochLoop
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings


class Validation:
    """Scores held-out `tokens`. Every pass subsamples the same words and draws the same noise.

    Held-out documents have no vectors. Theirs start at zero in each strip of text and learn as it
    is scored, each word after its own score, so the loss still shows what documents are worth.
    """

    def __init__(
        self, settings: TunedSettings, recipe: Recipe, counts: Counts, tokens: TokenStream
    ) -> None:
        self._plan = Plan(settings, recipe, counts, len(tokens), frozen=True)
        self._recipe = recipe
        self._tokens = tokens
        self._n_documents = tokens.n_documents if settings.architecture.has_documents else 0

    def loss(self, parameters: Parameters, threads: int) -> float | None:
        """Returns the mean loss under these parameters, which stay as they are. Returns None if
        subsampling leaves no prediction to score."""
        own = parameters.with_new_documents(self._n_documents, self._recipe)
        loop = EpochLoop(self._plan, own, self._tokens, threads)
        loop.advance()
        return loop.loss or None
