"""What is to be read, and under which options.

Options come from the user, from a model that the text must suit, and from the prepared corpora
among the sources. This is where they are made to agree.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lbl._base.errors import UsageError, quoted
from lbl._corpus import corpus_file
from lbl._corpus.pieces import Prepared
from lbl._corpus.prepared import PreparedCorpus
from lbl._io.archives import is_packed
from lbl._io.locations import Transport, local_path, transport
from lbl._io.sources import InMemory, Source, is_open_file, resolve
from lbl._text import parts
from lbl._text.options import RULES, CorpusOptions
from lbl._tokens.external import ExternalTokenizer
from lbl._tokens.rules import Rules

_MOST_LOOKS = 100  # sources; the reader finds any prepared corpus beyond them


def _differences(one: CorpusOptions, other: CorpusOptions, names: Set[str]) -> list[str]:
    return [name for name in sorted(names) if not _is_same(one[name], other[name])]


def _is_same(one: object, other: object) -> bool:
    if isinstance(one, ExternalTokenizer) and isinstance(other, ExternalTokenizer):
        return one.resembles(other)
    return one == other


def _refuse_other_phrases(source: str, own: Rules, other: Rules, whose: str) -> None:
    if len(own.found_phrases) != len(other.found_phrases):
        return
    pairs = zip(own.found_phrases, other.found_phrases, strict=True)
    # A model leaves out those that are too rare for it.
    if not all(a == b or (whose == "the model" and a.known[0] > b.known[0]) for a, b in pairs):
        raise UsageError(
            f"{source} has other phrases than {whose}, as they were found in other text; give the "
            "text itself in its place"
        )


def _spelled(options: Mapping[str, Any], names: Sequence[str]) -> str:
    return " and ".join(f"{name}={quoted(options[name])}" for name in names)


def _may_hide_one(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return is_open_file(source)
    if not os.path.isfile(path := local_path(os.fsdecode(source))):
        return True
    return is_packed(parts.bytes_at(path, 0))


@dataclass(frozen=True, eq=False)
class Text:
    sources: Sequence[Any]  # as a `Corpus` takes them
    options: CorpusOptions
    fixed: frozenset[str]  # the options that are not mere defaults
    transport_params: Transport = None

    def found(self, empty: dict[str, Exception] | None = None) -> list[Source | Prepared]:
        """As `resolve`, which would take a prepared corpus for any other iterable."""
        with transport(self.transport_params):
            return [
                Prepared(s.name.replace("iterable", "prepared corpus"), s.documents._tokenized)
                if isinstance(s, InMemory) and isinstance(s.documents, PreparedCorpus)
                else s
                for s in resolve(self.sources, empty)
            ]

    @property
    def knows_rules(self) -> bool:
        """A prepared corpus in a folder, an archive or a stream may still bring its own."""
        return self.fixed >= RULES or not any(map(_may_hide_one, self.sources[:_MOST_LOOKS]))

    def with_rules(self, rules: Rules) -> Text:
        options = self.options.with_rules(rules)
        return dataclasses.replace(self, options=options, fixed=self.fixed | RULES)

    def for_model(self, rules: Rules) -> Text:
        """New text must be split as the model's was."""
        own, theirs = self.options.rules.external, rules.external
        if own and own.function and theirs and (own.resembles(theirs) or own.splits_unlike(theirs)):
            rules = rules.with_function(own.function)  # which refuses another function
        wanted = self.options.with_rules(rules)
        if self.options.has_items and not rules.keeps_spaces:
            raise UsageError(
                "events and separator take tokens as they stand, but the model's tokenizer is "
                f'{rules.tokenizer!r}; train it with tokenizer="none", or give lists of tokens'
            )
        for name in _differences(self.options, wanted, self.fixed & RULES):
            given, kept = quoted(self.options[name]), quoted(wanted[name])
            raise UsageError(f"{name} is {given}, but the model's is {kept}; leave it out")
        for source, options in self._prepared().items():
            if names := _differences(options, wanted, RULES):
                raise UsageError(
                    f"{source} was prepared with {_spelled(options, names)}, but the model has "
                    f"{_spelled(wanted, names)}; prepare it again with that"
                )
            _refuse_other_phrases(source, options.rules, rules, "the model")
        return self.with_rules(rules)

    def agreeing_with(
        self, prepared: Mapping[str, CorpusOptions], has_text: bool, is_read: bool = False
    ) -> Text:
        """Prepared corpora lend their rules to the text beside them. If there is none, no option
        can have any effect, so each must be as it was when they were prepared."""
        if not prepared:
            return self
        if self.options._group_field:
            raise UsageError("by cannot apply to a prepared corpus; prepare each group by itself")
        first, lent = next(iter(prepared.items()))
        for source, options in prepared.items():
            fixed = self.fixed & RULES if has_text else self.fixed
            if names := _differences(options, self.options, fixed):
                theirs = f"this run's options or model say {_spelled(self.options, names)}"
                advice = "leave out the option, or prepare the corpus again"
            elif names := _differences(options, lent, RULES):
                theirs = f"{first} with {_spelled(lent, names)}"
                advice = "prepare one of them again"
            elif has_text and is_read and (names := _differences(options, self.options, RULES)):
                theirs = f"the text beside it was read with {_spelled(self.options, names)}"
                advice = "give the options that it was prepared with"
            elif has_text and options.rules.joins:
                raise UsageError(
                    f"{source} has its phrases joined already, so it cannot be read beside text; "
                    "prepare all the text together"
                )
            else:
                _refuse_other_phrases(source, options.rules, lent.rules, first)
                _refuse_other_phrases(source, options.rules, self.options.rules, "the model")
                continue
            raise UsageError(
                f"{source} was prepared with {_spelled(options, names)}, but {theirs}; {advice}"
            )
        external = self.options.rules.external
        rules = lent.rules.with_function(external.function if external else None)
        return (self if has_text else dataclasses.replace(self, options=lent)).with_rules(rules)

    def settled(self) -> Text:
        """In agreement with the prepared corpora that can be seen without reading anything."""
        prepared = self._prepared()
        return self.agreeing_with(prepared, has_text=len(prepared) < len(self.sources))

    def _prepared(self) -> dict[str, CorpusOptions]:
        found = {}
        for number, source in enumerate(self.sources[:_MOST_LOOKS], 1):
            if isinstance(source, PreparedCorpus):
                found[f"the prepared corpus (source {number})"] = source.options
            elif isinstance(source, str | os.PathLike):
                with suppress(OSError, ValueError):  # the reader says what is wrong
                    if corpus_file.is_one(path := local_path(os.fsdecode(source))):
                        found[path] = corpus_file.open_path(path).options
        return found
