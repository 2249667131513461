"""Finds MPI, and checks that it is the one whose launcher started this process."""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

from lbl._base.errors import MissingExtraError, UsageError, UsageTypeError, import_extra, quoted

if TYPE_CHECKING:
    from lbl._mpi.cluster import Cluster

# Inside a Slurm job, mpirun's own count is the one that holds.
_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def launched() -> tuple[int, str] | None:
    """How many copies a launcher has started, and the variable that says so."""
    values = ((os.environ.get(name, ""), name) for name in _COUNTS)
    return next(((int(value), name) for value, name in values if value.isdecimal()), None)


def _library() -> ModuleType:
    try:
        return import_extra("mpi4py.MPI", "mpi")
    except RuntimeError as error:
        raise MissingExtraError(
            f"mpi4py finds no MPI library ({str(error).splitlines()[0]}); load the cluster's MPI "
            "module, or try `pip install mpich`"
        ) from error


def check_communicator(comm: Any) -> None:
    if type(comm).__module__ == "builtins" or not isinstance(comm, _library().Intracomm):
        raise UsageTypeError(
            f"comm must be a communicator of mpi4py, such as MPI.COMM_WORLD, not {quoted(comm)}"
        )
    if not comm:
        raise UsageError("comm is null or has been freed")


def join(comm: Any = None) -> Cluster:
    """These ranks, or all."""
    mpi = _library()
    size = mpi.COMM_WORLD.Get_size()
    if (count := launched()) and count[0] != size:
        raise UsageError(
            f"the launcher started {count[0]} copies ({count[1]}), but MPI sees {size}, so the "
            f"launcher does not belong to the library, which is {mpi.get_vendor()[0]}; use that "
            "library's mpiexec, or give srun an --mpi= that it speaks"
        )
    from lbl._mpi.cluster import Cluster

    return Cluster(mpi.COMM_WORLD if comm is None else comm)
