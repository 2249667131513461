"""From a corpus to a model."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

from lbl import _options
from lbl._checkpoint import Checkpoint, Course, Fingerprint
from lbl._corpus import Corpus, as_corpus, options_under
from lbl._errors import DataError, UsageError, UsageTypeError
from lbl._files.counts import read_vocabulary
from lbl._files.output import check_outputs, files_among
from lbl._fitting import Callback, Fitting
from lbl._model import Model
from lbl._mpi import launcher
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import read_corpus
from lbl._reading.sources import resolve
from lbl._settings import Settings, check_settings
from lbl._starting.continued import Continued
from lbl._starting.fresh import Fresh
from lbl._starting.resumed import Resumed, asked_of
from lbl._starting.start import Origin, Start
from lbl._state import State
from lbl._team import Team
from lbl._training.plan import instruction_set
from lbl._training.validation import Validation

logger = logging.getLogger("lbl")


class _Unnamed(str):
    """A default that can be told from the same choice, since `continue_from` overrides it."""


_DEFAULT_MODEL = _Unnamed(Settings.model)


class Trainer:
    """Checks its settings and does no work until `train`, which can be called again and again.

    `model` is `"cbow-lbl"`, `"d-cbow"`, `"skip-lbl"`, `"vlbl"` or `"ivlbl"`. The settings most
    often given are `dim` (100), `window` (5), `noise` (10), `epochs` (5), `min_count` (5),
    `sample`, `threads` and `seed`; docs/settings.md and `lbl-train --help` list them all.
    `progress=None` shows progress only on a terminal or in a notebook. With `comm`, an mpi4py
    communicator, all its ranks call `train` and train one model; see docs/mpi.md.
    """

    def __init__(
        self,
        model: str = _DEFAULT_MODEL,
        *,
        progress: bool | None = None,
        comm: Any = None,
        **settings: Any,
    ) -> None:
        given = settings if model is _DEFAULT_MODEL else {"model": model, **settings}
        self.settings = check_settings(given)
        self._named = frozenset(name for name, value in given.items() if value is not None)
        self.progress = None if progress is None else _options.switch("progress", progress)
        if not (comm is None or isinstance(comm, Team)):
            launcher.check_communicator(comm)
        self._comm = comm

    def __repr__(self) -> str:
        changed = {name: v for name, v in self.settings.items() if v != Settings()[name]}
        return f"Trainer({', '.join(f'{name}={value!r}' for name, value in changed.items())})"

    def train(
        self,
        data: Any,
        *,
        vocabulary: Any = None,
        callbacks: Iterable[Callback] = (),
        validation: Any = None,
        checkpoint: Any = None,
        checkpoint_every: float = 600,
        resume: bool = False,
        continue_from: Any = None,
        init_vectors: Any = None,
    ) -> Model:
        """Train on a `Corpus`, or on one source for it.

        Args:
            vocabulary: a `word count` file or a mapping. Exactly those words and counts are used.
            callbacks: each is called as `callback(model, report)` after an epoch, and stops the
                run by returning `True`. The model that it gets is the live one.
            validation: held-out text, whose loss is in each report. A plain source is read with
                the options of `data`.
            checkpoint: a file for the run's state, written every `checkpoint_every` seconds, on
                Ctrl-C and SIGTERM, and at the end.
            resume: go on from `checkpoint` if it exists, whatever the next two say.
            continue_from: a `Model` or its file, of which a copy is trained further on `data`.
            init_vectors: a word2vec file with starting values.
        """
        with self._team() as team:
            corpus = as_corpus(data)
            calls = list(callbacks) if isinstance(callbacks, Iterable) else [None]
            if not all(map(callable, calls)):
                raise UsageTypeError("callbacks must be a list of functions (model, report)")
            instruction_set()
            held_out = None if validation is None else as_corpus(validation)
            resume = _options.switch("resume", resume)
            saved = _checkpoint(checkpoint, checkpoint_every, resume)
            asked = {**corpus.options, **asked_of(self.settings, corpus.options)}
            team.refuse_differences(asked | {"having a checkpoint": bool(saved)})
            threads = team.threads(self.settings.threads)
            origin = options = None
            if team.leads:
                sources = [*corpus.sources, *(held_out.sources if held_out else ())]
                if saved:
                    others = files_among(vocabulary, continue_from, init_vectors)
                    _check_checkpoint(saved, resume, [*sources, *others])
                starts = vocabulary, saved if resume else None, continue_from, init_vectors
                origin = self._origin(corpus, *starts, ranks=team.size)
                options = origin.options
                if held_out:
                    resolve(held_out.sources)  # a missing file is named before the corpus is read
                    if held_out is validation:
                        options = options_under(held_out, options.rules)
            start = self._start(origin, corpus, threads, saved is not None, team)
            del origin  # and the earlier model with it
            if start.course.finished and saved:
                logger.info("the run in %s has finished, so nothing is left to train", saved.name)
                model = Model(start.state)
                model._checkpoint = saved.name
            else:
                scorer = None
                if held_out and options:
                    scorer = self._validation(held_out, options, start.state, threads)
                fitting = Fitting(start, threads, calls, scorer, saved, team)
                fitting.fit(self.progress if team.leads else False)
                model = fitting.model
            team.hand_out(start.state)
            return _concluded(model, start.course)

    def _team(self) -> AbstractContextManager[Team]:
        if isinstance(self._comm, Team):  # lbl-train's, which lasts through its export too
            return nullcontext(self._comm)
        return Team() if self._comm is None else launcher.join(self._comm)

    def _origin(
        self,
        corpus: Corpus,
        vocabulary: Any = None,
        to_resume: Checkpoint | None = None,
        continue_from: Any = None,
        init_vectors: Any = None,
        ranks: int = 1,
    ) -> Origin:
        if continue_from is not None and not (vocabulary is None and init_vectors is None):
            other = "vocabulary (--read-vocab)" if init_vectors is None else "init_vectors"
            raise UsageError(f"continue_from brings its own words and vectors; leave {other} out")
        given = None if vocabulary is None else read_vocabulary(vocabulary, corpus.options.rules)
        if to_resume and to_resume.exists:
            if continue_from is not None or init_vectors is not None:
                logger.info("%s outranks the model or vectors to start from", to_resume.name)
            return Resumed(to_resume, self.settings, corpus.options, given, ranks)
        if continue_from is not None:
            return Continued(self.settings, self._named, corpus, continue_from)
        return Fresh(self.settings, self._named, corpus.options, given, init_vectors)

    def _start(
        self, origin: Origin | None, corpus: Corpus, threads: int, fingerprint: bool, team: Team
    ) -> Start:
        """Only the leader has an origin."""
        leaders = cast(Origin, origin)
        options, ids = team.leaders(lambda: (leaders.options, leaders.settings.kind.has_documents))
        work_dir, progress = self.settings.work_dir, self.progress if team.leads else False
        reading = team.read(corpus.sources, options, work_dir, threads, ids, progress, fingerprint)

        def start() -> Start:
            reading.refuse_empty()
            if not fingerprint or isinstance(leaders, Resumed):
                return leaders.start(reading, threads)
            counts_digest = reading.table.digest()
            state, tokens, course = leaders.start(reading, threads)
            asked = asked_of(self.settings, corpus.options)
            text = Fingerprint.of(reading, counts_digest, tokens, threads)
            course = dataclasses.replace(course, asked=asked, corpus=text, ranks=team.size)
            return Start(state, tokens, course)

        return team.start(start, reading, threads)

    def _validation(
        self, corpus: Corpus, options: CorpusOptions, state: State, threads: int
    ) -> Validation:
        work_dir = self.settings.work_dir
        reading = read_corpus(corpus.sources, options, work_dir, threads, False, self.progress)
        reading.refuse_empty("the validation text")
        tokens = reading.in_words_of(state.vocabulary, threads)
        if not tokens.n_words:
            raise DataError("no word of the vocabulary is in the validation text")
        return Validation(state.settings, state.recipe, state.vocabulary.counts, tokens)


def _checkpoint(path: Any, every: Any, resume: bool) -> Checkpoint | None:
    if path is None and resume:
        raise UsageError("resume needs a checkpoint (--checkpoint) to go on from")
    return None if path is None else Checkpoint(path, every)


def _check_checkpoint(checkpoint: Checkpoint, resume: bool, inputs: list[Any]) -> None:
    check_outputs({"checkpoint": checkpoint.name}, inputs)
    if checkpoint.exists and not resume:
        checkpoint.announce_replacing()


def _concluded(model: Model, course: Course) -> Model:
    history = model.history[course.first_epoch :]
    if not any(report.trained_words for report in history):
        raise DataError("subsampling left no word to train on; raise sample, or set it to 0")
    logger.info("%s", model.tally.describe(history))
    return model
