"""From a request to a model: begin a run, fit it, and make the result."""

from __future__ import annotations

import logging
from typing import NamedTuple

from lbl._base.errors import DataError, NothingToLearnError
from lbl._base.pool import POOL
from lbl._corpus.cache import TokenCache
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import TokenStream, encode
from lbl._engine.validation import Validation
from lbl._fit.beginning import Beginning, begin
from lbl._fit.checkpoint import claimed
from lbl._fit.fit import Fit
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.team import Team
from lbl._model.model import Model
from lbl._subwords.subwords import refuse_too_large

logger = logging.getLogger("lbl")


class Result(NamedTuple):
    model: Model
    checkpoint: str | None  # a file that holds the finished run


@POOL.run()
def train(request: Request) -> Result:
    """Trains on one machine."""
    return result_of(lead(request, Team()))


def lead(request: Request, team: Team) -> Run:
    """Does the part of the team's leader, and returns the finished run."""
    with claimed(request.checkpoint):
        beginning = begin(request, team)
        run = beginning.run
        if run.info.finished:
            logger.info("the run in %s has finished, so nothing is left to train", run.saved_in)
        else:
            fit(request, run, beginning.tokens, _validation(request, beginning), team)
    return run


def fit(
    request: Request, run: Run, tokens: TokenStream, validation: Validation | None, team: Team
) -> None:
    """Trains the run to its end. Every member of the team calls this, with its own `tokens`."""
    if run.settings.subwords:
        n_matrices = len(run.parameters.word_matrices())
        refuse_too_large(len(run.corpus.vocabulary), run.settings.dim, n_matrices)
    Fit(request, run, tokens, validation, team).to_the_end()
    team.collect_documents()


def result_of(run: Run) -> Result:
    """Makes the model of a finished run."""
    history = run.history[run.info.first_epoch :]
    if not any(report.trained_words for report in history):
        raise NothingToLearnError(
            "subsampling left no word to train on; raise sample, or set it to 0"
        )
    logger.info("%s", run.corpus.tally.describe(history))
    return Result(Model(run.to_model()), run.saved_in)


def _validation(request: Request, beginning: Beginning) -> Validation | None:
    """Reads the validation text, if there is one."""
    if not request.validation:
        return None
    run = beginning.run
    vocabulary = run.corpus.vocabulary
    threads = run.settings.threads
    cache = TokenCache(request.settings.work_dir, threads)
    text = request.validation.read_like(beginning.options)
    corpus = read_corpus(
        text, cache, threads, request.progress, keep_ids=False, what="the validation text"
    )
    tokens = encode(corpus, vocabulary.places_of(corpus.counts), cache, threads)
    if not tokens.n_words:
        raise DataError("no word of the vocabulary is in the validation text")
    return Validation(run.settings, run.recipe, vocabulary.counts, tokens)
