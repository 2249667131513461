"""Runs a command as a shell expects: with messages on stderr, signals and an exit status."""

from __future__ import annotations

import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lbl._base.errors import InputWarning, LBLError, UsageError, described
from lbl._base.progress import tell

_SUCCESS = 0
_FAILURE = 1
_WRONG_USAGE = 2
_SIGNALLED = 128  # plus the signal's number


class Terminated(BaseException):
    """Is raised on SIGTERM, as `KeyboardInterrupt` is on SIGINT."""


class Echo(Exception):
    """Ends a command as its cause would, but in silence, since another process tells of that."""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def telling(quiet: bool) -> Iterator[None]:
    """Shows what the library logs within this block, unless the command is to be `quiet`."""
    if quiet:
        yield
        return
    logger = logging.getLogger("lbl")
    previous_level = logger.level
    handler = _Messages()
    try:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def _terminate(*_: object) -> None:
    raise Terminated


def _exit_status(error: BaseException | None) -> int:
    if isinstance(error, KeyboardInterrupt):
        return _SIGNALLED + signal.SIGINT
    if isinstance(error, Terminated):
        return _SIGNALLED + signal.SIGTERM
    if isinstance(error, UsageError):
        return _WRONG_USAGE
    return _FAILURE


def _last_message(error: BaseException) -> str | None:
    """Returns what to tell the user, or None for a fault of the program's own."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, Terminated):
        return "terminated"
    if isinstance(error, LBLError | MemoryError | BrokenPipeError):
        notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        return f"error: {described(error)}{notes}"
    return None


def _abandon_dead_streams() -> None:
    """Points stdout and stderr at the null device if they can no longer be written. Otherwise
    Python, flushing them on its way out, would complain and change the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def run(name: str, command: Callable[[Sequence[str]], None], argv: Sequence[str] | None) -> int:
    """Calls `command` with `argv`, or else with the process's arguments, and returns the exit
    status. Warnings and expected errors become lines that start with the command's `name`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the words' letters
        sys.stdout.reconfigure(errors="backslashreplace")
    previous_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"{name}: warning: {message}")
            command(sys.argv[1:] if argv is None else argv)
        return _SUCCESS
    except Echo as echo:
        return _exit_status(echo.__cause__)
    except BaseException as error:
        message = _last_message(error)
        if message is None:
            raise
        tell(f"{name}: {message}")
        return _exit_status(error)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        _abandon_dead_streams()
