"""The steps of `lbl._fit.training` on several ranks.

Each rank reads and trains on its share of the text. Rank 0 takes the steps that concern the whole
corpus, and sends the others what they need. All ranks make the same calls in the same order.
"""

from __future__ import annotations

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar, cast

from lbl._base.arrays import Counts
from lbl._base.errors import OutOfMemoryError, UsageError, quoted
from lbl._base.system import free_memory, size_text
from lbl._corpus.cache import TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream, encode
from lbl._corpus.vocabulary import choose_vocabulary
from lbl._engine.epochs import Cursor
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._fit.checkpoint import Checkpoint, RunInfo, asked_of, claimed
from lbl._fit.fit import Result
from lbl._fit.request import Request
from lbl._fit.start import starting_point
from lbl._fit.summary import StreamFacts, summarize
from lbl._fit.training import (
    already_finished,
    check_room_for_subwords,
    concluded,
    has_short_documents,
    recipe_in_force,
    show,
    validation_for,
    warn_of_lone_words,
)
from lbl._model.model import Model
from lbl._model.state import State
from lbl._mpi import cpus
from lbl._mpi.documents import Documents
from lbl._mpi.epochs import SharedLoop
from lbl._mpi.fit import SharedFit
from lbl._mpi.reading import read_share
from lbl._mpi.wire import Wire
from lbl._text.options import CorpusOptions
from lbl._tokens.counts import TokenCounts

T = TypeVar("T")
logger = logging.getLogger("lbl")
_SEED_STEP = 0x9E3779B97F4A7C15  # between one rank's seed and the next's


class _Share(NamedTuple):
    tokens: TokenStream
    document_rows: Counts  # where its documents stand among all
    most_words: int  # in any rank's share


def _on_rank_0(value: T | None) -> T:
    """For code that only rank 0 runs."""
    return cast(T, value)


def _refuse_differences(request: Request, wire: Wire) -> None:
    options = request.text.options
    asked = {**options, **asked_of(request.settings, options)}
    asked["writing only word vectors"] = request.words_only
    asked["having a checkpoint"] = request.checkpoint is not None
    for name, first in wire.broadcast(lambda: asked).items():
        if asked[name] != first:
            raise UsageError(
                f"{name} is {quoted(first)} on rank 0, but {quoted(asked[name])} on rank "
                f"{wire.rank}; all ranks need the same"
            )


def _joined(facts: Sequence[StreamFacts]) -> StreamFacts:
    words, documents, neighbours, repeats, digests = zip(*facts, strict=True)
    if (share := max(words) / max(sum(words), 1)) > 1.5 / len(facts):
        logger.info(
            f"one of {len(facts)} ranks has {share:.0%} of the text, and the others will wait for "
            "it; more files, or plain ones, share out better"
        )
    digest = int.from_bytes(hashlib.sha256(repr(digests).encode()).digest()[:8], "big")
    return StreamFacts(
        sum(words), sum(documents), any(neighbours), max(repeats), digests[0] and digest
    )


def _refuse_too_large(size: int, hosts: Sequence[str], wire: Wire) -> None:
    """Each rank has the words' matrices, and their copy from the last merge."""
    here = hosts.count(wire.host)
    needed = size * (2 * here - (wire.host == hosts[0]))  # rank 0 has its matrices already
    if needed > (free := free_memory()):
        raise OutOfMemoryError(
            f"the {here} rank(s) on {wire.host} need {size_text(2 * size)} "
            f"each, twice the words' vectors, and only {size_text(free)} of memory is free; "
            "start one rank on each machine, lower dim, raise min_count or set max_vocab"
        )
    wire.maximum(0)  # none takes its memory before all have looked


def _replicated(state: State | None, threads: int, hosts: Sequence[str], wire: Wire) -> State:
    """Rank 0's state on every rank, without the documents and the rare tokens."""

    def outline() -> tuple[dict[str, Any], int]:
        size = sum(matrix.nbytes for matrix in _on_rank_0(state).parameters.word_matrices())
        light = (
            "settings",
            "recipe",
            "rules",
            "vocabulary",
            "tally",
            "history",
            "frozen",
            "topics",
        )
        return {name: getattr(state, name) for name in light}, size

    fields, size = wire.broadcast(outline)
    _refuse_too_large(size, hosts, wire)
    if state is None:
        settings = dataclasses.replace(fields.pop("settings"), threads=threads)
        parameters = Parameters.zeros(settings, len(fields["vocabulary"]), 0)
        parameters.touch(threads)
        fields |= {"rare_tokens": TokenCounts.empty(), "document_ids": DocumentIds()}
        state = State(settings, parameters=parameters, **fields)
    for matrix in (*state.parameters.word_matrices(), state.parameters.positions):
        wire.spread(matrix)
    return state


