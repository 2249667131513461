"""A user's own tokenizer, such as a word segmenter."""

from __future__ import annotations

import pkgutil
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._tokens.tokenizer import GAP

Function = Callable[[str], Iterable[str]]


class Outside(str):
    """Its name, as `module:function`. That is all that a file keeps of it."""

    function: Function | None = None

    @classmethod
    def of(cls, function: Any, name: str = "") -> Outside:
        if not callable(function):
            raise UsageTypeError(f"tokenizer must be a function, not {quoted(function)}")
        module = getattr(function, "__module__", None) or type(function).__module__
        own = getattr(function, "__name__", type(function).__name__)
        is_global = getattr(sys.modules.get(module), own, None) == function
        outside = cls(
            name or f"{module}:{own if is_global else getattr(function, '__qualname__', own)}"
        )
        outside.function = function
        return outside

    def resembles(self, other: str) -> bool:
        """By the function's own name, since a script is `__main__` only while it runs."""
        return re.split("[:.]", self)[-1] == re.split("[:.]", other)[-1]

    def import_name(self) -> str | None:
        """For a pickle, since a segmenter's method cannot go into one."""
        with suppress(ImportError, AttributeError, ValueError):
            name = self.function and str(Outside.of(self.function))
            return name if name and pkgutil.resolve_name(name) == self.function else None
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return Outside, (str(self),)

    def __deepcopy__(self, memo: Any) -> Outside:
        return self

    def cut(self, text: str) -> str:
        """Its tokens with a GAP between. The scanner drops those that are only white space."""
        if self.function is None:
            raise UsageError(
                f"the text was split by {self}, which a file cannot hold; hand that function back "
                "with load(path, tokenizer=...) or --tokenizer, or give lists of tokens"
            )
        tokens: Any = self.function(text) if text.strip() else ()
        if isinstance(tokens, Iterable) and not isinstance(tokens, str):
            tokens = list(tokens)
            with suppress(TypeError):
                return GAP.join(tokens)
        raise UsageTypeError(f"{self} must give a list of strings, not {quoted(tokens)}")
