"""From a request to a model."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from lbl._base._arena import return_freed_memory
from lbl._base.arrays import Flags
from lbl._base.errors import DataError, NothingToLearnError, quoted, warn
from lbl._base.pool import POOL
from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import PairedWords, TokenStream, encode
from lbl._corpus.tokenized import Tokenized
from lbl._corpus.vocabulary import Vocabulary, choose_vocabulary
from lbl._engine.plan import Plan
from lbl._engine.recipes import Recipe
from lbl._engine.validation import Validation
from lbl._fit.checkpoint import RunInfo, claimed
from lbl._fit.fit import Fit, Result
from lbl._fit.request import Request
from lbl._fit.start import starting_point
from lbl._fit.summary import StreamFacts, summarize
from lbl._fit.team import Team
from lbl._io.precious import InputFiles
from lbl._model.model import Model
from lbl._model.state import State
from lbl._subwords.subwords import refuse_too_large
from lbl._text.options import CorpusOptions
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules

logger = logging.getLogger("lbl")
ALONE = Team()


def show(beginning: Tokenized, whole: Tokenized) -> None:
    """Most misreadings are plain at a glance."""
    if logger.isEnabledFor(logging.INFO):
        first = list(map(quoted, beginning.opening(13)))
        logger.info("the first document: %s", " ".join(first[:12] + ["..."] * len(first[12:])))
        frequent = (f"{quoted(token)} {count:,}" for token, count in whole.counts.most_common(10))
        logger.info("most frequent: %s", ", ".join(frequent))


def begin(
    request: Request, team: Team = ALONE
) -> tuple[State, RunInfo, TokenStream, CorpusOptions]:
    """All that comes before the first epoch. What the run starts from is freed on return."""
    threads, state = team.threads(request.settings.threads), None
    if team.leads:
        start = starting_point(request)
    options, fixed, kind = team.from_leader(
        lambda: (start.text.options, start.text.fixed, start.settings.kind)
    )
    if not team.leads and (outside := request.text.options.rules.outside):
        options = options.with_rules(options.rules.with_function(outside.function))
    text = dataclasses.replace(request.text, options=options, fixed=fixed)
    cache = TokenCache(request.settings.work_dir, threads)

    own, whole = team.read(text, cache, threads, request.progress, kind.has_documents)
    if whole:
        show(own, whole)
        choice = choose_vocabulary(whole.counts, start.vocabulary_rule(options := whole.options))
    words = team.from_leader(lambda: choice.vocabulary)
    places = choice.places if own is whole else words.places_of(own.counts)
    paired = PairedWords(len(words), across_records=kind.has_documents)
    tokens = encode(own, places, cache, threads, paired)
    facts = team.joined(StreamFacts.of(tokens, with_digest=request.checkpoint is not None))
    is_paired = team.add_up(paired.flags)
    if whole:
        summary = summarize(whole, choice, facts, is_paired, kind)
        own = whole = choice = places = None  # type: ignore[assignment]  # each token is in them
        return_freed_memory()
        state, info = start.starting_state(summary, threads)
        inputs = InputFiles(request.other_inputs(), [summary.inputs])
        state = dataclasses.replace(state, is_untaught=~summary.is_taught, inputs=inputs)
        if request.words_only:
            state = dataclasses.replace(state, rare_tokens=TokenCounts.empty())
        if not info.place.epoch:
            warn_of_lone_words(state, summary.is_seen & ~summary.is_taught)
    return team.replicated(state, threads), team.from_leader(lambda: info), tokens, options


def count(request: Request) -> tuple[Vocabulary, Rules]:
    """The first two steps alone."""
    threads, start = request.settings.threads or usable_cpus(), starting_point(request)
    cache = TokenCache(request.settings.work_dir, threads)
    corpus = read_corpus(start.text, cache, threads, request.progress, keep_ids=False)
    show(corpus, corpus)
    choice = choose_vocabulary(corpus.counts, start.vocabulary_rule(corpus.options))
    return choice.vocabulary, corpus.options.rules


@POOL.run()
def train(request: Request, team: Team = ALONE) -> Result:
    with claimed(request.checkpoint if team.leads else None):
        state, info, tokens, options = begin(request, team)
        if info.finished:
            return concluded(already_finished(request, state), info)
        validation = validation_for(request, options, state) if team.leads else None
        check_room_for_subwords(state)
        counts = state.vocabulary.counts
        recipe = recipe_in_force(state, info)
        loop = team.loop(
            state, info, tokens, lambda settings: Plan(settings, recipe, counts, len(tokens))
        )
        result = Fit(request, state, info, loop, validation, team).run()
        team.collect_documents()
        return concluded(result, info)


def warn_of_lone_words(state: State, lone: Flags) -> None:
    if len(rows := np.flatnonzero(lone)):
        (warn if len(rows) > len(lone) / 2 else logger.info)(
            f"{len(rows):,} of the {len(lone):,} words, such as "
            f"{quoted(state.vocabulary.tokens.take(rows[:1]).tokens()[0])}, are only ever alone "
            "in a document, so this text teaches nothing about them, and new ones get zeros"
        )


def recipe_in_force(state: State, info: RunInfo) -> Recipe:
    """A model's frozen words keep their meaning only if its position weights stay too."""
    is_frozen = info.continued and state.frozen is not None
    return dataclasses.replace(state.recipe, position_rate=0) if is_frozen else state.recipe


def check_room_for_subwords(state: State) -> None:
    if state.settings.subwords:
        refuse_too_large(len(state.vocabulary), state.settings.dim, len(state.trained_vectors()))


def already_finished(request: Request, state: State) -> Result:
    name = request.checkpoint.name if request.checkpoint else None
    logger.info("the run in %s has finished, so nothing is left to train", name)
    return Result(Model(state), name)


def validation_for(request: Request, options: CorpusOptions, state: State) -> Validation | None:
    if (text := request.held_out(options)) is None:
        return None
    threads = state.settings.threads
    cache = TokenCache(request.settings.work_dir, threads)
    corpus = read_corpus(text, cache, threads, request.progress, False, "the validation text")
    tokens = encode(corpus, state.vocabulary.places_of(corpus.counts), cache, threads)
    if not tokens.n_words:
        raise DataError("no word of the vocabulary is in the validation text")
    return Validation(state.settings, state.recipe, state.vocabulary.counts, tokens)


def concluded(result: Result, info: RunInfo) -> Result:
    history = result.model.history[info.first_epoch :]
    if not any(report.trained_words for report in history):
        raise NothingToLearnError(
            "subsampling left no word to train on; raise sample, or set it to 0"
        )
    logger.info("%s", result.model.tally.describe(history))
    return result