def _begin(request: Request, wire: Wire) -> tuple[State, RunInfo, _Share, CorpusOptions]:
    seats, leads = wire.take_seats(request.settings.threads), wire.rank == 0
    threads, hosts = cpus.threads_of(seats[wire.rank], seats), [seat.host for seat in seats]
    if leads:
        cpus.warn_of_idle_cpus(seats)
        logger.info(f"{wire.size} ranks on {len(set(hosts))} machine(s)")
    start = _on_rank_0(starting_point(request) if leads else None)
    options, fixed, kind = wire.broadcast(
        lambda: (start.text.options, start.text.fixed, start.settings.kind)
    )
    text = dataclasses.replace(request.text, options=options, fixed=fixed)
    cache = TokenCache(request.settings.work_dir, threads)

    own, whole, rows = read_share(text, cache, threads, request.progress, kind.has_documents, wire)
    if whole:
        show(own, whole)
        rule = start.vocabulary_rule(whole.options)
        choice = choose_vocabulary(whole.counts, rule)
    vocabulary = wire.broadcast(lambda: choice.vocabulary)
    tokens = encode(own, vocabulary.places_of(own.counts), cache, threads)
    facts = wire.exchange(StreamFacts.of(tokens, request.checkpoint is not None))
    state = None
    if whole:
        summary = summarize(whole, choice, _joined(facts), kind)
        state, info = start.starting_state(summary, threads)
        options = whole.options
    info = wire.broadcast(lambda: info)
    share = _Share(tokens, rows + info.first_document, max(part.words for part in facts))
    return _replicated(state, threads, hosts, wire), info, share, options


def _fit(
    request: Request,
    state: State,
    info: RunInfo,
    share: _Share,
    options: CorpusOptions,
    wire: Wire,
    whole_model: bool,
) -> Result:
    validation = None if wire.rank else validation_for(request, options, state)
    if whole_model or not wire.rank:
        check_room_for_subwords(state)
    tokens, rows, counts = share.tokens, share.document_rows, state.vocabulary.counts
    if not info.place.epoch and has_short_documents(state):
        seen, paired = (
            wire.add_up(~find(len(counts))) for find in (tokens.absent_words, tokens.lone_words)
        )
        warn_of_lone_words(state, seen & ~paired & (wire.rank == 0))
    parameters = state.parameters.with_new_documents(len(rows), state.recipe)
    documents = Documents(parameters.documents, rows, state.parameters.documents, wire)
    if info.place != Cursor():
        documents.deal_out()
    seed = (state.settings.seed + wire.rank * _SEED_STEP) % 2**64
    plan = Plan(
        dataclasses.replace(state.settings, seed=seed),
        recipe_in_force(state, info),
        counts,
        len(tokens),
    )
    threads, absent = state.settings.threads, None
    loop = SharedLoop(plan, parameters, tokens, threads, info.place, share.most_words, wire)
    if info.continued:
        absent = ~wire.add_up(~tokens.absent_words(len(counts)))
    fit = request, state, info, loop, validation, absent
    result = SharedFit(*fit, wire=wire, documents=documents, whole_model=whole_model).run()
    documents.collect()
    return result


def _handed_out(result: Result, wire: Wire) -> Result:
    """With the documents and the rare tokens, which only rank 0 had."""
    state = result.model._state
    rare, batches = wire.broadcast(lambda: (state.rare_tokens, state.document_ids.batches))
    if wire.rank:
        ids = DocumentIds(batches)
        parameters = state.parameters.with_new_documents(len(ids), state.recipe)
        state = dataclasses.replace(
            state, rare_tokens=rare, document_ids=ids, parameters=parameters
        )
        result = Result(Model(state), result.checkpoint)
    wire.spread(state.parameters.documents)
    return result


def train(request: Request, wire: Wire, whole_model: bool) -> Result:
    _refuse_differences(request, wire)
    shared = request.checkpoint and Checkpoint(
        request.checkpoint.name, request.checkpoint.every, wire.size
    )
    progress = False if wire.rank else request.progress
    request = dataclasses.replace(request, checkpoint=shared, progress=progress)
    with claimed(None if wire.rank else shared):
        state, info, share, options = _begin(request, wire)
        if info.finished:
            result = already_finished(request, state)
        else:
            result = _fit(request, state, info, share, options, wire, whole_model)
    return concluded(_handed_out(result, wire) if whole_model else result, info)
