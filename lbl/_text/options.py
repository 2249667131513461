"""Declares and checks the options of a `Corpus`."""

from __future__ import annotations

import codecs
import functools
import numbers
import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._base.options import (
    Record,
    checked,
    integer,
    one_of,
    option,
    optional,
    real,
    string,
    switch,
)
from lbl._tokens.external import ExternalTokenizer
from lbl._tokens.phrases import Phrases
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import CONTROL, GAP, TOKENIZERS

# Hints for the names that other libraries use.
_ALIASES = {
    "threshold": "here it is called 'phrase_threshold'",
    "min_count": "it is a setting of Trainer",
    "sep": "a table's is called 'delimiter', and that of baskets 'separator'",
}
_LONGEST_SEPARATOR = 100  # characters
_MOST_PHRASE_PASSES = 8
_ENDS_IN_COUNT = re.compile(r"\S\t+\d[\d.,]*\s*$")  # New York<tab>1,204


def _encoding(name: str, value: object) -> str:
    text = string(name, value)
    try:
        "a".encode(text)  # fails for a codec that is not for text, such as hex
        return codecs.lookup(text).name
    except (LookupError, ValueError):
        raise UsageError(
            f"{quoted(value)} is not a text encoding; try a name such as cp1251, shift_jis or "
            "utf-16-le"
        ) from None


def _field(name: str, value: object) -> str:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return str(value)
    return string(name, value)


def _separator(name: str, value: object) -> str:
    text = string(name, value).replace("\\t", "\t")  # as a shell hands it over
    if CONTROL.search(text.replace(GAP, "")) or '"' in text or len(text) > _LONGEST_SEPARATOR:
        raise UsageError(
            f"{name} cannot be {quoted(value)}; for an item on each line, set "
            'tokenizer="none" and documents="paragraph"'
        )
    return text


def _tokenizer(name: str, value: object) -> str:
    """Returns the name of a built-in tokenizer, or an `ExternalTokenizer`. Nothing is imported
    here, since the options in a stored file come this way too."""
    if callable(value):
        return ExternalTokenizer.of(value)
    if isinstance(value, str) and ":" in value:
        return value if isinstance(value, ExternalTokenizer) else ExternalTokenizer(value)
    return str(one_of(*TOKENIZERS)(name, value))


def imported_tokenizer(value: object) -> Any:
    """Imports and returns the function that a user names as `module:function`. Any other value is
    returned as it is, still unchecked."""
    if type(value) is not str or ":" not in value:
        return value
    try:
        return pkgutil.resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"cannot import the tokenizer {quoted(value)}: {error}") from error


def _time_format(name: str, value: object) -> str:
    try:
        text = string(name, value)
        sample = datetime.now(UTC).strftime(text)
        datetime.strptime(sample, text)
    except (ValueError, re.error):
        raise UsageError(
            f"{name} must be in strptime's codes, each used once, such as '%d/%m/%Y %H:%M', not "
            f"{quoted(value)}"
        ) from None
    return text


def _entries(name: str, value: object) -> tuple[str, ...]:
    """Returns the distinct entries of `stop_words` or `phrase_list`, sorted. A file has been read
    by now. An entry may be a list of tokens, which get a GAP between."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise UsageTypeError(f"{name} must be a file or a list of strings, not {quoted(value)}")
    entries = set()
    for entry in value:
        tokens = entry if isinstance(entry, list | tuple) else [entry]
        if not all(isinstance(token, str | numbers.Integral) for token in tokens):
            raise UsageTypeError(f"each entry of {name} must be a string, not {quoted(entry)}")
        if isinstance(entry, str) and _ENDS_IN_COUNT.search(entry):
            raise UsageError(f"{quoted(entry)} in {name} has a count after a tab; leave those out")
        entries.add(GAP.join(map(str, tokens)))
    return tuple(sorted(entries))


_FORMATS = ("auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "wiki")
# The options that a model keeps, and that new text must share with it.
RULES = frozenset(
    ("tokenizer", "lowercase", "stop_words", "phrases", "phrase_threshold", "phrase_list")
)


@dataclass(frozen=True)
class CorpusOptions(Record):
    """How a corpus is read. Users set the options, and lbl the fields with an underscore."""

    format: str = option("auto", one_of(*_FORMATS), ", ".join(_FORMATS))
    documents: str = option(
        "line",
        one_of("line", "paragraph", "file"),
        "what one document is in plain text: line, paragraph or file",
    )
    text_field: str | None = option(None, _field, "the field or column with the text")
    id_field: str | None = option(None, _field, "the field or column with the id")
    tokenizer: str = option(
        "whitespace",
        _tokenizer,
        "whitespace; words splits off punctuation; terms drops it; none; or MODULE:FUNCTION",
    )
    lowercase: bool = option(False, switch, "put words in lower case", bool)
    encoding: str | None = option(
        None, _encoding, "of files without a byte order mark; by default, UTF-8"
    )
    errors: str = option(
        "strict",
        one_of("strict", "repair", "skip"),
        "strict; repair replaces undecodable bytes; skip also leaves out broken records and files",
    )
    header: bool = option(
        True, switch, "a table names its columns; if not, fields are numbers from 1", bool
    )
    delimiter: str | None = option(
        None, _separator, "what stands between a table's fields; by default it is found by itself"
    )
    leading_id: bool = option(False, switch, "the first token of a line is its id", bool)
    separator: str | None = option(None, _separator, "tokens are what stands between these")
    events: bool = option(
        False, switch, "each record is one token, and those with one id are a document", bool
    )
    time_field: str | None = option(None, _field, "the field or column that orders the events")
    time_format: str | None = option(
        None, _time_format, "how dates are written, in strptime's codes"
    )
    stop_words: tuple[str, ...] = option((), _entries, "a file of tokens to drop")
    phrases: int = option(
        0, integer(0, _MOST_PHRASE_PASSES), "passes that join frequent pairs with _", int
    )
    phrase_threshold: float = option(
        100, real(0), "word2phrase's score that a pair must exceed", float
    )
    phrase_list: tuple[str, ...] = option((), _entries, "a file of phrases to join, one a line")
    # The rules of a model or a finished corpus, which know more than the options say.
    _rules: Rules | None = field(default=None, repr=False, compare=False)
    _is_query: bool = False  # a trained model is asked about the text, row by row
    _group_field: str | None = None  # the field with each record's group
    _groups_are_optional: bool = False  # whether a record may lack a group
    _id_root: str = ""  # the start of files' paths that their documents' ids leave out

    @functools.cached_property
    def rules(self) -> Rules:
        """The rules that turn this corpus's text into tokens."""
        if self._rules:
            return self._rules
        return Rules(separator=self.separator, **{name: self[name] for name in RULES})

    @property
    def has_items(self) -> bool:
        """Whether the tokens are things such as products, and not words."""
        return self.events or self.separator is not None

    @property
    def has_fields(self) -> bool:
        """Whether the user has named any field, so that the records must have fields."""
        return bool(self.text_field or self.other_fields)

    @property
    def other_fields(self) -> list[str]:
        """The fields that are wanted after the text: the id's, and the time's or the group's."""
        return [name for name in (self.id_field, self.time_field, self._group_field) if name]

    def with_rules(self, rules: Rules) -> CorpusOptions:
        """Returns these options with a model's or a finished corpus's rules in place of their own.
        If these options say how items are cut apart, that stays."""
        separator = self.separator if self.has_items else rules.separator
        kept = {name: getattr(rules, name) for name in RULES}
        return replace(self, separator=separator, _rules=rules, **kept)


