"""A user's own tokenizer, such as a word segmenter."""

from __future__ import annotations

import functools
import hashlib
import pickle
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._tokens.tokenizer import GAP

Function = Callable[[str], Iterable[str]]
# A function is known by what it makes of this text. Stored files depend on it, so it never changes.
_PROBE = (
    "The well-known Dr. O'Neil didn't pay $3.14 (or 1,000) for running_shoes in the U.S.A., a/b; "
    "a\tb>c<d=e+f*g&h%i~j^k\\l::m,n [x] {y} "
    'see https://example.org | #tag @me: "Stop!" Straße, café, l\u2019été, Москвы. '
    "数学是一门学科。東京に行きます。한국어를 배웁니다 ภาษาไทย والكتاب 🙂"
)


def _is_ordered_collection(tokens: object) -> bool:
    if isinstance(tokens, str | bytes | Mapping):
        return False
    is_sequence = isinstance(tokens, Sized) and hasattr(tokens, "__getitem__")
    return is_sequence or isinstance(tokens, Iterator)


def _outcome(function: Function) -> str | None:
    try:
        tokens = function(_PROBE)
        return ascii([str(token) for token in tokens if str(token).strip()])
    except Exception:  # a parser of one special format may well refuse this text
        return None


class ExternalTokenizer(str):
    """Its name, as `module:function`. A file keeps only that, and the `fingerprint`."""

    function: Function | None = None

    @classmethod
    def of(cls, function: Any, name: str = "") -> ExternalTokenizer:
        if not callable(function):
            raise UsageTypeError(f"tokenizer must be a function, not {quoted(function)}")
        module = getattr(function, "__module__", None) or type(function).__module__
        own = getattr(function, "__name__", type(function).__name__)
        if getattr(sys.modules.get(module), own, None) != function:
            own = getattr(function, "__qualname__", own)
        external = cls(name or f"{module}:{own}")
        external.function = function
        return external

    @classmethod
    def stored(cls, name: str, fingerprint: str | None, function: Any = None) -> ExternalTokenizer:
        """As a file or a pickle has it. `function` may be one, or the name to import it by."""
        external = cls(name)
        external.fingerprint = fingerprint
        external.function = pkgutil.resolve_name(function) if type(function) is str else function
        return external

    @functools.cached_property
    def fingerprint(self) -> str | None:
        """None if the function splits at random or refuses the text, and in older files."""
        if self.function is None:
            return None
        outcomes = {_outcome(self.function) for _ in range(3)}
        outcome = outcomes.pop()
        if outcome is None or outcomes:
            return None
        return hashlib.sha256(outcome.encode()).hexdigest()[:16]

    @property
    def is_anonymous(self) -> bool:
        """Whether many functions have this name, as lambdas and a pattern's methods do."""
        return self.import_name() is None

    def splits_unlike(self, other: ExternalTokenizer) -> bool:
        """Whether the two are known to differ."""
        known = self.fingerprint and other.fingerprint
        return bool(known) and self.fingerprint != other.fingerprint

    def resembles(self, other: ExternalTokenizer) -> bool:
        """Whether the two split alike. Without fingerprints, that goes by the function's own name,
        since a script is `__main__` only while it runs."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        return re.split("[:.]", self)[-1] == re.split("[:.]", other)[-1]

    def import_name(self) -> str | None:
        """Returns the name under which the function can be imported, if there is one."""
        with suppress(ImportError, AttributeError, ValueError):
            name = self.function and str(ExternalTokenizer.of(self.function))
            return name if name and pkgutil.resolve_name(name) == self.function else None
        return None

    def for_pickle(self) -> str | Function | None:
        """Returns the function's import name, or else the function, if a pickle can hold it."""
        if name := self.import_name():
            return name  # a segmenter's method holds a lock
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            pickle.dumps(self.function)
            return self.function
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return ExternalTokenizer.stored, (str(self), self.fingerprint, self.for_pickle())

    def __deepcopy__(self, memo: Any) -> ExternalTokenizer:
        return self

    def cut(self, text: str) -> str:
        """Returns the tokens with a GAP between. The scanner drops those that are white space."""
        if self.function is None:
            raise UsageError(
                f"the text was split by {self}, which a file cannot hold; hand that function back "
                "with load(path, tokenizer=...) or --tokenizer, or give lists of tokens"
            )
        tokens: Any = self.function(text) if text.strip() else ()
        if _is_ordered_collection(tokens):
            tokens = list(tokens)
            with suppress(TypeError):
                return GAP.join(tokens)
        raise UsageTypeError(
            f"{self} must give a list of strings, not {quoted(tokens)}; if it is a tokenizer "
            "object, as those of transformers are, pass its .tokenize"
        )
