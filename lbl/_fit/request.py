"""What one call of `Trainer.train` asks for, checked as far as can be without opening a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError
from lbl._base.options import switch
from lbl._corpus.corpus import Corpus, text_of
from lbl._corpus.text import Text
from lbl._engine.epochs import Report
from lbl._engine.plan import instruction_set
from lbl._engine.settings import Settings
from lbl._fit.checkpoint import Checkpoint
from lbl._io.sources import Source, resolve
from lbl._model.model import Model
from lbl._text.options import RULES, CorpusOptions

Callback = Callable[[Model, Report], object]
CHECKPOINT_EVERY = 600  # seconds


@dataclass(frozen=True, eq=False)
class Request:
    settings: Settings
    named: frozenset[str]  # the settings that were given
    progress: bool | None
    text: Text
    vocabulary: Any
    callbacks: Sequence[Callback]
    validation: Text | None
    validation_has_options: bool  # or else it is read with those of `text`
    checkpoint: Checkpoint | None
    resume: bool
    continue_from: Any
    init_vectors: Any
    freeze: bool
    words_only: bool  # nothing but word vectors will be kept, so the steps for documents can go
    # Is entered around each step after the last epoch, to save the model if that is cut short.
    keeping: Callable[[Model], AbstractContextManager[object]]

    def other_inputs(self) -> list[Source]:
        """Returns the validation text's sources."""
        return resolve(self.validation.sources) if self.validation else []

    def held_out(self, options: CorpusOptions) -> Text | None:
        """The validation text, for a corpus that was read with these options."""
        if (text := self.validation) is None:
            return None
        if self.validation_has_options:
            return text.for_model(options.rules)
        return Text(text.sources, options, RULES, text.transport_params).for_model(options.rules)


def make_request(
    settings: Settings,
    named: Iterable[str],
    progress: bool | None,
    data: Any,
    *,
    vocabulary: Any = None,
    callbacks: Iterable[Callback] = (),
    validation: Any = None,
    checkpoint: Any = None,
    checkpoint_every: float = CHECKPOINT_EVERY,
    resume: bool = False,
    continue_from: Any = None,
    init_vectors: Any = None,
    freeze: bool = False,
    words_only: bool = False,
    keeping: Callable[[Model], AbstractContextManager[object]] = nullcontext,
) -> Request:
    text = text_of(data)
    calls: list[Any] = list(callbacks) if isinstance(callbacks, Iterable) else [None]
    if not all(map(callable, calls)):
        raise UsageTypeError("callbacks must be a list of functions (model, report)")
    instruction_set()
    if words_only and checkpoint is not None:
        raise UsageError("a checkpoint holds a whole model, so words_only cannot apply")
    if (resume := switch("resume", resume)) and checkpoint is None:
        raise UsageError("resume needs a checkpoint (--checkpoint) to go on from")
    if continue_from is not None and not (vocabulary is None and init_vectors is None):
        other = "vocabulary (--read-vocab)" if init_vectors is None else "init_vectors"
        raise UsageError(f"continue_from brings its own words and vectors; leave {other} out")
    return Request(
        settings,
        frozenset(named),
        progress,
        text,
        vocabulary,
        calls,
        None if validation is None else text_of(validation),
        isinstance(validation, Corpus),
        None if checkpoint is None else Checkpoint(checkpoint, checkpoint_every),
        resume,
        continue_from,
        init_vectors,
        switch("freeze", freeze),
        words_only,
        keeping,
    )
