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
from lbl._tokens.phrases import Phrases
from lbl._tokens.rules import Rules

_MOST_LOOKS = 100  # sources; the reader finds any prepared corpus beyond them
_MODEL = "the model"


def _differences(one: CorpusOptions, other: CorpusOptions, names: Set[str]) -> list[str]:
    """Returns those of the named options that differ, in alphabetical order."""
    return [name for name in sorted(names) if not _is_same(one[name], other[name])]


def _is_same(one: object, other: object) -> bool:
    if isinstance(one, ExternalTokenizer) and isinstance(other, ExternalTokenizer):
        return one.resembles(other)
    return one == other


def _has_more_phrases(one: Phrases, other: Phrases) -> bool:
    """Returns whether `one` has all the phrases of `other`, and some more."""
    runs, _ = one.known
    other_runs, _ = other.known
    return runs > other_runs


def _refuse_other_phrases(source: str, own: Rules, other: Rules, whose: str) -> None:
    """Raises if a prepared source has found other phrases than the rules of `whose` have."""
    if len(own.found_phrases) != len(other.found_phrases):
        return
    for own_phrases, other_phrases in zip(own.found_phrases, other.found_phrases, strict=True):
        if own_phrases == other_phrases:
            continue
        if whose == _MODEL and _has_more_phrases(own_phrases, other_phrases):
            continue  # a model leaves out those that are too rare for it
        raise UsageError(
            f"{source} has other phrases than {whose}, as they were found in other text; give the "
            "text itself in its place"
        )


def _spelled(options: CorpusOptions, names: Sequence[str]) -> str:
    return " and ".join(f"{name}={quoted(options[name])}" for name in names)


def _refuse_differences(
    source: str,
    own: CorpusOptions,
    other: CorpusOptions,
    names: Set[str],
    *,
    but: str,
    advice: str,
) -> None:
    """Raises if a prepared source differs from `other` in any of the named options. `but` is what
    the message says before the other values."""
    if different := _differences(own, other, names):
        raise UsageError(
            f"{source} was prepared with {_spelled(own, different)}, but {but} "
            f"{_spelled(other, different)}; {advice}"
        )


def _may_hide_prepared(source: object) -> bool:
    """Returns whether only reading can tell if a prepared corpus is in this source."""
    if not isinstance(source, str | os.PathLike):
        return is_open_file(source)
    path = local_path(os.fsdecode(source))
    return not os.path.isfile(path) or is_packed(parts.bytes_at(path, 0))


def _recognized(source: Source) -> Source | Prepared:
    """`resolve` takes a `PreparedCorpus` for any other iterable. Returns it as what it is."""
    if isinstance(source, InMemory) and isinstance(source.documents, PreparedCorpus):
        name = source.name.replace("iterable", "prepared corpus")
        return Prepared(name, source.documents._tokenized)
    return source


