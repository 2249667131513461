"""The three ways in which a run begins."""

from __future__ import annotations

import logging
from typing import Protocol

from lbl._base.errors import UsageError
from lbl._corpus.text import Text
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.settings import Settings
from lbl._fit.checkpoint import RunInfo
from lbl._fit.continued import Continued
from lbl._fit.fresh import Fresh
from lbl._fit.request import Request
from lbl._fit.resumed import Resumed
from lbl._fit.summary import Summary
from lbl._io.output import check_outputs, files_among
from lbl._io.sources import resolve
from lbl._model.state import State
from lbl._text.options import CorpusOptions

logger = logging.getLogger("lbl")


class StartingPoint(Protocol):
    """Making one opens what the run starts from, and checks all that needs no corpus."""

    settings: Settings
    text: Text  # with the options that it must be read under

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule: ...

    def starting_state(self, corpus: Summary, threads: int) -> tuple[State, RunInfo]: ...


def starting_point(request: Request) -> StartingPoint:
    checkpoint, held_out = request.checkpoint, request.validation
    if checkpoint:
        inputs = [*request.text.sources, *(held_out.sources if held_out else ())]
        inputs += files_among(request.vocabulary, request.continue_from, request.init_vectors)
        check_outputs({"checkpoint": checkpoint.name}, inputs, models=["checkpoint"])
        if checkpoint.exists and not request.resume:
            checkpoint.check_replaceable()
    given = None
    if request.vocabulary is not None:
        given = GivenCounts.read(request.vocabulary, request.text.settled().options.rules)
    start: StartingPoint
    if checkpoint and request.resume and checkpoint.exists:
        if request.continue_from is not None or request.init_vectors is not None:
            logger.info("%s outranks the model or vectors to start from", checkpoint.name)
        start = Resumed(request, checkpoint, given)
    elif request.continue_from is not None:
        start = Continued(request)
    else:
        start = Fresh(request, given)
    if request.freeze and start.settings.subwords and isinstance(start, Fresh):
        raise UsageError(
            "subwords would change the words that freeze keeps; leave one out, or set "
            "subwords=False (--no-subwords)"
        )
    if held_out:  # its faults are named before the corpus is read
        resolve(held_out.sources)
        if start.text.knows_rules:
            request.held_out(start.text.options)
    return start
