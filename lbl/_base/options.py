"""An option is declared once: its keyword, flag, help text and check all come from that."""

from __future__ import annotations

import dataclasses
import inspect
import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from lbl._base.errors import UsageError, UsageTypeError, quoted, suggestion

R = TypeVar("R", bound="Record")
FieldValue = Any  # each field of a record has its own type
# A check takes an option's name and a user's value. It returns the value in its proper type, or
# raises a `UsageError` that names the option.
Check = Callable[[str, object], FieldValue]
PathLike = str | os.PathLike[str]

_MOST_THREADS = 4096


@dataclasses.dataclass(frozen=True)
class Record(Mapping[str, FieldValue]):
    """Named values that read as attributes or as a mapping."""

    def __getitem__(self, name: str) -> FieldValue:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.__dataclass_fields__ if not name.startswith("_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def option(
    default: object,
    check: Check,
    help: str,
    parse: Callable[[str], object] = str,
    alone: bool = False,
) -> FieldValue:
    """Returns the dataclass field that declares an option. `parse` reads a flag's text, and `bool`
    there makes the flag a switch. A flag that may stand `alone` is a switch too, unless numbers
    follow it."""
    metadata = {"check": check, "help": help, "parse": parse, "alone": alone}
    return dataclasses.field(default=default, metadata=metadata)


def declared(kind: type[Record]) -> list[dataclasses.Field[FieldValue]]:
    """Returns the fields of a record that users may set."""
    return [field for field in dataclasses.fields(kind) if field.metadata]


def checked(kind: type[R], given: Mapping[str, object], aliases: Mapping[str, str] = {}) -> R:
    """Checks a user's keywords, and returns them as a record of this kind. `aliases` has advice for
    names that are no options, to end the error's message with."""
    fields = {field.name: field for field in declared(kind)}
    values = {}
    for name, value in given.items():
        if name not in fields:
            hint = f"; {aliases[name]}" if name in aliases else suggestion(name, fields)
            raise UsageTypeError(f"there is no setting {name!r}{hint}")
        field = fields[name]
        if value is None and field.default in (None, ()):  # None asks for an empty default
            continue
        check = field.metadata["check"]
        values[name] = check(name, value)
    return kind(**values)


def show_parameters(function: Callable[..., object], defaults: Mapping[str, object]) -> None:
    """Shows these keywords and their defaults in place of the `**` in a function's signature, for
    `help`, notebooks and scikit-learn."""
    *named, _ = inspect.signature(function).parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    vars(function)["__signature__"] = inspect.Signature([*named, *keywords])


def defaults_of(kind: type[Record]) -> dict[str, FieldValue]:
    """Returns the default of each of a record's options, by name."""
    return {field.name: field.default for field in declared(kind)}


def integer(low: int, high: int | None = None) -> Check:
    """Returns a check for a whole number from `low` to `high`, both included."""

    def check(name: str, value: object) -> int:
        span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        message = f"{name} must be a whole number {span}, not {quoted(value)}"
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise UsageTypeError(message)
        number = int(value)
        if number < low or (high is not None and number > high):
            raise UsageError(message)
        return number

    return check


def real(low: float, high: float = math.inf, *, above: bool = False) -> Check:
    """Returns a check for a finite number from `low` to `high`. With `above`, `low` is left out."""

    def check(name: str, value: object) -> float:
        span = f"above {low}" if above else f"of at least {low}"
        if high < math.inf:
            span += f" and at most {high}"
        message = f"{name} must be a finite number {span}, not {quoted(value)}"
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise UsageTypeError(message)
        number = float(value)
        is_high_enough = number > low if above else number >= low
        if not (math.isfinite(number) and is_high_enough and number <= high):
            raise UsageError(message)
        return number

    return check


def one_of(*choices: str) -> Check:
    """Returns a check for one of these strings, which takes any case and gives lower case."""

    def check(name: str, value: object) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise UsageError(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}")
        return value.lower()

    return check


def switch(name: str, value: object) -> bool:
    """Checks for True or False, and returns the value as a `bool`."""
    if not isinstance(value, bool | np.bool_):
        raise UsageTypeError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def string(name: str, value: object) -> str:
    """Checks for a string that is not empty, and returns the string."""
    if not isinstance(value, str):
        raise UsageTypeError(f"{name} must be a string, not {quoted(value)}")
    if not value:
        raise UsageError(f"{name} must not be empty")
    return value


def path(name: str, value: object) -> str:
    """Checks for a path, and returns the path as a string with `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise UsageTypeError(f"{name} must be a path, not {quoted(value)}")
    text = string(name, os.fsdecode(value))
    if "\0" in text:
        raise UsageError(f"{name} must not hold a NUL character")
    return os.path.expanduser(text)


thread_count = integer(1, _MOST_THREADS)


def optional(check: Check, name: str, value: object) -> FieldValue:
    """Returns None for None, and otherwise what the check returns."""
    return None if value is None else check(name, value)
