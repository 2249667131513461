"""Finds MPI, and checks that it is the one whose launcher started this process."""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from lbl._base.errors import MissingExtraError, UsageError, UsageTypeError, import_extra, quoted

if TYPE_CHECKING:
    from lbl._mpi.cluster import Cluster

Communicator = Any  # of mpi4py, which need not be installed

# Inside a Slurm job, mpirun's own count is the one that holds.
_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


class Launch(NamedTuple):
    n_copies: int  # of this program
    variable: str  # of the environment, which says so


def launched() -> Launch | None:
    """Returns what a launcher has started, or None if no launcher started this process."""
    for variable in _COUNTS:
        value = os.environ.get(variable, "")
        if value.isdecimal():
            return Launch(int(value), variable)
    return None


def _library() -> ModuleType:
    try:
        return import_extra("mpi4py.MPI", "mpi")
    except RuntimeError as error:
        raise MissingExtraError(
            f"mpi4py finds no MPI library ({str(error).splitlines()[0]}); load the cluster's MPI "
            "module, or try `pip install mpich`"
        ) from error


def check_communicator(comm: object) -> None:
    """Raises an error unless the user's value is a live communicator of mpi4py."""
    is_built_in = type(comm).__module__ == "builtins"  # which can be refused without MPI
    if is_built_in or not isinstance(comm, _library().Intracomm):
        raise UsageTypeError(
            f"comm must be a communicator of mpi4py, such as MPI.COMM_WORLD, not {quoted(comm)}"
        )
    if not comm:
        raise UsageError("comm is null or has been freed")


def join(comm: Communicator | None = None) -> Cluster:
    """Returns the cluster of the communicator's ranks, or of all ranks for None. Raises an error if
    the launcher does not belong to the MPI library."""
    mpi = _library()
    size = mpi.COMM_WORLD.Get_size()
    launch = launched()
    if launch is not None and launch.n_copies != size:
        vendor, _ = mpi.get_vendor()
        raise UsageError(
            f"the launcher started {launch.n_copies} copies ({launch.variable}), but MPI sees "
            f"{size}, so the launcher does not belong to the library, which is {vendor}; use that "
            "library's mpiexec, or give srun an --mpi= that it speaks"
        )
    from lbl._mpi.cluster import Cluster

    return Cluster(mpi.COMM_WORLD if comm is None else comm)
