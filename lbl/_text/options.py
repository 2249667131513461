"""The options of a `Corpus`."""

from __future__ import annotations

import codecs
import functools
import numbers
import pkgutil
import re
from collections.abc import Iterable, Mapping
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

_ALIASES = {
    "threshold": "here it is called 'phrase_threshold'",
    "min_count": "it is a setting of Trainer",
    "sep": "a table's is called 'delimiter', and that of baskets 'separator'",
}


def _encoding(name: str, value: Any) -> str:
    text = string(name, value)
    try:
        "a".encode(text)
        return codecs.lookup(text).name
    except (LookupError, ValueError):
        raise UsageError(
            f"{quoted(value)} is not a text encoding; try a name such as cp1251, shift_jis or "
            "utf-16-le"
        ) from None


def _field(name: str, value: Any) -> str:
    is_number = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return str(value) if is_number else string(name, value)


def _separator(name: str, value: Any) -> str:
    text = string(name, value).replace("\\t", "\t")  # as a shell hands it over
    if CONTROL.search(text.replace(GAP, "")) or '"' in text or len(text) > 100:
        raise UsageError(
            f"{name} cannot be {quoted(value)}; for an item on each line, set "
            'tokenizer="none" and documents="paragraph"'
        )
    return text


def _tokenizer(name: str, value: Any) -> str:
    """Nothing is imported here, since stored options come this way too."""
    if callable(value):
        return ExternalTokenizer.of(value)
    if isinstance(value, str) and ":" in value:
        return value if isinstance(value, ExternalTokenizer) else ExternalTokenizer(value)
    return str(one_of(*TOKENIZERS)(name, value))


def imported_tokenizer(value: Any) -> Any:
    """The function that a user names as `module:function`. Any other value stays."""
    try:
        return pkgutil.resolve_name(value) if type(value) is str and ":" in value else value
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"cannot import the tokenizer {quoted(value)}: {error}") from error


def _time_format(name: str, value: Any) -> str:
    try:
        datetime.strptime(datetime.now(UTC).strftime(text := string(name, value)), text)
    except (ValueError, re.error):
        raise UsageError(
            f"{name} must be in strptime's codes, each used once, such as '%d/%m/%Y %H:%M', not "
            f"{quoted(value)}"
        ) from None
    return text


def _entries(name: str, value: Any) -> tuple[str, ...]:
    """A file has been read by now. An entry of several tokens may be a list of them."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise UsageTypeError(f"{name} must be a file or a list of strings, not {quoted(value)}")
    entries = set()
    for entry in value:
        tokens = entry if isinstance(entry, list | tuple) else [entry]
        if not all(isinstance(token, str | numbers.Integral) for token in tokens):
            raise UsageTypeError(f"each entry of {name} must be a string, not {quoted(entry)}")
        if isinstance(entry, str) and re.search(r"\S\t+\d[\d.,]*\s*$", entry):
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
    phrases: int = option(0, integer(0, 8), "passes that join frequent pairs with _", int)
    phrase_threshold: float = option(
        100, real(0), "word2phrase's score that a pair must exceed", float
    )
    phrase_list: tuple[str, ...] = option((), _entries, "a file of phrases to join, one a line")
    # A model's or a finished corpus's, which know more than the options say.
    _rules: Rules | None = field(default=None, repr=False, compare=False)
    _is_query: bool = False  # a trained model is asked about the text, row by row
    _group_field: str | None = None  # has each record's group
    _groups_are_optional: bool = False  # a record may have none
    _id_root: str = ""  # the start of files' paths that their documents' ids leave out

    @functools.cached_property
    def rules(self) -> Rules:
        return self._rules or Rules(separator=self.separator, **{n: self[n] for n in RULES})

    @property
    def has_items(self) -> bool:
        """Whether the tokens are things such as products, and not words."""
        return self.events or self.separator is not None

    @property
    def has_fields(self) -> bool:
        return bool(self.text_field or self.other_fields)

    @property
    def other_fields(self) -> list[str]:
        """Those that are wanted after the text: the id's, and the time's or the group's."""
        return [name for name in (self.id_field, self.time_field, self._group_field) if name]

    def with_rules(self, rules: Rules) -> CorpusOptions:
        """How items are cut apart is the text's own affair, if it says."""
        separator = self.separator if self.has_items else rules.separator
        kept = {name: getattr(rules, name) for name in RULES}
        return replace(self, separator=separator, _rules=rules, **kept)


def check_options(given: Mapping[str, Any]) -> CorpusOptions:
    """Each by itself, and then that each can take effect beside the others."""
    given = {n: imported_tokenizer(v) if n == "tokenizer" else v for n, v in given.items()}
    options = checked(CorpusOptions, given, _ALIASES)
    cutting = "events" if options.events else "separator"
    names = [name for name in (options.text_field, options.id_field, options.time_field) if name]
    conflicts = {
        f'{cutting} takes tokens as they stand, so leave out tokenizer="{options.tokenizer}"': (
            options.has_items and "tokenizer" in given and options.tokenizer != "none"
        ),
        "an event is one token, so leave out separator; a table's is called delimiter": (
            options.events and options.separator
        ),
        "events needs id_field (--id-field), to tell whose each event is": (
            options.events and not options.id_field
        ),
        "time_field orders events, so it needs events=True (--events)": (
            options.time_field and not options.events
        ),
        "time_format needs time_field (--time-field)": (
            options.time_format and not options.time_field
        ),
        "text_field, id_field and time_field must be three different fields of an event": (
            options.events and len(set(names)) < len(names)
        ),
        'leading_id is for lines of plain text, so leave out id_field and documents="..."': (
            options.leading_id and (options.id_field or options.documents != "line")
        ),
        "with header=False, a field is a column's number, from 1": (
            not options.header and not all(n.isdecimal() and n.strip("0") for n in names)
        ),
        "phrase_threshold needs phrases=1 (--phrases 1) or more": (
            options.phrase_threshold != CorpusOptions.phrase_threshold and not options.phrases
        ),
    }
    if message := next(filter(conflicts.get, conflicts), None):
        raise UsageError(message)
    return replace(options, tokenizer="none") if options.has_items else options


def decoding(encoding: str | None, errors: str) -> CorpusOptions:
    """The two options that apply to any file."""
    return checked(CorpusOptions, {"encoding": encoding, "errors": errors})


def stored_rules(stored: Mapping[str, Any]) -> Rules:
    """What `Rules.stored` gave, from a file."""
    values = dict(stored)
    found = tuple(Phrases(tuple(map(tuple, runs))) for runs in values.pop("found_phrases", ()))
    dotted_i = switch("dotted_i", values.pop("dotted_i", values.get("lowercase", False)))
    distinct_spaces = switch("distinct_spaces", values.pop("distinct_spaces", True))
    fingerprint = optional(string, "its fingerprint", values.pop("tokenizer_fingerprint", None))
    if fingerprint:
        values["tokenizer"] = ExternalTokenizer.stored(
            string("tokenizer", values["tokenizer"]), fingerprint
        )
    rules = checked(CorpusOptions, values).rules
    rules = replace(rules, found_phrases=found, dotted_i=dotted_i, distinct_spaces=distinct_spaces)
    runs = [run for phrases in found for run in phrases.runs]
    tokens = [token for run in runs for token in run]
    if len(found) != rules.phrases or set(map(len, runs)) - {2} or CONTROL.search("".join(tokens)):
        raise UsageError("its phrases do not match its rules")
    return rules
