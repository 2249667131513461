"""The rules that turn text into tokens. A model keeps them, to read new text the same way."""

from __future__ import annotations

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lbl._base.errors import UsageError, UsageTypeError, warn
from lbl._base.labels import escape
from lbl._tokens import tokenizer as characters
from lbl._tokens.external import ExternalTokenizer, Function
from lbl._tokens.phrases import JOINT, Phrases
from lbl._tokens.tokenizer import GAP, LONGEST_TOKEN, alphabet, is_punctuation, with_gaps

_STRIPPED = re.compile(f"[^\\S\n]|[{characters.JOINERS}]")  # what a token's ends may lose


@dataclass(frozen=True)
class Rules:
    """All but the last three are the `Corpus` options of the same names."""

    tokenizer: str = "whitespace"
    lowercase: bool = False
    separator: str | None = None
    stop_words: tuple[str, ...] = ()
    phrases: int = 0
    phrase_threshold: float = 100
    phrase_list: tuple[str, ...] = ()
    found_phrases: tuple[Phrases, ...] = ()  # by each pass, once a text has been read
    # Whether Turkish İ becomes i with a combining dot, as in format version 1, and not plain i.
    dotted_i: bool = False
    # Whether a no-break space within an item differs from a plain one, as up to format version 3.
    distinct_spaces: bool = False

    def stored(self) -> dict[str, Any]:
        """For JSON."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.external:
            values["tokenizer_fingerprint"] = self.external.fingerprint
        return values | {"found_phrases": [found.runs for found in self.found_phrases]}

    @functools.cached_property
    def external(self) -> ExternalTokenizer | None:
        return self.tokenizer if isinstance(self.tokenizer, ExternalTokenizer) else None

    def tokenizer_for_pickle(self) -> str | Function | None:
        """Returns what brings an external tokenizer back, if there is one and that can be."""
        return self.external.for_pickle() if self.external else None

    def with_function(self, function: Function | None) -> Rules:
        """Stored rules, with the outside tokenizer that they name."""
        if function is None:
            return self
        if not self.external:
            raise UsageError(f"tokenizer cannot apply, as {self.tokenizer!r} split the text")
        if function == self.external.function:
            return self
        given = ExternalTokenizer.of(function)
        if given.splits_unlike(self.external):
            raise UsageError(
                f"the tokenizer {given} splits a sample otherwise than {self.external} did, which "
                "split the text; give that one, or lists of tokens"
            )
        is_unchecked = not (self.external.fingerprint and given.fingerprint) and given.is_anonymous
        if is_unchecked or not given.resembles(self.external):
            warn(f"{self.external} split the text, and {given} must split it in just that way")
        return dataclasses.replace(self, tokenizer=ExternalTokenizer.of(function, self.external))

    def with_phrases_of(self, words: Container[str]) -> Rules:
        """Without the found phrases that neither lead to one of these words nor consist of them."""
        needed, passes = set(self.stopped), list[Phrases]()
        for found in reversed(self.found_phrases):
            runs = [
                run
                for run in found.runs
                if (phrase := JOINT.join(run)) in words
                or phrase in needed
                or all(t in words for t in run)
            ]
            needed.update(*runs)
            passes.insert(0, Phrases(tuple(runs)))
        return dataclasses.replace(self, found_phrases=tuple(passes))

    @property
    def keeps_spaces(self) -> bool:
        return self.tokenizer == "none" or bool(self.external)

    @property
    def joins(self) -> bool:
        return bool(self.phrases or self.listed_phrases)

    @property
    def must_find_phrases(self) -> bool:
        return len(self.found_phrases) < self.phrases

    def exported(self, words: Iterable[str]) -> Iterable[str]:
        """As files spell them."""
        if self.external:
            return (escape(word) if word.split() != [word] else word for word in words)
        return map(escape, words) if self.keeps_spaces else words

    def imported(self, key: str) -> str:
        """The normal form of a key in such a file."""
        is_escaped = "%20" in key if self.external else self.keeps_spaces
        return self.normalize(unquote(key) if is_escaped else key)

    def normalize(self, token: str) -> str:
        if not token.isascii() and self.tokenizer in ("words", "terms"):
            bare = token.replace(characters.SOFT_HYPHEN, "").replace(characters.TATWEEL, "")
            bare = bare.replace(characters.CURLY_APOSTROPHE, "'")
            token = bare.strip(characters.JOINERS) or token
        if self.keeps_spaces:
            token = token.strip()
            token = token if self.distinct_spaces else characters.plain_spelling(token)
        token = unicodedata.normalize("NFC", token)
        if not self.lowercase:
            return token
        token = token if self.dotted_i else token.replace("İ", "i")
        return unicodedata.normalize("NFC", token.lower())

    def are_normal(self, lines: str) -> bool:
        """Whether the tokens on these lines are surely all in normal form."""
        return not _STRIPPED.search(lines) and self.normalize(lines) == lines

    def key(self, text: str) -> str:
        """The token that a user means by this: its normal form, or for "New York" the phrase."""
        if text.isalnum() or not (self.joins or self.stop_words or self.tokenizer == "terms"):
            return self.normalize(text)
        run = self._run(text)
        is_phrase = not any(map(is_punctuation, run)) or run in self.listed_phrases.known[0]
        return JOINT.join(run) if run[1:] and is_phrase else self.normalize(text)

    def other_forms(self, text: str) -> list[str]:
        """What to look a key up by if it is not found as given: its normal form, then its phrase.
        One that is too long to be a token has none."""
        return [self.normalize(text), self.key(text)] if len(text) <= 4 * LONGEST_TOKEN else []

    def token(self, text: str) -> str | None:
        """As `key`, or None if training could never have met it as one token."""
        forbidden = characters.CONTROL if self.keeps_spaces else characters.SEPARATOR
        if len(text) > 4 * LONGEST_TOKEN or forbidden.search(token := self.key(text)):
            return None
        return token if 0 < len(token.encode(errors="replace")) <= LONGEST_TOKEN else None

    @functools.cached_property
    def stopped(self) -> frozenset[str]:
        runs = (JOINT.join(self._run(word)) for word in self.stop_words)
        return frozenset((*runs, *map(self.normalize, self.stop_words)))

    @functools.cached_property
    def listed_phrases(self) -> Phrases:
        """A stop word that is several tokens, as `e.g.` may be, is joined so as to be dropped. An
        entry of `phrase_list` may be written as it is once joined."""
        entries = (
            p if self.tokenizer == "none" and self._run(p)[1:] else p.replace(JOINT, GAP)
            for p in self.phrase_list
        )
        runs = dict.fromkeys(map(self._run, (*entries, *self.stop_words)))
        return Phrases(
            tuple(r for r in runs if r[1:] and len(JOINT.join(r).encode()) <= LONGEST_TOKEN)
        )

    def _run(self, entry: str) -> tuple[str, ...]:
        """An outside tokenizer needs context, so its entries have spaces between their tokens."""
        return tuple(self._scanned(entry, "whitespace" if self.external else self.tokenizer, False))

    def _scanned(self, text: str, tokenizer: str, is_split: bool) -> list[str]:
        data = text.encode(errors="replace")
        data = with_gaps(data, self.separator) if self.separator and not is_split else data
        if text.isascii() and len(text) <= LONGEST_TOKEN and tokenizer in characters.OF_PROSE:
            return alphabet(tokenizer).split(data.lower() if self.lowercase else data)
        tokens = map(self.normalize, alphabet(tokenizer).split(data))
        return [token for token in tokens if len(token.encode()) <= LONGEST_TOKEN]

    def split(self, text: str) -> list[str]:
        """One short text's tokens in normal form, exactly as training would read them."""
        if not isinstance(text, str):
            raise UsageTypeError(f"expected one string, not {type(text).__name__}")
        return self.tokens(self.external.cut(text) if self.external else text, bool(self.external))

    def tokens(self, text: str, is_split: bool) -> list[str]:
        """`is_split` says that it has a GAP between tokens that stay as they are."""
        as_list = is_split and not self.keeps_spaces
        tokens = self._scanned(text, "whitespace" if as_list else self.tokenizer, is_split)
        if self.phrase_list or self.stop_words or self.found_phrases:
            for phrases in filter(None, (self.listed_phrases, *self.found_phrases)):
                tokens = phrases.join(tokens)
            tokens = [token for token in tokens if token not in self.stopped]
        if self.tokenizer == "terms":
            tokens = [token for token in tokens if token.isalnum() or not is_punctuation(token)]
        return tokens
