"""The rules that turn text into tokens. A model keeps them, to read new text the same way."""

from __future__ import annotations

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Container, Iterable
from dataclasses import dataclass
from urllib.parse import unquote

from lbl._base.errors import UsageError, UsageTypeError, warn
from lbl._base.labels import escape
from lbl._tokens import tokenizer as characters
from lbl._tokens.external import ExternalTokenizer, Function
from lbl._tokens.phrases import JOINT, Phrases
from lbl._tokens.tokenizer import GAP, LONGEST_TOKEN, alphabet, is_punctuation, with_gaps

_STRIPPED = re.compile(f"[^\\S\n]|[{characters.JOINERS}]")  # what a token's ends may lose
_LONGEST_KEY = 4 * LONGEST_TOKEN  # characters; no longer text has a normal form that is a token


def _can_be_joined(run: tuple[str, ...]) -> bool:
    return len(run) > 1 and len(JOINT.join(run).encode()) <= LONGEST_TOKEN


@dataclass(frozen=True)
class Rules:
    """How text becomes tokens. All fields but the last three are the `Corpus` options of the same
    names."""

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

    def stored(self) -> dict[str, object]:
        """Returns the rules as values that JSON can hold. `stored_rules` reads them back."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.external:
            values["tokenizer_fingerprint"] = self.external.fingerprint
        values["found_phrases"] = [found.runs for found in self.found_phrases]
        return values

    @functools.cached_property
    def external(self) -> ExternalTokenizer | None:
        """The user's own tokenizer, or None if the tokenizer is built in."""
        return self.tokenizer if isinstance(self.tokenizer, ExternalTokenizer) else None

    def tokenizer_for_pickle(self) -> str | Function | None:
        """Returns what brings an external tokenizer back, if there is one and that can be."""
        return self.external.for_pickle() if self.external else None

    def with_function(self, function: Function | None) -> Rules:
        """Returns stored rules with the function of their external tokenizer handed back. Raises
        `UsageError` if `function` splits otherwise, and warns if that cannot be told."""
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
        lacks_fingerprint = not self.external.fingerprint or not given.fingerprint
        if (lacks_fingerprint and given.is_anonymous) or not given.resembles(self.external):
            warn(f"{self.external} split the text, and {given} must split it in just that way")
        return dataclasses.replace(self, tokenizer=ExternalTokenizer.of(function, self.external))

    def with_phrases_of(self, words: Container[str]) -> Rules:
        """Returns the rules with only those found phrases that matter to a vocabulary: the phrases
        that are among `words`, lead to one of them or to a stop word, or consist of them."""
        needed = set(self.stopped)

        def matters(run: tuple[str, ...]) -> bool:
            phrase = JOINT.join(run)
            return phrase in words or phrase in needed or all(token in words for token in run)

        passes: list[Phrases] = []
        for found in reversed(self.found_phrases):  # a pass joins the phrases of earlier ones
            runs = tuple(filter(matters, found.runs))
            needed.update(*runs)
            passes.insert(0, Phrases(runs))
        return dataclasses.replace(self, found_phrases=tuple(passes))

    @property
    def keeps_spaces(self) -> bool:
        """Whether a token may hold spaces."""
        return self.tokenizer == "none" or bool(self.external)

    @property
    def joins(self) -> bool:
        """Whether any runs of tokens are joined into phrases."""
        return bool(self.phrases or self.listed_phrases)

    @property
    def must_find_phrases(self) -> bool:
        """Whether some pass has yet to find its phrases in a text."""
        return len(self.found_phrases) < self.phrases

    def exported(self, words: Iterable[str]) -> Iterable[str]:
        """Returns the words as a file of vectors spells them, which is with spaces escaped."""
        if self.external:
            return (word if word.split() == [word] else escape(word) for word in words)
        if self.keeps_spaces:
            return map(escape, words)
        return words

    def imported(self, key: str) -> str:
        """Returns the normal form of a key that is spelled as by `exported`."""
        is_escaped = "%20" in key if self.external else self.keeps_spaces
        if is_escaped:
            key = unquote(key)
        return self.normalize(key)

    def normalize(self, token: str) -> str:
        """Returns a token's normal form, under which it is counted and looked up."""
        if not token.isascii() and self.tokenizer in ("words", "terms"):
            bare = token.replace(characters.SOFT_HYPHEN, "").replace(characters.TATWEEL, "")
            bare = bare.replace(characters.CURLY_APOSTROPHE, "'")
            token = bare.strip(characters.JOINERS) or token
        if self.keeps_spaces:
            token = token.strip()
            if not self.distinct_spaces:
                token = characters.plain_spelling(token)
        token = unicodedata.normalize("NFC", token)
        if not self.lowercase:
            return token
        if not self.dotted_i:
            token = token.replace("İ", "i")
        return unicodedata.normalize("NFC", token.lower())

    def are_normal(self, lines: str) -> bool:
        """Returns whether the tokens, one on each line, are surely all in normal form."""
        return not _STRIPPED.search(lines) and self.normalize(lines) == lines

    def key(self, text: str) -> str:
        """Returns the token that a user means by a text: its normal form, or for a text such as
        "New York" the phrase."""
        if text.isalnum() or not (self.joins or self.stop_words or self.tokenizer == "terms"):
            return self.normalize(text)
        run = self._run(text)
        is_phrase = not any(map(is_punctuation, run)) or run in self.listed_phrases.known.runs
        if len(run) > 1 and is_phrase:
            return JOINT.join(run)
        return self.normalize(text)

    def other_forms(self, text: str) -> list[str]:
        """Returns what to look a key up by if it is not found as given: its normal form, and then
        its phrase. A key that is too long to be a token has no other forms."""
        if len(text) > _LONGEST_KEY:
            return []
        return [self.normalize(text), self.key(text)]

    def token(self, text: str) -> str | None:
        """Returns the text's `key`, or None if training could never have met that as one token."""
        if len(text) > _LONGEST_KEY:
            return None
        token = self.key(text)
        forbidden = characters.CONTROL if self.keeps_spaces else characters.SEPARATOR
        if not token or forbidden.search(token):
            return None
        if len(token.encode(errors="replace")) > LONGEST_TOKEN:
            return None
        return token

    @functools.cached_property
    def stopped(self) -> frozenset[str]:
        """The tokens to drop: each stop word as a phrase, and in its normal form."""
        phrases = (JOINT.join(self._run(word)) for word in self.stop_words)
        return frozenset((*phrases, *map(self.normalize, self.stop_words)))

    @functools.cached_property
    def listed_phrases(self) -> Phrases:
        """The phrases that the user has listed. A stop word that is several tokens, as `e.g.` may
        be, is among them, so that it can be dropped as one."""
        entries = [*map(self._unjoined, self.phrase_list), *self.stop_words]
        distinct_runs = dict.fromkeys(map(self._run, entries))
        return Phrases(tuple(filter(_can_be_joined, distinct_runs)))

    def _unjoined(self, entry: str) -> str:
        """Returns an entry of `phrase_list` with its tokens apart, if it is written as New_York."""
        if self.tokenizer == "none" and len(self._run(entry)) > 1:
            return entry  # these are items, and any JOINT is a part of one
        return entry.replace(JOINT, GAP)

    def _run(self, entry: str) -> tuple[str, ...]:
        """Returns the tokens of a key or of a list's entry. An external tokenizer needs context, so
        under one such an entry is split at its spaces."""
        tokenizer = "whitespace" if self.external else self.tokenizer
        return tuple(self._scanned(entry, tokenizer, is_split=False))

    def _scanned(self, text: str, tokenizer: str, is_split: bool) -> list[str]:
        """Returns a text's tokens in normal form, before phrases and stop words are seen to."""
        data = text.encode(errors="replace")
        if self.separator and not is_split:
            data = with_gaps(data, self.separator)
        if text.isascii() and len(text) <= LONGEST_TOKEN and tokenizer in characters.OF_PROSE:
            # No token can be too long, and only its case can differ from its normal form.
            if self.lowercase:
                data = data.lower()
            return alphabet(tokenizer).split(data)
        tokens = map(self.normalize, alphabet(tokenizer).split(data))
        return [token for token in tokens if len(token.encode()) <= LONGEST_TOKEN]

    def split(self, text: str) -> list[str]:
        """Returns one short text's tokens in normal form, exactly as training would read them."""
        if not isinstance(text, str):
            raise UsageTypeError(f"expected one string, not {type(text).__name__}")
        if self.external:
            return self.tokens(self.external.cut(text), is_split=True)
        return self.tokens(text, is_split=False)

    def tokens(self, text: str, is_split: bool) -> list[str]:
        """Returns the tokens of a text that needs no external tokenizer, or has been through it.
        `is_split` says that the text has a GAP between tokens, which are not to be split again."""
        tokenizer = "whitespace" if is_split and not self.keeps_spaces else self.tokenizer
        tokens = self._scanned(text, tokenizer, is_split)
        if self.phrase_list or self.stop_words or self.found_phrases:
            for phrases in (self.listed_phrases, *self.found_phrases):
                if phrases.runs:
                    tokens = phrases.join(tokens)
            tokens = [token for token in tokens if token not in self.stopped]
        if self.tokenizer == "terms":
            tokens = [token for token in tokens if token.isalnum() or not is_punctuation(token)]
        return tokens
