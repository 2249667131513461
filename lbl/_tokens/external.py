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
_PROBINGS = 3  # to notice a function that splits at random
_FINGERPRINT_LENGTH = 16  # hexadecimal digits


def _is_ordered_collection(tokens: object) -> bool:
    if isinstance(tokens, str | bytes | Mapping):
        return False
    is_sequence = isinstance(tokens, Sized) and hasattr(tokens, "__getitem__")
    return is_sequence or isinstance(tokens, Iterator)


def _split_probe(function: Function) -> str | None:
    """Returns the function's tokens for `_PROBE` as one string, or None if the function fails."""
    try:
        tokens = function(_PROBE)
        return ascii([str(token) for token in tokens if str(token).strip()])
    except Exception:  # a parser of one special format may well refuse this text
        return None


def _name_of(function: object) -> str:
    """Returns `module:function`, or `module:Class.method` for what the module does not hold."""
    module = getattr(function, "__module__", None) or type(function).__module__
    name = getattr(function, "__name__", type(function).__name__)
    if getattr(sys.modules.get(module), name, None) != function:
        name = getattr(function, "__qualname__", name)
    return f"{module}:{name}"


def _last_name(name: str) -> str:
    """Returns the `cut` of `jieba:Tokenizer.cut`."""
    return re.split("[:.]", name)[-1]


class ExternalTokenizer(str):
    """A user's tokenizer. As a string it is the name `module:function`, so it can stand where the
    name of a built-in tokenizer does. A file keeps only that name and the `fingerprint`."""

    function: Function | None = None  # None after loading, until the user hands it back

    @classmethod
    def of(cls, function: object, name: str = "") -> ExternalTokenizer:
        """Returns a user's function as a tokenizer, under `name` or else under its own name."""
        if not callable(function):
            raise UsageTypeError(f"tokenizer must be a function, not {quoted(function)}")
        external = cls(name or _name_of(function))
        external.function = function
        return external

    @classmethod
    def stored(
        cls, name: str, fingerprint: str | None, function: str | Function | None = None
    ) -> ExternalTokenizer:
        """Returns the tokenizer that a file or a pickle describes. `function` is what `for_pickle`
        returned."""
        external = cls(name)
        external.fingerprint = fingerprint
        if isinstance(function, str):
            external.function = pkgutil.resolve_name(function)
        else:
            external.function = function
        return external

    @functools.cached_property
    def fingerprint(self) -> str | None:
        """A hash of how the function splits a fixed text. It is None if the function splits at
        random or refuses that text, and in older files."""
        if self.function is None:
            return None
        outcomes = {_split_probe(self.function) for _ in range(_PROBINGS)}
        if len(outcomes) > 1:
            return None
        (outcome,) = outcomes
        if outcome is None:
            return None
        return hashlib.sha256(outcome.encode()).hexdigest()[:_FINGERPRINT_LENGTH]

    @property
    def is_anonymous(self) -> bool:
        """Whether many functions have this name, as lambdas and a pattern's methods do."""
        return self.import_name() is None

    def splits_unlike(self, other: ExternalTokenizer) -> bool:
        """Returns whether the two tokenizers are known to differ."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint != other.fingerprint
        return False

    def resembles(self, other: ExternalTokenizer) -> bool:
        """Returns whether the two tokenizers seem to split alike. Without fingerprints, that goes
        by the function's name without its module, since a script is `__main__` only while it
        runs."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        return _last_name(self) == _last_name(other)

    def import_name(self) -> str | None:
        """Returns the name under which the function can be imported, if there is one."""
        if not self.function:
            return None
        with suppress(ImportError, AttributeError, ValueError):
            name = _name_of(self.function)
            if pkgutil.resolve_name(name) == self.function:
                return name
        return None

    def for_pickle(self) -> str | Function | None:
        """Returns the function's import name, or else the function, if a pickle can hold it."""
        if name := self.import_name():
            return name  # is tried first, since a segmenter's method may hold a lock
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            pickle.dumps(self.function)
            return self.function
        return None

    def __reduce__(self) -> tuple[object, ...]:
        return ExternalTokenizer.stored, (str(self), self.fingerprint, self.for_pickle())

    def __deepcopy__(self, memo: object) -> ExternalTokenizer:
        return self

    def cut(self, text: str) -> str:
        """Returns the function's tokens for a text, with a GAP between. The scanner drops those
        that are white space."""
        if self.function is None:
            raise UsageError(
                f"the text was split by {self}, which a file cannot hold; hand that function back "
                "with load(path, tokenizer=...) or --tokenizer, or give lists of tokens"
            )
        tokens = self.function(text) if text.strip() else ()
        if _is_ordered_collection(tokens):
            tokens = list(tokens)
            with suppress(TypeError):
                return GAP.join(tokens)
        raise UsageTypeError(
            f"{self} must give a list of strings, not {quoted(tokens)}; if it is a tokenizer "
            "object, as those of transformers are, pass its .tokenize"
        )
