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

Check = Callable[[str, Any], Any]
PathLike = str | os.PathLike[str]
R = TypeVar("R", bound="Record")


@dataclasses.dataclass(frozen=True)
class Record(Mapping[str, Any]):
    """Named values that read as attributes or as a mapping."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.__dataclass_fields__ if name[0] != "_")

    def __len__(self) -> int:
        return sum(1 for _ in self)


def option(
    default: Any, check: Check, help: str, parse: Callable[[str], Any] = str, alone: bool = False
) -> Any:
    """A dataclass field. `parse` reads a flag's text, and `bool` there makes it a switch. A flag
    that may stand `alone` is a switch too, unless numbers follow it."""
    metadata = {"check": check, "help": help, "parse": parse, "alone": alone}
    return dataclasses.field(default=default, metadata=metadata)


def declared(kind: type[Record]) -> list[dataclasses.Field[Any]]:
    """The fields that users may set."""
    return [field for field in dataclasses.fields(kind) if field.metadata]


def checked(kind: type[R], given: Mapping[str, Any], aliases: Mapping[str, str] = {}) -> R:
    """Build a dataclass of options from a user's keywords. `aliases` only improves the error."""
    fields = {field.name: field for field in declared(kind)}
    values = {}
    for name, value in given.items():
        if name not in fields:
            hint = f"; {aliases[name]}" if name in aliases else suggestion(name, fields)
            raise UsageTypeError(f"there is no setting {name!r}{hint}")
        if value is not None or fields[name].default not in (None, ()):
            values[name] = fields[name].metadata["check"](name, value)
    return kind(**values)


def show_parameters(function: Any, defaults: Mapping[str, Any]) -> None:
    """Put these keywords in place of a function's `**`, for `help`, notebooks and scikit-learn."""
    *own, _ = inspect.signature(function).parameters.values()
    more = (
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=v) for n, v in defaults.items()
    )
    function.__signature__ = inspect.Signature([*own, *more])


def defaults_of(kind: type[Record]) -> dict[str, Any]:
    return {field.name: field.default for field in declared(kind)}


def integer(low: int, high: int | None = None) -> Check:
    def check(name: str, value: Any) -> int:
        span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        message = f"{name} must be a whole number {span}, not {quoted(value)}"
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise UsageTypeError(message)
        if int(value) < low or (high is not None and int(value) > high):
            raise UsageError(message)
        return int(value)

    return check


def real(low: float, high: float = math.inf, *, above: bool = False) -> Check:
    def check(name: str, value: Any) -> float:
        span = f"above {low}" if above else f"of at least {low}"
        span += f" and at most {high}" if high < math.inf else ""
        message = f"{name} must be a finite number {span}, not {quoted(value)}"
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise UsageTypeError(message)
        number = float(value)
        if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
            raise UsageError(message)
        return number

    return check


def one_of(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise UsageError(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}")
        return value.lower()

    return check


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise UsageTypeError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def string(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise UsageTypeError(f"{name} must be a string, not {quoted(value)}")
    if not value:
        raise UsageError(f"{name} must not be empty")
    return value


def path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise UsageTypeError(f"{name} must be a path, not {quoted(value)}")
    text = string(name, os.fsdecode(value))
    if "\0" in text:
        raise UsageError(f"{name} must not hold a NUL character")
    return os.path.expanduser(text)


thread_count = integer(1, 4096)


def optional(check: Check, name: str, value: Any) -> Any:
    return None if value is None else check(name, value)
