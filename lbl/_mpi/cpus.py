"""Ranks on one machine divide its CPUs."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from lbl._base.system import unbound, usable_cpus

_MOST_USED_FOR_WARNING = 0.5  # of a machine's CPUs


class Seat(NamedTuple):
    """Where one rank runs, and what it may use there."""

    host: str
    bound: frozenset[int]  # the CPUs that the rank may run on
    available: int  # to the job on this host, were the rank not bound
    asked: int | None  # the user's number of threads


def seat(host: str, asked: int | None) -> Seat:
    """Returns the seat of this process, on the machine called `host`."""
    with unbound() as bound:
        return Seat(host, bound, usable_cpus(), asked)


def share_of(own: Seat, seats: Sequence[Seat]) -> Fraction:
    """Returns how many CPUs fall to the rank at `own`, if the ranks at `seats` divide each CPU
    evenly among those that are bound to it."""
    neighbours = [other for other in seats if other.host == own.host]
    ranks_on_cpu = Counter(cpu for other in neighbours for cpu in other.bound)
    share = sum((Fraction(1, ranks_on_cpu[cpu]) for cpu in own.bound), Fraction())
    n_bound = len(ranks_on_cpu)
    return share * min(own.available, n_bound) / n_bound  # a quota may grant fewer than are bound


def threads_of(own: Seat, seats: Sequence[Seat]) -> int:
    """Returns a rank's number of threads: the user's, or else the rank's share of the CPUs."""
    return own.asked or max(1, int(share_of(own, seats)))


def warn_of_idle_cpus(seats: Sequence[Seat]) -> None:
    """Warns, once, if the ranks on some machine are bound to half of its CPUs or fewer, and could
    use more."""
    for host in dict.fromkeys(seat.host for seat in seats):
        here = [seat for seat in seats if seat.host == host]
        used = len({cpu for seat in here for cpu in seat.bound})
        available = max(seat.available for seat in here)
        wanted = sum(seat.asked or available for seat in here)
        if used <= _MOST_USED_FOR_WARNING * available and wanted > used:
            warnings.warn(
                f"the {len(here)} rank(s) on {host} are bound to {used} of its {available} CPUs, "
                "and the rest will idle; give mpirun --bind-to none, or srun --cpus-per-task",
                RuntimeWarning,
                stacklevel=5,
            )
            return
