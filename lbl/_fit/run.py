"""A run of training, which changes until it makes a model."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from lbl._base.arrays import Flags, Floats
from lbl._engine.epochs import Report
from lbl._engine.parameters import Parameters
from lbl._engine.recipes import Recipe
from lbl._engine.settings import TunedSettings
from lbl._fit.run_info import RunInfo
from lbl._serving.topics import Topics
from lbl._subwords.subwords import Subwords
from lbl._trained.corpus_summary import CorpusSummary
from lbl._trained.refined import Refined
from lbl._trained.snapshot import Inheritance, Snapshot
from lbl._trained.trained_model import TrainedModel


@dataclass(eq=False, kw_only=True)
class Run:
    info: RunInfo
    settings: TunedSettings
    recipe: Recipe
    corpus: CorpusSummary
    inheritance: Inheritance = field(default_factory=Inheritance)
    is_untaught: Flags  # the words that never stand beside another in this run's text

    # Each epoch changes these.
    parameters: Parameters
    history: list[Report] = field(default_factory=list)

    # The last steps set these. Until then, a continued run may have its earlier model's.
    refined: Refined | None = None
    subwords: Subwords | None = None
    topics: Topics | None = None

    saved_in: str | None = None  # the checkpoint, once it holds the finished run

    def draft(self) -> TrainedModel:
        """Returns a view of the run's numbers, for the last steps to read. Unlike `to_model`, it
        applies nothing of an earlier model's refining, and merges no documents."""
        return TrainedModel(
            settings=self.settings,
            recipe=self.recipe,
            corpus=self.corpus,
            parameters=self.parameters,
            history=tuple(self.history),
            refined=self.refined,
            subwords=self.subwords,
            topics=self.topics,
        )

    def snapshot(self) -> Snapshot:
        """Returns what a checkpoint holds."""
        return Snapshot(self.draft(), self.inheritance)

    def to_model(self) -> TrainedModel:
        """Returns the model that users get. It shares the run's matrices."""
        return self.snapshot().as_model()

    def trained_vectors(self) -> Floats:
        """Returns a view of the word vectors, of the kind that users get unless they ask."""
        matrix = self.parameters.matrix_of(self.settings.architecture.default_vectors)
        return matrix[:, : self.settings.dim]

    def recipe_in_force(self) -> Recipe:
        """A model's frozen words keep their meaning only if its position weights stay too."""
        if self.info.continued and self.inheritance.frozen is not None:
            return replace(self.recipe, position_rate=0)
        return self.recipe

    def words_held_still(self) -> Flags | None:
        """Returns flags for each matrix of words. An untaught word still serves as noise, and
        nothing would pull it back from there, so it is held as a frozen one is."""
        frozen = self.inheritance.frozen
        if not self.is_untaught.any():
            return frozen
        held = np.tile(self.is_untaught, (len(self.parameters.word_matrices()), 1))
        return held if frozen is None else held | frozen
