"""What one call of `Trainer.train` asks for, checked as far as can be without opening a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from lbl._base.errors import UsageError, UsageTypeError
from lbl._base.options import switch
from lbl._corpus.corpus import Corpus, text_of
from lbl._corpus.text import Text
from lbl._engine.epochs import Report
from lbl._engine.plan import instruction_set
from lbl._engine.settings import Settings
from lbl._fit.checkpoint import Checkpoint
from lbl._model.model import Model
from lbl._text.options import RULES, CorpusOptions

Callback = Callable[[Model, Report], object]
# Is entered around each step after the last epoch. It is given what makes the model as it then is.
StepGuard = Callable[[Callable[[], Model]], AbstractContextManager[object]]
CHECKPOINT_EVERY = 600  # seconds


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The validation text."""

    text: Text
    has_options: bool  # or else it is read with those of the training text

    @classmethod
    def of(cls, given: object) -> HeldOut | None:
        return None if given is None else cls(text_of(given), isinstance(given, Corpus))

    def read_like(self, options: CorpusOptions) -> Text:
        """Returns the text to read, where the training text was read with these options."""
        text = self.text
        if not self.has_options:
            text = Text(text.sources, options, RULES, text.transport_params)
        return text.for_model(options.rules)


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """`Trainer.train` says what each field means. Making one refuses those that conflict."""

    settings: Settings
    text: Text
    named: frozenset[str] = frozenset()  # the settings that were given
    progress: bool | None = False
    vocabulary: object = None
    callbacks: Sequence[Callback] = ()
    validation: HeldOut | None = None
    checkpoint: Checkpoint | None = None
    resume: bool = False
    continue_from: object = None
    init_vectors: object = None
    freeze: bool = False
    words_only: bool = False
    step_guard: StepGuard = nullcontext

    def __post_init__(self) -> None:
        instruction_set()  # refuses a wrong LBL_SIMD before any text is read
        for name in ("resume", "freeze", "words_only"):
            switch(name, getattr(self, name))
        if self.words_only and self.checkpoint:
            raise UsageError("a checkpoint holds a whole model, so words_only cannot apply")
        if self.resume and not self.checkpoint:
            raise UsageError("resume needs a checkpoint (--checkpoint) to go on from")
        has_own_start = self.vocabulary is not None or self.init_vectors is not None
        if self.continue_from is not None and has_own_start:
            other = "vocabulary (--read-vocab)" if self.init_vectors is None else "init_vectors"
            raise UsageError(f"continue_from brings its own words and vectors; leave {other} out")


def checked_callbacks(given: Iterable[Callback]) -> list[Callback]:
    """Returns a user's callbacks as a list."""
    if isinstance(given, Iterable):
        callbacks = list(given)
        if all(map(callable, callbacks)):
            return callbacks
    raise UsageTypeError("callbacks must be a list of functions (model, report)")
