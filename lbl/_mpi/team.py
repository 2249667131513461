"""The team of an MPI communicator's ranks."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from mpi4py import MPI

from lbl._errors import OutOfMemoryError, UsageError, described
from lbl._mpi import cpus
from lbl._mpi.documents import Documents
from lbl._mpi.reading import Share, read_share
from lbl._mpi.run import SharedRun
from lbl._mpi.wire import Wire
from lbl._progress import tell
from lbl._reading.documents import DocumentIds
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reading
from lbl._starting.start import Start
from lbl._state import State
from lbl._system import default_work_dir, free_memory, size_text
from lbl._team import Team
from lbl._training.parameters import Parameters
from lbl._training.plan import Plan
from lbl._training.run import Place, Run

T = TypeVar("T")
logger = logging.getLogger("lbl")


class OneRank(Team):
    """It trains as if there were no MPI, but its launcher may have bound it."""

    def __init__(self, host: str) -> None:
        self._host = host

    def threads(self, asked: int | None) -> int:
        cpus.warn_of_idle_cpus([cpus.seat(self._host, asked)])
        return super().threads(asked)


class Ranks(Team):
    def __init__(self, comm: MPI.Intracomm, whole_model: bool) -> None:
        self._wire, self._whole_model = Wire(comm), whole_model
        self.size, self.leads = self._wire.size, self._wire.rank == 0
        self._documents: Documents | None = None
        self._hosts = [self._wire.host]  # of all ranks, once they have met

    def _may_log(self, _: logging.LogRecord) -> bool:
        return self.leads

    def __enter__(self) -> Team:
        logger.addFilter(self._may_log)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        logger.removeFilter(self._may_log)
        try:
            agreed = self._wire.close(error)
        except TimeoutError:
            assert error is not None
            tell(
                f"lbl: error: {described(error)} (on rank {self._wire.rank}, {self._wire.host}); "
                "not all ranks answer, so they are ended by force"
            )
            self._wire.abort()
        if agreed is not None and agreed is not error:
            raise agreed from None

    def most(self, number: int) -> int:
        return self._wire.most(number)

    def leaders(self, make: Callable[[], T]) -> T:
        return self._wire.broadcast(make)

    def refuse_differences(self, asked: Mapping[str, Any]) -> None:
        for name, first in self.leaders(lambda: asked).items():
            if asked[name] != first:
                raise UsageError(
                    f"{name} is {first!r} on rank 0, but {asked[name]!r} on rank {self._wire.rank};"
                    " all ranks need the same"
                )

    def threads(self, asked: int | None) -> int:
        seats = self._wire.exchange(own := cpus.seat(self._wire.host, asked))
        self._hosts = [seat.host for seat in seats]
        self._wire.crowded = cpus.share_of(own, seats) < 1
        if self.leads:
            cpus.warn_of_idle_cpus(seats)
            logger.info(f"{self.size} ranks on {len(set(self._hosts))} machine(s)")
        return cpus.threads_of(own, seats)

    def read(
        self,
        sources: Sequence[Any],
        options: CorpusOptions,
        work_dir: str | None,
        threads: int,
        keep_ids: bool,
        show_progress: bool | None,
        fingerprint: bool,
    ) -> Reading:
        folder = work_dir or default_work_dir()
        how = threads, keep_ids, show_progress, fingerprint
        return read_share(sources, options, folder, *how, self._wire)

    def start(self, leaders_start: Callable[[], Start], reading: Reading, threads: int) -> Start:
        start = leaders_start() if self.leads else None
        tokens, no_rare_tokens = (start.tokens, None) if start else reading.finish([], threads)

        def outline() -> tuple[Any, ...]:
            assert start is not None
            state = start.state
            size = sum(matrix.nbytes for matrix in state.parameters.word_matrices())
            heavy = ("parameters", "document_ids", "rare_tokens")
            return {n: v for n, v in vars(state).items() if n not in heavy}, start.course, size

        fields, course, size = self.leaders(outline)
        self._refuse_too_large(size)
        if not start:
            settings = dataclasses.replace(fields.pop("settings"), threads=threads)
            parameters = Parameters(settings, len(fields["vocabulary"]), 0)
            parameters.touch(threads)
            fields |= {"parameters": parameters, "rare_tokens": no_rare_tokens}
            state = State(settings, document_ids=DocumentIds(), **fields)
            start = Start(state, tokens, course)
        for matrix in (*start.state.parameters.word_matrices(), start.state.parameters.positions):
            self._wire.spread(matrix)
        return start

    def _refuse_too_large(self, size: int) -> None:
        """Each rank has the words' matrices, and their copy from the last merge."""
        host = self._wire.host
        here = self._hosts.count(host)
        needed = size * (2 * here - (host == self._hosts[0]))  # rank 0 has its matrices already
        if needed > (free := free_memory()):
            raise OutOfMemoryError(
                f"the {here} rank(s) on {host} need {size_text(2 * size)} "
                f"each, twice the words' vectors, and only {size_text(free)} of memory is free; "
                "start one rank on each machine, lower dim, raise min_count or set max_vocab"
            )
        self.most(0)  # none takes its memory before all have looked

    def run(self, start: Start, plan: Plan, threads: int) -> Run:
        state, tokens, course = start
        assert isinstance(tokens, Share)
        rows = tokens.document_rows + plan.first_document
        parameters = state.parameters.with_new_documents(len(rows), state.recipe)
        self._documents = Documents(
            parameters.documents, rows, state.parameters.documents, self._wire
        )
        if course.place != Place():
            self._documents.deal_out()
        plan.first_document = 0
        plan.seed = (plan.seed + self._wire.rank * 0x9E3779B97F4A7C15) % 2**64
        return SharedRun(plan, parameters, tokens, threads, course.place, self._wire)

    def collect(self) -> None:
        if self._documents:
            self._documents.collect()

    def before_callbacks(self, any_here: bool) -> None:
        if self._whole_model and self.most(any_here and self.leads):
            self.collect()

    def hand_out(self, state: State) -> None:
        self.collect()
        self._documents = None
        if not self._whole_model:
            return
        rare_tokens, batches = self.leaders(lambda: (state.rare_tokens, state.document_ids.batches))
        if not self.leads:
            state.rare_tokens, state.document_ids = rare_tokens, DocumentIds(batches)
            state.parameters = state.parameters.with_new_documents(
                len(state.document_ids), state.recipe
            )
        self._wire.spread(state.parameters.documents)
