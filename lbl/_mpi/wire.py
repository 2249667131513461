"""Collectives of any size, which a failed rank cannot leave waiting.

Every transfer begins with a roll call. A rank that has failed answers the next one with "stop", so
all ranks leave at the same point, and can then agree on the error. It also sends each an alarm,
which those that are far from their next roll call look out for.
"""

from __future__ import annotations

import math
import os
import pickle
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from mpi4py import MPI

from lbl._base.arrays import Array, Bytes
from lbl._base.errors import LBLError
from lbl._base.signals import HeldSignals
from lbl._mpi import cpus

T = TypeVar("T")
Unpickled = Any  # the receiver knows what the root sends

_PICKLE_PROTOCOL = 5
_LONGEST_SPIN = 0.0005  # seconds, after which a long wait begins to sleep
_SLEEP_SHARE = 1 / 20  # of the time waited so far
_LONGEST_SLEEP = 0.01  # seconds
_POLLS_BETWEEN_NAPS = 8  # where ranks share a CPU
_NAP = 1e-6  # seconds
_TIME_TO_PRINT = 0.5  # seconds; on an abort, the launcher drops what it has not yet printed


class Stopped(BaseException):
    """Another rank has failed."""


class _Ending(NamedTuple):
    """How one rank has ended."""

    sent_alarms: bool
    error: BaseException | None


def _pickled(value: object) -> Bytes:
    return np.frombuffer(pickle.dumps(value, _PICKLE_PROTOCOL), np.uint8)


