"""The processes that train one model. Here that is one; `lbl._mpi` has the team of several."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reading, read_corpus
from lbl._starting.start import Start
from lbl._state import State
from lbl._system import usable_cpus
from lbl._training.plan import Plan
from lbl._training.run import Run

T = TypeVar("T")


class Team:
    """All members call the same methods in the same order, inside `with`. An exception that leaves
    that block on one member is raised on all. The leader alone holds the whole model."""

    size = 1
    leads = True

    def __enter__(self) -> Team:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        pass

    def most(self, number: int) -> int:
        """The largest of the members' numbers, none of which may be negative."""
        return number

    def leaders(self, make: Callable[[], T]) -> T:
        """What the leader makes."""
        return make()

    def refuse_differences(self, asked: Mapping[str, Any]) -> None:
        pass

    def threads(self, asked: int | None) -> int:
        return asked or usable_cpus()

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
        return read_corpus(sources, options, work_dir, threads, keep_ids, show_progress)

    def start(self, leaders_start: Callable[[], Start], reading: Reading, threads: int) -> Start:
        return leaders_start()

    def run(self, start: Start, plan: Plan, threads: int) -> Run:
        return Run(plan, start.state.parameters, start.tokens, threads, start.course.place)

    def collect(self) -> None:
        """Bring the leader's model up to date."""

    def before_callbacks(self, any_here: bool) -> None:
        pass

    def hand_out(self, state: State) -> None:
        """Training is over, and whoever is to use the model gets the whole of it."""
