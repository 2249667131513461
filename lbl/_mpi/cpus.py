"""Ranks on one machine divide its CPUs."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from lbl._base.system import unbound, usable_cpus


class Seat(NamedTuple):
    host: str
    bound: frozenset[int]  # the CPUs that the rank may run on
    available: int  # to the job on this host, were the rank not bound
    asked: int | None


def seat(host: str, asked: int | None) -> Seat:
    with unbound() as bound:
        return Seat(host, bound, usable_cpus(), asked)


def share_of(own: Seat, seats: Sequence[Seat]) -> Fraction:
    """The CPUs that fall to a rank."""
    near = [other for other in seats if other.host == own.host]
    users = Counter(cpu for other in near for cpu in other.bound)
    share = sum((Fraction(1, users[cpu]) for cpu in own.bound), Fraction())
    return share * min(own.available, len(users)) / len(users)


def threads_of(own: Seat, seats: Sequence[Seat]) -> int:
    return own.asked or max(1, int(share_of(own, seats)))


def warn_of_idle_cpus(seats: Sequence[Seat]) -> None:
    for host in dict.fromkeys(seat.host for seat in seats):
        near = [seat for seat in seats if seat.host == host]
        used = len(frozenset().union(*(seat.bound for seat in near)))
        available = max(seat.available for seat in near)
        if 2 * used <= available and sum(seat.asked or available for seat in near) > used:
            warnings.warn(
                f"the {len(near)} rank(s) on {host} are bound to {used} of its {available} CPUs, "
                "and the rest will idle; give mpirun --bind-to none, or srun --cpus-per-task",
                RuntimeWarning,
                stacklevel=5,
            )
            return