def _conflicts(options: CorpusOptions, is_tokenizer_given: bool) -> Iterator[str]:
    """Yields a message for each option that cannot take effect beside the others."""
    if options.has_items and is_tokenizer_given and options.tokenizer != "none":
        cause = "events" if options.events else "separator"
        yield f'{cause} takes tokens as they stand, so leave out tokenizer="{options.tokenizer}"'
    fields = [name for name in (options.text_field, options.id_field, options.time_field) if name]
    yield from _conflicts_of_events(options, fields)
    if options.leading_id and (options.id_field or options.documents != "line"):
        yield 'leading_id is for lines of plain text, so leave out id_field and documents="..."'
    if not options.header and not all(map(_is_column_number, fields)):
        yield "with header=False, a field is a column's number, from 1"
    if options.phrase_threshold != CorpusOptions.phrase_threshold and not options.phrases:
        yield "phrase_threshold needs phrases=1 (--phrases 1) or more"


def _conflicts_of_events(options: CorpusOptions, fields: list[str]) -> Iterator[str]:
    if options.events and options.separator:
        yield "an event is one token, so leave out separator; a table's is called delimiter"
    if options.events and not options.id_field:
        yield "events needs id_field (--id-field), to tell whose each event is"
    if options.time_field and not options.events:
        yield "time_field orders events, so it needs events=True (--events)"
    if options.time_format and not options.time_field:
        yield "time_format needs time_field (--time-field)"
    if options.events and len(set(fields)) < len(fields):
        yield "text_field, id_field and time_field must be three different fields of an event"


def _is_column_number(name: str) -> bool:
    return name.isdecimal() and name.strip("0") != ""


def check_options(given: Mapping[str, object]) -> CorpusOptions:
    """Returns a user's keywords as options. Raises `UsageError` for one that is wrong by itself, or
    that cannot take effect beside the others."""
    values = dict(given)
    if "tokenizer" in given:
        values["tokenizer"] = imported_tokenizer(given["tokenizer"])
    options = checked(CorpusOptions, values, _ALIASES)
    if conflict := next(_conflicts(options, "tokenizer" in given), None):
        raise UsageError(conflict)
    if options.has_items:
        return replace(options, tokenizer="none")
    return options


def decoding(encoding: object, errors: object) -> CorpusOptions:
    """Checks the two options that apply to any file, and returns options with only those set."""
    return checked(CorpusOptions, {"encoding": encoding, "errors": errors})


def _are_pairs_of_tokens(passes: Iterable[Phrases]) -> bool:
    runs = [run for phrases in passes for run in phrases.runs]
    if any(len(run) != 2 for run in runs):
        return False
    tokens = [token for run in runs for token in run]
    return not CONTROL.search("".join(tokens))


def stored_rules(stored: Mapping[str, Any]) -> Rules:
    """Returns the rules that `Rules.stored` described. Since `stored` comes from a file, it is
    checked as a user's options are."""
    values = dict(stored)
    passes = values.pop("found_phrases", ())
    found = tuple(Phrases(tuple(map(tuple, runs))) for runs in passes)
    # A file that lacks one of these two is from before that rule changed.
    dotted_i = switch("dotted_i", values.pop("dotted_i", values.get("lowercase", False)))
    distinct_spaces = switch("distinct_spaces", values.pop("distinct_spaces", True))
    fingerprint = optional(string, "its fingerprint", values.pop("tokenizer_fingerprint", None))
    if fingerprint:
        name = string("tokenizer", values["tokenizer"])
        values["tokenizer"] = ExternalTokenizer.stored(name, fingerprint)
    rules = checked(CorpusOptions, values).rules
    if len(found) != rules.phrases or not _are_pairs_of_tokens(found):
        raise UsageError("its phrases do not match its rules")
    return replace(rules, found_phrases=found, dotted_i=dotted_i, distinct_spaces=distinct_spaces)
