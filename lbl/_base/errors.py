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
from types import FrameType, ModuleType

# Controls, line and paragraph separators, and the marks that turn the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_URL_SECRETS = re.compile(r"(?s)(?<=://).*@|(?<=[?#]).+")  # a login, and a query
_LONGEST_QUOTE = 120  # characters
_LONGEST_ITEM = 80  # characters of one string or object in a quote
_DEEPEST_QUOTE = 2  # levels of nested containers
_SHORTEST_PREFIX = 3  # characters, for a name to be taken as the start of a known one
_LEAST_LIKENESS = 0.75  # by difflib's ratio, for a name to be taken as a misspelling

_brief = reprlib.Repr()
_brief.maxlevel = _DEEPEST_QUOTE
_brief.maxstring = _LONGEST_ITEM
_brief.maxother = _LONGEST_ITEM


def printable(text: str) -> str:
    """Returns the text with its control characters escaped. A file's name or a token must not steer
    the terminal, or forge a line of a log."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(value: object) -> str:
    """Returns a short `repr` of a user's value, for a message. A URL loses its secrets."""
    if isinstance(value, str) and "://" in value:
        value = _URL_SECRETS.sub("...", value)
    text = _brief.repr(value)
    if len(text) <= _LONGEST_QUOTE:
        return text
    return text[: _LONGEST_QUOTE - len("...")] + "..."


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
    """A word or an id is not known. `hint` returns the end of the message. It is called only when
    the message is shown, since programs catch these errors by the million."""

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


_FILE_ERRORS: dict[type[OSError], type[FileError]] = {
    FileNotFoundError: MissingFileError,
    PermissionError: ForbiddenFileError,
    IsADirectoryError: FolderError,
    BrokenPipeError: ClosedPipeError,
}


def _file_error_for(error: OSError) -> type[FileError]:
    for built_in, own in _FILE_ERRORS.items():
        if isinstance(error, built_in):
            return own
    return FileError


@contextmanager
def file_errors(what: str, advice: str = "") -> Iterator[None]:
    """Turns an `OSError` within the block into the `FileError` of the same kind, with the message
    "<what>: <the system's reason>; <advice>"."""
    try:
        yield
    except LBLError:
        raise
    except OSError as error:
        message = f"{what}: {error.strerror or error}"
        if advice:
            message += f"; {advice}"
        kind = _file_error_for(error)
        raise kind(error.errno, message) from error


def _is_in_library(frame: FrameType) -> bool:
    module: str = frame.f_globals.get("__name__", "")
    return module.partition(".")[0] in ("lbl", "contextlib")


def warn(message: str, category: type[Warning] = InputWarning) -> None:
    """Gives a warning that points at the user's own line."""
    frame = inspect.currentframe()
    depth = 1
    while frame and _is_in_library(frame):
        frame = frame.f_back
        depth += 1
    warnings.warn(printable(message), category, stacklevel=depth)


def described(error: BaseException) -> str:
    """Returns a description of the error for people, on one line."""
    if isinstance(error, LBLError | OSError):
        return printable(str(error))
    return "out of memory" if isinstance(error, MemoryError) else repr(error)


def import_extra(module: str, extra: str) -> ModuleType:
    """Returns an optional module, or raises an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module} ({error}); install the extra lbl[{extra}]"
        ) from error


def _without_dashes(name: str) -> str:
    """Dashes would make all flags look alike."""
    return name.lstrip("-").replace("-", "_")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the known name that is most like `name`, to end a message
    with. The string is empty if no known name is close."""
    spellings = {_without_dashes(other): other for other in known}
    wanted = _without_dashes(name).lower()
    completions = [other for other in spellings if other.startswith(wanted)]
    if completions and len(wanted) >= _SHORTEST_PREFIX:
        close = difflib.get_close_matches(wanted, completions, n=1, cutoff=0)
    else:
        close = difflib.get_close_matches(wanted, list(spellings), n=1, cutoff=_LEAST_LIKENESS)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