class Wire:
    """One rank's connection to the others. All ranks must make the same transfers in one order."""

    piece = 16 << 20  # bytes in one transfer; MPI counts in 32 bits
    patience = 30.0  # seconds that a rank which has failed, or got a signal, waits for the others

    def __init__(self, comm: MPI.Intracomm) -> None:
        self._crowded = False  # whether ranks here have to take turns on a CPU
        self._comm, request = comm.Idup()  # our messages never meet the caller's
        self._wait(request, gives_up=lambda: False)
        self.rank = comm.Get_rank()
        self.size = comm.Get_size()
        self.host = MPI.Get_processor_name()
        self._stopped = False  # whether some rank has answered a roll call with "stop"
        self._in_flight = False  # whether a collective has begun and not ended

    def _wait(self, request: MPI.Request, gives_up: Callable[[], bool] | None = None) -> None:
        """Waits for a request to end. MPI's own wait would spin, at the cost of ranks that share
        the CPU and still have work. Yielding does not help those: the kernel schedules each rank in
        a group of its own. A wait that may be long, for ranks that are still to come, has
        `gives_up`."""
        began = time.monotonic()
        n_polls = 0
        while not request.Test():
            waited = time.monotonic() - began
            n_polls += 1
            if gives_up and gives_up():
                raise TimeoutError
            if gives_up and waited > _LONGEST_SPIN:
                time.sleep(min(waited * _SLEEP_SHARE, _LONGEST_SLEEP))
            elif self._crowded and n_polls % _POLLS_BETWEEN_NAPS == 0:
                time.sleep(_NAP)
            else:
                os.sched_yield()

    def _roll_call(
        self, gives_up: Callable[[], bool], purpose: str, value: int = 0, stop: bool = False
    ) -> int:
        """Waits for all ranks, notes whether any says `stop`, and returns the largest `value`. All
        ranks must have come for the same purpose."""
        code = zlib.crc32(purpose.encode())
        answers = np.array([stop, value, code, -code], np.int64)
        self._wait(self._comm.Iallreduce(MPI.IN_PLACE, answers, MPI.MAX), gives_up)
        any_stop, largest_value, largest_code, negated_smallest_code = answers.tolist()
        self._stopped = bool(any_stop)
        if not self._stopped and largest_code != -negated_smallest_code:
            raise RuntimeError(f"the ranks are out of step; rank {self.rank} came for {purpose}")
        return int(largest_value)

    def _together(
        self, purpose: str, transfer: Callable[[], MPI.Request] | None = None, value: int = 0
    ) -> int:
        """Holds a roll call, makes the transfer, and returns the largest of the ranks' values.
        Raises `Stopped` if another rank has failed."""
        with HeldSignals(True) as held:  # an exception in between would leave half a collective
            self._in_flight = True
            value = self._roll_call(lambda: held.is_overdue(self.patience), purpose, value)
            if transfer and not self._stopped:
                self._wait(transfer())
            self._in_flight = False
        if self._stopped:
            raise Stopped
        return value

    def _pieces(self, array: Array) -> list[Array]:
        assert array.flags.c_contiguous
        flat = array.reshape(-1)
        step = max(self.piece // array.itemsize, 1)
        return [flat[at : at + step] for at in range(0, len(flat), step)]

    def take_seats(self, threads: int | None) -> list[cpus.Seat]:
        """Returns every rank's seat. Where ranks outnumber their CPUs, waiting is made to cost less
        from now on."""
        own = cpus.seat(self.host, threads)
        seats = self.exchange(own)
        self._crowded = cpus.share_of(own, seats) < 1
        return seats

    def maximum(self, number: int) -> int:
        """Returns the largest of the ranks' numbers, none of which may be negative."""
        return self._together("a number", value=number)

    def holds_anywhere(self, condition: bool) -> bool:
        """Returns whether the condition is true on any rank."""
        return self.maximum(1 if condition else 0) > 0

    def add_up(self, array: Array) -> Array:
        """Overwrites the array with the sum of all ranks' arrays, and returns it. Flags become true
        where any rank's are."""
        how = MPI.LOR if array.dtype == bool else MPI.SUM
        for piece in self._pieces(array):
            transfer = partial(self._comm.Iallreduce, MPI.IN_PLACE, piece, how)
            self._together(f"a sum of {piece.nbytes} bytes", transfer)
        return array

    def spread(self, array: Array, root: int = 0) -> None:
        """Overwrites every rank's array with the root's."""
        for piece in self._pieces(array):
            self._together(f"{piece.nbytes} bytes", partial(self._comm.Ibcast, piece, root))

    def broadcast(self, make: Callable[[], T], root: int = 0) -> T:
        """Calls `make` on the root alone, and returns its result on every rank."""
        if self.rank == root:
            value = make()
            data = _pickled(value)
            self.maximum(len(data))  # tells the others the size
            self.spread(data, root)
            return value
        received: T = self.receive(root)
        return received

    def receive(self, root: int = 0) -> Unpickled:
        """Returns the value that the root is broadcasting."""
        data = np.empty(self.maximum(0), np.uint8)
        self.spread(data, root)
        return pickle.loads(data.data)

    def gather(self, value: T) -> list[T]:
        """Returns all ranks' values, in order, on rank 0, and an empty list on the others."""
        if self.rank:
            self._gather_bytes(_pickled(value))
            return []
        pieces_by_rank = self._gather_bytes(np.empty(0, np.uint8))
        values = [value]
        for pieces in pieces_by_rank[1:]:
            values.append(pickle.loads(b"".join(pieces)))
            pieces.clear()  # so that not all values are held twice
        return values

    def _gather_bytes(self, data: Bytes) -> list[list[bytes]]:
        """Returns each rank's data, in pieces, on rank 0. On the other ranks they are empty."""
        sizes = np.zeros(self.size, np.int64)
        sizes[self.rank] = len(data)
        self.add_up(sizes)
        pieces_by_rank: list[list[bytes]] = [[] for _ in sizes]
        step = max(self.piece // self.size, 1)
        for at in range(0, int(sizes.max()), step):
            sent = data[at : at + step]
            if self.rank:
                self._together("a gathering", partial(self._comm.Igatherv, sent, None))
                continue
            counts = np.clip(sizes - at, 0, step)
            room = np.empty(counts.sum(), np.uint8)
            transfer = partial(self._comm.Igatherv, sent, [room, counts.tolist()])
            self._together("a gathering", transfer)
            received = np.split(room, counts.cumsum()[:-1])
            for pieces, piece in zip(pieces_by_rank, received, strict=True):
                pieces.append(piece.tobytes())
        return pieces_by_rank

    def exchange(self, value: T) -> list[T]:
        """Returns all ranks' values, in order, on every rank."""
        values = self.gather(value)
        return self.broadcast(lambda: values)

    def listen(self) -> None:
        """Raises `Stopped` if another rank has sent an alarm. Long work calls this now and then."""
        if self._comm.Iprobe():
            raise Stopped

    def close(self, error: BaseException | None) -> BaseException | None:
        """Takes this rank's error, if any, and returns that of the first rank that has one, or
        None. Every rank ends with this call. A rank that has failed waits only `patience` seconds
        for the rest, and then raises `TimeoutError`."""
        if self._in_flight:  # a signal that could not wait, or a fault in MPI or in this code
            raise TimeoutError
        own = None if isinstance(error, Stopped) else error
        with HeldSignals(True):
            alarms = []
            if not self._stopped:
                deadline = math.inf
                if own:
                    alarms = [self._comm.Isend(b"", rank) for rank in self._other_ranks()]
                    deadline = time.monotonic() + self.patience
                self._roll_call(lambda: time.monotonic() > deadline, "the end", stop=bool(error))
            if self._stopped:
                error = self._agree_on_error(own, alarms)
            self._comm.Free()
        return error

    def _other_ranks(self) -> list[int]:
        return [rank for rank in range(self.size) if rank != self.rank]

    def _agree_on_error(
        self, own: BaseException | None, alarms: list[MPI.Request]
    ) -> BaseException | None:
        """Takes in all alarms, and returns the error of the first rank that has one."""
        endings = self.exchange(_Ending(bool(alarms), self._portable(own) if own else None))
        for rank in self._other_ranks():
            if endings[rank].sent_alarms:
                self._comm.Recv(bytearray(), rank)
        MPI.Request.Waitall(alarms)
        first = next(rank for rank, ending in enumerate(endings) if ending.error)
        return own if first == self.rank else endings[first].error

    def _portable(self, error: BaseException) -> BaseException:
        """Returns a copy of the error that survives pickling, with a note of where it happened."""
        if self.rank:
            error.__dict__.setdefault("__notes__", []).append(f"on rank {self.rank}, {self.host}")
        try:
            copy: BaseException = pickle.loads(pickle.dumps(error))
        except Exception:
            return LBLError(f"rank {self.rank} failed with {type(error).__name__}: {error}")
        return copy

    def abort(self) -> NoReturn:
        """Ends all ranks of the job by force. The launcher is asked to do that only for the whole
        world. For another communicator, MPICH sends its ranks a message, which a stuck rank never
        reads."""
        time.sleep(_TIME_TO_PRINT)
        MPI.COMM_WORLD.Abort(1)
        os._exit(1)  # MPICH's may return before the launcher strikes
