"""The ranks as a `Team`. Each reads and trains on its shard of the text."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from numpy.typing import NDArray

from lbl._base.arrays import Number
from lbl._base.errors import OutOfMemoryError
from lbl._base.system import free_memory, size_text
from lbl._corpus.cache import TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.reader import concluded
from lbl._corpus.stream import TokenStream
from lbl._corpus.text import Text
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._engine.epochs import Cursor, EpochLoop
from lbl._engine.parameters import Parameters
from lbl._engine.plan import Plan
from lbl._fit.run import Run
from lbl._fit.survey import StreamFacts
from lbl._fit.team import PreparedShard, Team
from lbl._mpi import cpus
from lbl._mpi.documents import Documents
from lbl._mpi.epochs import SharedLoop
from lbl._mpi.reading import RankShard, gather_whole, read_shard
from lbl._mpi.wire import Wire
from lbl._tokens.counts import TokenCounts

T = TypeVar("T")
logger = logging.getLogger("lbl")
_SEED_STEP = 0x9E3779B97F4A7C15  # between one rank's seed and the next's
_MOST_IMBALANCE = 1.5  # of the largest shard against an even one, before the log says so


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
    """Rank 0 leads. With `whole_model`, its callbacks see every rank's documents."""

    def __init__(self, wire: Wire, whole_model: bool) -> None:
        self._wire = wire
        self._whole_model = whole_model
        self._ungathered: list[RankShard] = []  # one, from `prepare` until its counts are sent

    def add_up(self, array: NDArray[Number]) -> NDArray[Number]:
        return self._wire.add_up(array)

    def maximum(self, number: int) -> int:
        return self._wire.maximum(number)

    def from_leader(self, make: Callable[[], T]) -> T:
        return self._wire.broadcast(make)

    def announce(self, value: object) -> None:
        self._wire.broadcast(lambda: value)

    def threads(self, asked: int | None) -> int:
        seats = self._wire.take_seats(asked)
        self._hosts = [seat.host for seat in seats]
        if self._wire.rank == 0:
            cpus.warn_of_idle_cpus(seats)
            logger.info(f"{len(seats)} ranks on {len(set(self._hosts))} machine(s)")
        return cpus.threads_of(seats[self._wire.rank], seats)

    def prepare(
        self, text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool
    ) -> PreparedShard:
        shard = read_shard(text, cache, threads, progress, keep_ids, self._wire)
        self._document_rows = shard.document_rows
        self._ungathered.append(shard)
        return PreparedShard(shard.corpus, cache, threads)

    def whole_corpus(self, shard: PreparedShard) -> TokenizedCorpus:
        own = self._ungathered.pop()
        return concluded(gather_whole(own, self._wire), own.remarks, own.text, "the corpus")

    def send_counts(self) -> None:
        """What the other ranks do while the leader is in `whole_corpus`."""
        gather_whole(self._ungathered.pop(), self._wire)

    def joined(self, facts: StreamFacts) -> StreamFacts:
        shards = self._wire.exchange(facts)
        n_words = sum(shard.words for shard in shards)
        self._most_words = max(shard.words for shard in shards)
        largest = self._most_words / max(n_words, 1)
        if largest > _MOST_IMBALANCE / len(shards):
            logger.info(
                f"one of {len(shards)} ranks has {largest:.0%} of the text, and the others will "
                "wait for it; more files, or plain ones, share out better"
            )
        digests = tuple(shard.digest for shard in shards)
        digest = int.from_bytes(hashlib.sha256(repr(digests).encode()).digest()[:8], "big")
        return StreamFacts(
            words=n_words,
            documents=sum(shard.documents for shard in shards),
            has_neighbours=any(shard.has_neighbours for shard in shards),
            repeats=max(shard.repeats for shard in shards),
            digest=digests[0] and digest,
        )

    def hand_out(self, run: Run) -> None:
        """The documents and the rare tokens stay with the leader."""
        corpus = replace(run.corpus, rare_tokens=TokenCounts.empty(), document_ids=DocumentIds())
        outline = replace(run, corpus=corpus, parameters=Parameters.zeros(run.settings, 0, 0))
        size = sum(matrix.nbytes for matrix in run.parameters.word_matrices())
        self.announce((outline, size))
        _refuse_too_large(size, self._hosts, self._wire)
        self._spread(run.parameters)

    def receive_run(self, threads: int) -> Run:
        """What the other ranks do while the leader is in `hand_out`."""
        announced: tuple[Run, int] = self._wire.receive()
        run, size = announced
        _refuse_too_large(size, self._hosts, self._wire)
        run.settings = replace(run.settings, threads=threads)
        run.parameters = Parameters.zeros(run.settings, len(run.corpus.vocabulary), 0)
        run.parameters.touch(threads)
        self._spread(run.parameters)
        return run

    def _spread(self, parameters: Parameters) -> None:
        for matrix in (*parameters.word_matrices(), parameters.positions):
            self._wire.spread(matrix)

    def epoch_loop(self, run: Run, tokens: TokenStream) -> EpochLoop:
        wire = self._wire
        rows = self._document_rows + run.info.first_document
        parameters = run.parameters.with_new_documents(len(rows), run.recipe)
        self._documents = Documents(parameters.documents, rows, run.parameters.documents, wire)
        if run.info.place != Cursor():
            self._documents.deal_out()
        seed = (run.settings.seed + wire.rank * _SEED_STEP) % 2**64
        settings = replace(run.settings, seed=seed)
        plan = Plan(settings, run.recipe_in_force(), run.corpus.vocabulary.counts, len(tokens))
        return SharedLoop(plan, parameters, tokens, run.info.place, self._most_words, wire)

    def collect_documents(self) -> None:
        self._documents.collect()

    def prepare_for_callbacks(self, has_any: bool) -> None:
        if self._whole_model and self.maximum(has_any and self._wire.rank == 0):
            self._documents.collect()
