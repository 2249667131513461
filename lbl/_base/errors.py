"""Every error that a user can cause is an `LBLError`, and the built-in that fits it."""

from __future__ import annotations

import difflib
import importlib
import inspect
import re
import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

# Controls, line and paragraph separators, and the marks that turn the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxstring, _brief.maxother = 2, 80, 80


def printable(text: str) -> str:
    """A file's name or a token must not steer the terminal, or forge a line of a log."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(value: object) -> str:
    """`repr`, cut short."""
    if isinstance(value, str) and "://" in value:  # a login and a query may be secrets
        value = re.sub(r"(?s)(?<=://).*@|(?<=[?#]).+", "...", value)
    text = _brief.repr(value)
    return text if len(text) <= 120 else f"{text[:117]}..."


class LBLError(Exception):
    """The base of all errors that name a cause outside the library."""

    def __str__(self) -> str:
        return printable(Exception.__str__(self))  # KeyError's own would put it in quotes


class InputWarning(UserWarning):
    """The input was repaired or partly skipped, or looks unfit for training."""


class UsageError(LBLError, ValueError):
    """A wrong setting or argument. The commands exit with status 2."""


class UsageTypeError(UsageError, TypeError):
    pass


class DataError(LBLError, ValueError):
    """The content of a corpus or a file cannot be used."""


class NothingToLearnError(DataError):
    """The text is sound, but has no words, or none with a context."""


class UnknownKeyError(LBLError, KeyError):
    """`hint` is only called for the message, as programs catch these by the million."""

    def __init__(self, message: str, hint: Callable[[], str] = str) -> None:
        super().__init__(message)
        self._hint = hint

    def __str__(self) -> str:
        return super().__str__() + printable(self._hint())

    def __reduce__(self) -> tuple[type[UnknownKeyError], tuple[str]]:
        return UnknownKeyError, (str(self),)


class OutOfMemoryError(LBLError, MemoryError):
    pass


class MissingExtraError(LBLError, ImportError):
    pass


class FileError(LBLError, OSError):
    def __str__(self) -> str:
        return printable(self.strerror or OSError.__str__(self))


class MissingFileError(FileError, FileNotFoundError):
    pass


class ForbiddenFileError(FileError, PermissionError):
    pass


class FolderError(FileError, IsADirectoryError):
    pass


class ClosedPipeError(FileError, BrokenPipeError):
    pass


@contextmanager
def file_errors(what: str, advice: str = "") -> Iterator[None]:
    """Report an `OSError` as "<what>: <the system's reason>; <advice>", keeping its kind."""
    try:
        yield
    except LBLError:
        raise
    except OSError as error:
        kinds = FileError.__subclasses__()
        kind = next((kind for kind in kinds if isinstance(error, kind.__bases__[1])), FileError)
        message = f"{what}: {error.strerror or error}" + (f"; {advice}" if advice else "")
        raise kind(error.errno, message) from error


def warn(message: str, category: type[Warning] = InputWarning) -> None:
    """Gives a warning that points at the user's own line."""
    frame = inspect.currentframe()
    depth = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("lbl", "contextlib"):
        frame = frame.f_back
        depth += 1
    warnings.warn(printable(message), category, stacklevel=depth)


def described(error: BaseException) -> str:
    """On one line, for people."""
    if isinstance(error, LBLError | OSError):
        return printable(str(error))
    return "out of memory" if isinstance(error, MemoryError) else repr(error)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module} ({error}); install the extra lbl[{extra}]"
        ) from error


def suggestion(name: str, known: Iterable[str]) -> str:
    """Dashes would make all flags look alike."""
    plain = {other.lstrip("-").replace("-", "_"): other for other in known}
    wanted = name.lstrip("-").replace("-", "_").lower()
    longer = [other for other in plain if len(wanted) > 2 and other.startswith(wanted)]
    close = difflib.get_close_matches(wanted, longer or list(plain), 1, 0 if longer else 0.75)
    return f"; did you mean {plain[close[0]]!r}?" if close else ""
