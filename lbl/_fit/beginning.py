"""All that comes before the first epoch.

The text becomes a prepared corpus, whose counts decide the vocabulary. Its tokens are then numbered
as words, in place, and the starting point makes a run for them.
"""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lbl._base._arena import return_freed_memory
from lbl._base.arrays import Flags, Ids
from lbl._base.errors import quoted, warn
from lbl._corpus.cache import TokenCache
from lbl._corpus.stream import PairedWords, TokenStream, encode
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._corpus.vocabulary import Choice, Vocabulary, choose_vocabulary
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.start import StartingPoint, starting_point
from lbl._fit.survey import StreamFacts, Survey, survey_of
from lbl._fit.team import PreparedShard, Team
from lbl._io.protected import InputFiles
from lbl._io.sources import resolve
from lbl._text.options import CorpusOptions
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules

logger = logging.getLogger("lbl")
_OPENING_SHOWN = 12  # tokens
_FREQUENT_SHOWN = 10


class Briefing(NamedTuple):
    """How each member of the team is to read its shard."""

    options: CorpusOptions
    fixed: frozenset[str]  # the options that are not mere defaults
    has_documents: bool  # whether the model has vectors for them


class NumberedShard(NamedTuple):
    tokens: TokenStream  # of this member's shard
    facts: StreamFacts  # of the whole text
    is_paired: Flags  # for each word, whether it stands beside a different one anywhere


class Beginning(NamedTuple):
    run: Run
    tokens: TokenStream
    options: CorpusOptions  # under which the text was read


# Every member of the team takes these two steps.


def prepare_shard(request: Request, briefing: Briefing, team: Team, threads: int) -> PreparedShard:
    """Reads this member's shard of the request's text."""
    text = replace(request.text, options=briefing.options, fixed=briefing.fixed)
    cache = TokenCache(request.settings.work_dir, threads)
    return team.prepare(text, cache, threads, request.progress, briefing.has_documents)


def number_shard(
    request: Request, shard: PreparedShard, places: Ids, paired: PairedWords, team: Team
) -> NumberedShard:
    """Rewrites the shard with each token as its entry in `places`, which is its word's row."""
    tokens = encode(shard.corpus, places, shard.cache, shard.threads, paired)
    facts = StreamFacts.of(tokens, with_digest=request.checkpoint is not None)
    return NumberedShard(tokens, team.joined(facts), team.add_up(paired.flags))


# The rest is the leader's.


def _show(beginning: TokenizedCorpus, whole: TokenizedCorpus) -> None:
    """Logs the first and the most frequent tokens, in which most misreadings are plain."""
    if not logger.isEnabledFor(logging.INFO):
        return
    first = list(map(quoted, beginning.opening(_OPENING_SHOWN + 1)))
    if len(first) > _OPENING_SHOWN:
        first[-1] = "..."
    logger.info("the first document: %s", " ".join(first))
    frequent = whole.counts.most_common(_FREQUENT_SHOWN)
    logger.info("most frequent: %s", ", ".join(f"{quoted(token)} {n:,}" for token, n in frequent))


def _read_and_choose(
    request: Request, start: StartingPoint, team: Team, threads: int
) -> tuple[PreparedShard, TokenizedCorpus, Choice]:
    """Returns the leader's shard, the whole corpus, and the vocabulary."""
    briefing = Briefing(
        start.text.options, start.text.fixed, start.settings.architecture.has_documents
    )
    team.announce(briefing)
    shard = prepare_shard(request, briefing, team, threads)
    whole = team.whole_corpus(shard)
    _show(shard.corpus, whole)
    return shard, whole, choose_vocabulary(whole.counts, start.vocabulary_rule(whole.options))


def _read_and_encode(
    request: Request, start: StartingPoint, team: Team, threads: int
) -> tuple[TokenStream, Survey]:
    """Reads the text, chooses the words, and returns the leader's shard as their rows, with a
    survey of the whole. The tables of all distinct tokens end here, before the model needs room."""
    architecture = start.settings.architecture
    shard, whole, choice = _read_and_choose(request, start, team, threads)
    vocabulary = choice.vocabulary
    team.announce(vocabulary)
    places = choice.places if shard.corpus is whole else vocabulary.places_of(shard.corpus.counts)
    paired = PairedWords(len(vocabulary), across_records=architecture.has_documents)
    numbered = number_shard(request, shard, places, paired, team)
    return numbered.tokens, survey_of(
        whole, choice, numbered.facts, numbered.is_paired, architecture
    )


def _warn_of_lone_words(survey: Survey) -> None:
    lone = np.flatnonzero(survey.is_seen & ~survey.is_taught)
    if not len(lone):
        return
    vocabulary = survey.summary.vocabulary
    (example,) = vocabulary.tokens.take(lone[:1]).tokens()
    message = (
        f"{len(lone):,} of the {len(vocabulary):,} words, such as {quoted(example)}, are only ever "
        "alone in a document, so this text teaches nothing about them, and new ones get zeros"
    )
    if len(lone) > len(vocabulary) / 2:
        warn(message)
    else:
        logger.info(message)


def begin(request: Request, team: Team) -> Beginning:
    """Returns a run that is ready for its first epoch, with the leader's shard of the text."""
    threads = team.threads(request.settings.threads)
    start = starting_point(request)
    tokens, survey = _read_and_encode(request, start, team, threads)
    return_freed_memory()
    run = start.start(survey, threads)
    if request.validation:
        inputs = InputFiles(resolve(request.validation.text.sources), [run.corpus.inputs])
        run.corpus = replace(run.corpus, inputs=inputs)
    if request.words_only:
        run.corpus = replace(run.corpus, rare_tokens=TokenCounts.empty())
    if not run.info.place.epoch:
        _warn_of_lone_words(survey)
    team.hand_out(run)
    return Beginning(run, tokens, survey.options)


def count_words(request: Request) -> tuple[Vocabulary, Rules]:
    """Returns the vocabulary that the request would train, and the rules of its tokens."""
    team = Team()
    threads = team.threads(request.settings.threads)
    _, whole, choice = _read_and_choose(request, starting_point(request), team, threads)
    return choice.vocabulary, whole.options.rules
