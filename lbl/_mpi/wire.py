"""Collectives of any size, which a failed rank cannot leave waiting.

Every transfer begins with a roll call. A rank that has failed answers the next one with "stop", so
all ranks leave at the same point, and can then agree on the error. It also sends each an alarm,
which those that are far from their next roll call look out for.
"""

from __future__ import annotations

import os
import pickle
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np
from mpi4py import MPI

from lbl._base.errors import LBLError
from lbl._base.signals import HeldSignals
from lbl._mpi import cpus

T = TypeVar("T")
Array = np.ndarray[Any, Any]


class Stopped(BaseException):
    """Another rank has failed."""


class Wire:
    piece = 16 << 20  # bytes in one transfer; MPI counts in 32 bits
    patience = 30.0  # seconds that a rank which has failed, or got a signal, waits for the others

    def __init__(self, comm: MPI.Intracomm) -> None:
        self._crowded = False  # whether ranks here have to take turns on a CPU
        self._comm, request = comm.Idup()  # our messages never meet the caller's
        self._wait(request, gives_up=lambda: False)
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        self.host = MPI.Get_processor_name()
        self._stopped = self._in_flight = False

    def _wait(self, request: MPI.Request, gives_up: Callable[[], bool] | None = None) -> None:
        """MPI's own wait would spin, at the cost of ranks that share the CPU and still have work.
        Yielding does not help those: the kernel schedules each rank in a group of its own.
        A wait that may be long, for ranks that are still to come, has `gives_up`."""
        began, polls = time.monotonic(), 0
        while not request.Test():
            waited, polls = time.monotonic() - began, polls + 1
            if gives_up and gives_up():
                raise TimeoutError
            if gives_up and waited > 0.0005:
                time.sleep(min(waited / 20, 0.01))
            elif self._crowded and polls % 8 == 0:
                time.sleep(1e-6)
            else:
                os.sched_yield()

    def _roll_call(
        self, gives_up: Callable[[], bool], purpose: str, value: int = 0, stop: bool = False
    ) -> int:
        code = zlib.crc32(purpose.encode())
        answers = np.array([stop, value, code, -code], np.int64)
        self._wait(self._comm.Iallreduce(MPI.IN_PLACE, answers, MPI.MAX), gives_up)
        self._stopped = bool(answers[0])
        if not self._stopped and answers[2] != -answers[3]:
            raise RuntimeError(f"the ranks are out of step; rank {self.rank} came for {purpose}")
        return int(answers[1])

    def _together(
        self, purpose: str, transfer: Callable[[], MPI.Request] | None = None, value: int = 0
    ) -> int:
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
        flat, step = array.reshape(-1), max(self.piece // array.itemsize, 1)
        return [flat[at : at + step] for at in range(0, len(flat), step)]

    def take_seats(self, threads: int | None) -> list[cpus.Seat]:
        """Every rank's CPUs. Where ranks outnumber them, waiting is made to cost less."""
        seats = self.exchange(own := cpus.seat(self.host, threads))
        self._crowded = cpus.share_of(own, seats) < 1
        return seats

    def maximum(self, number: int) -> int:
        """The largest of the ranks' numbers, none of which may be negative."""
        return self._together("a number", value=number)

    def add_up(self, array: Array) -> Array:
        """In place. Flags are true where any rank's are."""
        how = MPI.LOR if array.dtype == bool else MPI.SUM
        for piece in self._pieces(array):
            transfer = partial(self._comm.Iallreduce, MPI.IN_PLACE, piece, how)
            self._together(f"a sum of {piece.nbytes} bytes", transfer)
        return array

    def spread(self, array: Array, root: int = 0) -> None:
        """Overwrite every rank's array with the root's."""
        for piece in self._pieces(array):
            self._together(f"{piece.nbytes} bytes", partial(self._comm.Ibcast, piece, root))

    def broadcast(self, make: Callable[[], T], root: int = 0) -> T:
        if self.rank == root:
            value = make()
            data = np.frombuffer(pickle.dumps(value, 5), np.uint8)
            self.maximum(len(data))
            self.spread(data, root)
            return value
        received: T = self.receive(root)
        return received

    def receive(self, root: int = 0) -> Any:
        """Returns the value that the root is broadcasting."""
        data = np.empty(self.maximum(0), np.uint8)
        self.spread(data, root)
        return pickle.loads(data.data)

    def gather(self, value: T) -> list[T]:
        """Rank 0 gets all ranks' values, and the others an empty list."""
        data = np.frombuffer(pickle.dumps(value, 5) if self.rank else b"", np.uint8)
        sizes = self.add_up(len(data) * (np.arange(self.size) == self.rank))
        parts: list[list[bytes]] = [[] for _ in sizes]
        step = max(self.piece // self.size, 1)
        for at in range(0, int(sizes.max()), step):
            counts = np.clip(sizes - at, 0, step)
            room = np.empty(0 if self.rank else counts.sum(), np.uint8)
            ends = data[at : at + step], None if self.rank else [room, counts.tolist()]
            self._together("a gathering", partial(self._comm.Igatherv, *ends))
            for part, piece in zip(parts, np.split(room, counts.cumsum()[:-1]), strict=True):
                part.append(piece.tobytes())
        if self.rank:
            return []
        return [value, *(pickle.loads(b"".join(parts.pop(1))) for _ in range(1, self.size))]

    def exchange(self, value: T) -> list[T]:
        """Every rank gets all ranks' values."""
        values = self.gather(value)
        return self.broadcast(lambda: values)

    def listen(self) -> None:
        """For long work to call now and then."""
        if self._comm.Iprobe():
            raise Stopped

    def close(self, error: BaseException | None) -> BaseException | None:
        """Every rank ends with this. All get the error of the first rank that has one, if any.
        A rank that has failed waits only `patience` seconds for the rest, then raises TimeoutError.
        """
        if self._in_flight:  # a signal that could not wait, or a fault in MPI or in this code
            raise TimeoutError
        own = None if isinstance(error, Stopped) else error
        with HeldSignals(True):
            others = [rank for rank in range(self.size) if rank != self.rank]
            alarms = [self._comm.Isend(b"", rank) for rank in others if own and not self._stopped]
            if not self._stopped:
                deadline = time.monotonic() + (self.patience if own else np.inf)
                self._roll_call(lambda: time.monotonic() > deadline, "the end", stop=bool(error))
            if self._stopped:
                failures = self.exchange((bool(alarms), own and self._portable(own)))
                for rank in others:
                    if failures[rank][0]:
                        self._comm.Recv(bytearray(), rank)
                MPI.Request.Waitall(alarms)
                first, error = next((r, e) for r, (_, e) in enumerate(failures) if e)
                error = own if first == self.rank else error
            self._comm.Free()
        return error

    def _portable(self, error: BaseException) -> BaseException:
        if self.rank:
            error.__dict__.setdefault("__notes__", []).append(f"on rank {self.rank}, {self.host}")
        try:
            copy: BaseException = pickle.loads(pickle.dumps(error))
        except Exception:
            return LBLError(f"rank {self.rank} failed with {type(error).__name__}: {error}")
        return copy

    def abort(self) -> NoReturn:
        """Only for the whole world is the launcher asked to do it. For another communicator, MPICH
        sends its ranks a message, which one that is stuck never reads."""
        time.sleep(0.5)  # the launcher drops what it has not yet printed
        MPI.COMM_WORLD.Abort(1)
        os._exit(1)  # MPICH's may return before the launcher strikes
