"""Chooses among the three ways in which a run starts: fresh, continued or resumed."""

from __future__ import annotations

import logging
from typing import Protocol

from lbl._corpus.text import Text
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.settings import Settings
from lbl._fit.checkpoint import Checkpoint
from lbl._fit.continued import Continued
from lbl._fit.fresh import Fresh
from lbl._fit.request import Request
from lbl._fit.resumed import Resumed
from lbl._fit.run import Run
from lbl._fit.survey import Survey
from lbl._io.output import check_outputs, files_among
from lbl._io.sources import resolve
from lbl._text.options import CorpusOptions

logger = logging.getLogger("lbl")


class StartingPoint(Protocol):
    """Making one opens what the run starts from, and checks all that needs no corpus."""

    settings: Settings
    text: Text  # with the options that it must be read under

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        """Returns which tokens become words, in a text that was read with these options."""

    def start(self, survey: Survey, threads: int) -> Run:
        """Returns the run as it is before any training on the surveyed text."""


def _check_checkpoint(request: Request, checkpoint: Checkpoint) -> None:
    """Refuses a checkpoint that would overwrite an input, or another run."""
    inputs = list(request.text.sources)
    if request.validation:
        inputs += request.validation.text.sources
    inputs += files_among(request.vocabulary, request.continue_from, request.init_vectors)
    check_outputs({"checkpoint": checkpoint.name}, inputs, models=["checkpoint"])
    if checkpoint.exists and not request.resume:
        checkpoint.check_replaceable()


def _chosen(request: Request) -> StartingPoint:
    given = None
    if request.vocabulary is not None:
        given = GivenCounts.read(request.vocabulary, request.text.settled().options.rules)
    checkpoint = request.checkpoint
    if checkpoint and request.resume and checkpoint.exists:
        if request.continue_from is not None or request.init_vectors is not None:
            logger.info("%s outranks the model or vectors to start from", checkpoint.name)
        return Resumed(request, checkpoint, given)
    if request.continue_from is not None:
        return Continued(request)
    return Fresh(request, given)


def starting_point(request: Request) -> StartingPoint:
    """Returns what the run starts from. Faults of any file but the corpus are named here."""
    if request.checkpoint:
        _check_checkpoint(request, request.checkpoint)
    start = _chosen(request)
    if request.validation:
        resolve(request.validation.text.sources)
        if start.text.knows_rules:
            request.validation.read_like(start.text.options)
    return start
