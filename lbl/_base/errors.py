"""Every error that a user can cause is an `LBLError`, and the built-in that fits it."""

from __future__ import annotations

import difflib
import importlib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class LBLError(Exception):
    """The base of all errors that name a cause outside the library."""


class InputWarning(UserWarning):
    """The input was repaired or partly skipped, or looks unfit for training."""


class UsageError(LBLError, ValueError):
    """A wrong setting or argument. The commands exit with status 2."""


class UsageTypeError(UsageError, TypeError):
    pass


class DataError(LBLError, ValueError):
    """The content of a corpus or a file cannot be used."""


class UnknownKeyError(LBLError, KeyError):
    __str__ = Exception.__str__  # KeyError would put the message in quotes


class OutOfMemoryError(LBLError, MemoryError):
    pass


class MissingExtraError(LBLError, ImportError):
    pass


class FileError(LBLError, OSError):
    def __str__(self) -> str:
        return self.strerror or super().__str__()


class MissingFileError(FileError, FileNotFoundError):
    pass


class ForbiddenFileError(FileError, PermissionError):
    pass


class FolderError(FileError, IsADirectoryError):
    pass


class ClosedPipeError(FileError, BrokenPipeError):
    pass


@contextmanager
def file_errors(what: str, mend: str = "") -> Iterator[None]:
    """Report an `OSError` as "<what>: <the system's reason>; <mend>", keeping its kind."""
    try:
        yield
    except LBLError:
        raise
    except OSError as error:
        kinds = FileError.__subclasses__()
        kind = next((kind for kind in kinds if isinstance(error, kind.__bases__[1])), FileError)
        message = f"{what}: {error.strerror or error}" + (f"; {mend}" if mend else "")
        raise kind(error.errno, message) from error


def warn(message: str) -> None:
    """An `InputWarning` that points at the user's own line."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "lbl":
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, InputWarning, stacklevel=depth)


def described(error: BaseException) -> str:
    """On one line, for people."""
    if isinstance(error, LBLError | OSError):
        return " ".join(str(error).splitlines())
    return "out of memory" if isinstance(error, MemoryError) else repr(error)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module} ({error}); install the extra lbl[{extra}]"
        ) from error


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
