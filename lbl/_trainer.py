"""From a corpus to a model."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lbl import _options
from lbl._corpus import Corpus, as_corpus
from lbl._errors import DataError, UsageTypeError, warn
from lbl._files.counts import read_vocabulary
from lbl._model import Model
from lbl._progress import Progress
from lbl._reading.cache import TokenStream
from lbl._reading.documents import DocumentIds
from lbl._reading.reader import Reader
from lbl._reading.sources import resolve
from lbl._settings import Settings, check_settings
from lbl._state import State, Tally
from lbl._system import default_work_dir, usable_cpus
from lbl._training.health import Health
from lbl._training.parameters import Parameters
from lbl._training.plan import Plan, instruction_set
from lbl._training.recipes import tune
from lbl._training.run import Report, Run
from lbl._vocabulary import Vocabulary, choose_vocabulary

Callback = Callable[[Model, Report], object]
logger = logging.getLogger("lbl")


class Trainer:
    """Checks its settings and does no work until `train`, which can be called again and again.

    `model` is `"cbow-lbl"`, `"d-cbow"`, `"skip-lbl"`, `"vlbl"` or `"ivlbl"`. The settings most
    often given are `dim` (100), `window` (5), `noise` (10), `epochs` (5), `min_count` (5),
    `sample`, `threads` and `seed`; docs/settings.md and `lbl-train --help` list them all.
    `progress=None` shows progress only on a terminal or in a notebook.
    """

    def __init__(self, model: str = "cbow-lbl", *, progress: bool | None = None, **settings: Any):
        self.settings = check_settings({"model": model, **settings})
        self.progress = None if progress is None else _options.switch("progress", progress)

    def __repr__(self) -> str:
        changed = {name: v for name, v in self.settings.items() if v != Settings()[name]}
        return f"Trainer({', '.join(f'{name}={value!r}' for name, value in changed.items())})"

    def train(
        self, data: Any, *, vocabulary: Any = None, callbacks: Iterable[Callback] = ()
    ) -> Model:
        """Train on a `Corpus`, or on one source for it.

        `vocabulary` is a `word count` file or a mapping: exactly those words and counts are used,
        and other tokens dropped. Each callback is called as `callback(model, report)` after an
        epoch, and stops the run by returning `True`. The model that it gets is the live one.
        """
        corpus = as_corpus(data)
        if not isinstance(callbacks, Iterable) or not all(map(callable, calls := list(callbacks))):
            raise UsageTypeError("callbacks must be a list of functions (model, report)")
        instruction_set()
        threads = self.settings.threads or usable_cpus()
        given = None if vocabulary is None else read_vocabulary(vocabulary, corpus.options.rules)
        state, tokens = self._prepare(corpus, given, threads)
        self._fit(model := Model(state), tokens, calls, threads)
        if not any(report.trained_words for report in state.history):
            raise DataError("subsampling left no word to train on; raise sample, or set it to 0")
        logger.info("%s", state.tally.describe(state.history))
        return model

    def _prepare(
        self, corpus: Corpus, given: Vocabulary | None, threads: int
    ) -> tuple[State, TokenStream]:
        settings, has_documents = self.settings, self.settings.kind.has_documents
        sources = resolve(corpus.sources)
        work_dir = settings.work_dir or default_work_dir()
        with Progress(self.progress, "reading") as progress:
            reader = Reader(corpus.options, work_dir, threads, has_documents, progress.update)
            reading = reader.read(sources)
        reading.refuse_empty()
        reading.ids.refuse_repeats()
        vocabulary = given or choose_vocabulary(
            reading.table, settings.min_count, settings.max_vocab
        )
        tokens, rare_tokens = reading.finish(vocabulary.words, threads)
        if not tokens.n_words:
            raise DataError("no word of the given vocabulary is in the corpus")
        if not has_documents and not tokens.has_neighbours():
            warn(
                "no document has two words of the vocabulary, so no word has a context; for files "
                'with a word on each line, set documents="file" or "paragraph" (--documents)'
            )

        settings, recipe = tune(dataclasses.replace(settings, threads=threads), vocabulary.counts)
        parameters = Parameters(settings, len(vocabulary), tokens.n_documents)
        parameters.start(settings, recipe, vocabulary.counts, threads)
        tally = Tally(
            documents=tokens.n_documents,
            words_read=reading.n_tokens,
            words_too_long=reading.notes.too_long,
            words_not_in_vocabulary=reading.n_tokens - reading.notes.too_long - tokens.n_words,
            words_kept=tokens.n_words,
            skipped_records=reading.notes.skipped["record"],
            skipped_files=reading.notes.skipped["file"],
        )
        ids = reading.ids if has_documents else DocumentIds()
        rules = corpus.options.rules
        state = State(settings, recipe, rules, vocabulary, rare_tokens, ids, parameters, tally)
        return state, tokens

    def _fit(
        self, model: Model, tokens: TokenStream, callbacks: list[Callback], threads: int
    ) -> None:
        state = model._state
        settings, counts = state.settings, state.vocabulary.counts
        plan = Plan(settings, state.recipe, counts, len(tokens))
        run = Run(plan, state.parameters, tokens, threads)
        logger.info(
            f"training {settings.model} on {tokens.n_words:,} words, {len(counts):,} of them "
            f"distinct; dim {settings.dim}, {settings.optimizer} at lr {settings.lr:g}, sample "
            f"{settings.sample:g}, {run.threads} thread(s)"
        )
        health = Health(settings, counts)
        with Progress(self.progress, "training", settings.epochs * tokens.n_words) as progress:

            def watch(epoch_ended: bool = False) -> None:
                health.check_loss(run.loss, epoch_ended)
                title = f"epoch {run.epoch + 1}/{settings.epochs}"
                progress.update(
                    run.epoch * tokens.n_words + run.words, title, run.loss, epoch_ended
                )

            while run.epoch < settings.epochs:
                run.train_epoch(watch)
                watch(epoch_ended=True)
                health.check_parameters(state.parameters, threads)
                state.history.append(report := run.end_epoch())
                model._forget_derived()
                answers = [callback(model, report) for callback in callbacks]
                if any(answer is True or answer is np.True_ for answer in answers):
                    break
        if not health.has_learned(state.history[-1].loss):
            logger.info("the loss has hardly fallen; these vectors need more text or more epochs")
