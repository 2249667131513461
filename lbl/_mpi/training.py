"""The ranks as a team for `lbl._fit.training`. Each reads and trains on its share of the text."""

from __future__ import annotations

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from lbl._base.errors import OutOfMemoryError, UsageError, quoted
from lbl._base.system import free_memory, size_text
from lbl._corpus.cache import TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream
from lbl._corpus.text import Text
from lbl._corpus.tokenized import Tokenized
from lbl._engine.epochs import Cursor, EpochLoop
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._engine.settings import TunedSettings
from lbl._fit import training
from lbl._fit.checkpoint import Checkpoint, RunInfo, asked_of
from lbl._fit.fit import Result
from lbl._fit.request import Request
from lbl._fit.summary import StreamFacts
from lbl._fit.team import Team
from lbl._model.model import Model
from lbl._model.state import State
from lbl._mpi import cpus
from lbl._mpi.documents import Documents
from lbl._mpi.epochs import SharedLoop
from lbl._mpi.reading import read_share
from lbl._mpi.wire import Wire
from lbl._tokens.counts import TokenCounts

T = TypeVar("T")
logger = logging.getLogger("lbl")
_SEED_STEP = 0x9E3779B97F4A7C15  # between one rank's seed and the next's
_ON_RANK_0 = ("parameters", "rare_tokens", "document_ids")  # of a state; the rest is sent as it is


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


class Ranks(Team):
    """With `whole_model`, rank 0's callbacks see every rank's documents."""

    def __init__(self, wire: Wire, whole_model: bool) -> None:
        self._wire, self._whole_model, self.leads = wire, whole_model, wire.rank == 0

    def add_up(self, array: Any) -> Any:
        return self._wire.add_up(array)

    def maximum(self, number: int) -> int:
        return self._wire.maximum(number)

    def from_leader(self, make: Callable[[], T]) -> T:
        return self._wire.broadcast(make)

    def threads(self, asked: int | None) -> int:
        seats = self._wire.take_seats(asked)
        self._hosts = [seat.host for seat in seats]
        if self.leads:
            cpus.warn_of_idle_cpus(seats)
            logger.info(f"{len(seats)} ranks on {len(set(self._hosts))} machine(s)")
        return cpus.threads_of(seats[self._wire.rank], seats)

    def read(
        self, text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool
    ) -> tuple[Tokenized, Tokenized | None]:
        own, whole, self._rows = read_share(text, cache, threads, progress, keep_ids, self._wire)
        return own, whole

    def joined(self, facts: StreamFacts) -> StreamFacts:
        words, documents, neighbours, repeats, digests = zip(
            *self._wire.exchange(facts), strict=True
        )
        self._most_words = max(words)
        if (share := max(words) / max(sum(words), 1)) > 1.5 / len(words):
            logger.info(
                f"one of {len(words)} ranks has {share:.0%} of the text, and the others will wait "
                "for it; more files, or plain ones, share out better"
            )
        digest = int.from_bytes(hashlib.sha256(repr(digests).encode()).digest()[:8], "big")
        return StreamFacts(
            sum(words), sum(documents), any(neighbours), max(repeats), digests[0] and digest
        )

    def replicated(self, state: State | None, threads: int) -> State:
        """Without the documents and the rare tokens."""

        def outline() -> tuple[dict[str, Any], int]:
            assert state is not None
            fields = {name: value for name, value in vars(state).items() if name not in _ON_RANK_0}
            return fields, sum(matrix.nbytes for matrix in state.parameters.word_matrices())

        fields, size = self._wire.broadcast(outline)
        _refuse_too_large(size, self._hosts, self._wire)
        if state is None:
            settings = dataclasses.replace(fields.pop("settings"), threads=threads)
            parameters = Parameters.zeros(settings, len(fields["vocabulary"]), 0)
            parameters.touch(threads)
            fields |= {"rare_tokens": TokenCounts.empty(), "document_ids": DocumentIds()}
            state = State(settings, parameters=parameters, **fields)
        for matrix in (*state.parameters.word_matrices(), state.parameters.positions):
            self._wire.spread(matrix)
        return state

    def loop(
        self,
        state: State,
        info: RunInfo,
        tokens: TokenStream,
        plan: Callable[[TunedSettings], Plan],
    ) -> EpochLoop:
        wire, rows = self._wire, self._rows + info.first_document
        parameters = state.parameters.with_new_documents(len(rows), state.recipe)
        self._documents = Documents(parameters.documents, rows, state.parameters.documents, wire)
        if info.place != Cursor():
            self._documents.deal_out()
        seed = (state.settings.seed + wire.rank * _SEED_STEP) % 2**64
        own = plan(dataclasses.replace(state.settings, seed=seed))
        return SharedLoop(
            own, parameters, tokens, tokens.threads, info.place, self._most_words, wire
        )

    def collect_documents(self) -> None:
        self._documents.collect()

    def prepare_for_callbacks(self, has_any: bool) -> None:
        if self._whole_model and self.maximum(has_any and self.leads):
            self._documents.collect()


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
    result = training.train(request, Ranks(wire, whole_model))
    return _handed_out(result, wire) if whole_model else result