@dataclass(frozen=True, eq=False)
class Text:
    """Sources that have not been read yet, with the options to read them under."""

    sources: Sequence[object]  # as a `Corpus` takes them
    options: CorpusOptions
    fixed: frozenset[str]  # the names of the options that are not mere defaults
    transport_params: Transport = None

    def found(self, empty: dict[str, Exception] | None = None) -> list[Source | Prepared]:
        """Returns each thing to read, with folders and globs replaced by their files. If `empty` is
        given, the error for a folder or glob without files is put there, and not raised."""
        with transport(self.transport_params):
            return [_recognized(source) for source in resolve(self.sources, empty)]

    @property
    def knows_rules(self) -> bool:
        """Whether the rules for tokens are certain before reading. A prepared corpus in a folder,
        an archive or a stream may still bring its own."""
        return self.fixed >= RULES or not any(map(_may_hide_prepared, self.sources[:_MOST_LOOKS]))

    def with_rules(self, rules: Rules) -> Text:
        """Returns the same text, with its rules for tokens fixed to these."""
        options = self.options.with_rules(rules)
        return dataclasses.replace(self, options=options, fixed=self.fixed | RULES)

    def for_model(self, rules: Rules) -> Text:
        """Returns the text under a model's rules, as new text must be split as the model's was.
        Raises if the user's options or a prepared corpus say otherwise."""
        own = self.options.rules.external
        theirs = rules.external
        if own and own.function and theirs and (own.resembles(theirs) or own.splits_unlike(theirs)):
            rules = rules.with_function(own.function)  # which refuses another function
        wanted = self.options.with_rules(rules)
        if self.options.has_items and not rules.keeps_spaces:
            raise UsageError(
                "events and separator take tokens as they stand, but the model's tokenizer is "
                f'{rules.tokenizer!r}; train it with tokenizer="none", or give lists of tokens'
            )
        if different := _differences(self.options, wanted, self.fixed & RULES):
            name = different[0]
            raise UsageError(
                f"{name} is {quoted(self.options[name])}, but the model's is "
                f"{quoted(wanted[name])}; leave it out"
            )
        for source, options in self._visible_prepared().items():
            advice = "prepare it again with that"
            _refuse_differences(source, options, wanted, RULES, but="the model has", advice=advice)
            _refuse_other_phrases(source, options.rules, rules, _MODEL)
        return self.with_rules(rules)

    def agreeing_with(
        self, prepared: Mapping[str, CorpusOptions], has_text: bool, is_read: bool = False
    ) -> Text:
        """Returns the text under the rules of the prepared corpora among its sources, or raises if
        they disagree with each other or with the user's options.

        `prepared` has the options of each such corpus, by its name. `has_text` says that there are
        other sources too, and `is_read` that those have been read already.
        """
        if not prepared:
            return self
        if self.options._group_field:
            raise UsageError("by cannot apply to a prepared corpus; prepare each group by itself")
        first_source, first_options = next(iter(prepared.items()))
        for source, options in prepared.items():
            self._refuse_other_options(source, options, has_text)
            _refuse_differences(
                source,
                options,
                first_options,
                RULES,
                but=f"{first_source} with",
                advice="prepare one of them again",
            )
            if has_text:
                self._refuse_beside_text(source, options, is_read)
            _refuse_other_phrases(source, options.rules, first_options.rules, first_source)
            _refuse_other_phrases(source, options.rules, self.options.rules, _MODEL)
        external = self.options.rules.external
        rules = first_options.rules.with_function(external.function if external else None)
        if has_text:
            return self.with_rules(rules)
        return dataclasses.replace(self, options=first_options).with_rules(rules)

    def _refuse_other_options(self, source: str, options: CorpusOptions, has_text: bool) -> None:
        """Raises if a prepared source contradicts the fixed options. Beside text, only the rules
        for tokens must agree. Without text no option can have any effect, so all must."""
        _refuse_differences(
            source,
            options,
            self.options,
            self.fixed & RULES if has_text else self.fixed,
            but="this run's options or model say",
            advice="leave out the option, or prepare the corpus again",
        )

    def _refuse_beside_text(self, source: str, options: CorpusOptions, is_read: bool) -> None:
        """Raises if the text beside a prepared source cannot get the same tokens."""
        if is_read:
            _refuse_differences(
                source,
                options,
                self.options,
                RULES,
                but="the text beside it was read with",
                advice="give the options that it was prepared with",
            )
        if options.rules.joins:
            raise UsageError(
                f"{source} has its phrases joined already, so it cannot be read beside text; "
                "prepare all the text together"
            )

    def settled(self) -> Text:
        """Returns the text in agreement with the prepared corpora that show before reading."""
        prepared = self._visible_prepared()
        return self.agreeing_with(prepared, has_text=len(prepared) < len(self.sources))

    def _visible_prepared(self) -> dict[str, CorpusOptions]:
        """Returns the options of each source that is plainly a prepared corpus, by its name."""
        found = {}
        for number, source in enumerate(self.sources[:_MOST_LOOKS], 1):
            if isinstance(source, PreparedCorpus):
                found[f"the prepared corpus (source {number})"] = source.options
            elif isinstance(source, str | os.PathLike):
                with suppress(OSError, ValueError):  # the reader says what is wrong
                    path = local_path(os.fsdecode(source))
                    if corpus_file.is_one(path):
                        found[path] = corpus_file.open_path(path).options
        return found
