"""The ranks of a communicator, for as long as they work on one model."""

from __future__ import annotations

import logging

from mpi4py import MPI

from lbl._base.errors import described
from lbl._base.progress import tell
from lbl._fit import training as one_machine
from lbl._fit.request import Request
from lbl._fit.training import Result
from lbl._mpi import cpus, training
from lbl._mpi.wire import Wire

logger = logging.getLogger("lbl")


class Cluster:
    """A context in which the ranks train together, and only rank 0 logs. An exception that leaves
    the `with` block on one rank is raised on all."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self._wire = Wire(comm) if comm.Get_size() > 1 else None
        self.leads = comm.Get_rank() == 0

    def _may_log(self, _: logging.LogRecord) -> bool:
        return self.leads

    def __enter__(self) -> Cluster:
        logger.addFilter(self._may_log)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        logger.removeFilter(self._may_log)
        wire = self._wire
        if wire is None:
            return
        try:
            agreed = wire.close(error)
        except TimeoutError as timeout:
            tell(
                f"lbl: error: {described(error or timeout)} (on rank {wire.rank}, {wire.host}); "
                "not all ranks answer, so they are ended by force"
            )
            wire.abort()
        if agreed is not None and agreed is not error:
            raise agreed from None

    def train(self, request: Request, whole_model: bool = False) -> Result:
        """Trains on all ranks, each of which calls this, and returns the result. Rank 0 gets the
        whole model, and with `whole_model` the others do too."""
        if self._wire:
            return training.train(request, self._wire, whole_model)
        # One rank trains as if there were no MPI, but its launcher may have bound it.
        seat = cpus.seat(MPI.Get_processor_name(), request.settings.threads)
        cpus.warn_of_idle_cpus([seat])
        return one_machine.train(request)
