"""Reads the groups that a user names, as ids of the vectors' words."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.errors import DataError, UsageError, UsageTypeError, quoted, warn
from lbl._compare.folds import LEAST_DOCUMENTS, Dealt, deal, fold_count
from lbl._corpus.cache import Extent
from lbl._corpus.stream import encode
from lbl._new_text.reading import NewText, Reading
from lbl._serving.contents import Contents
from lbl._serving.coverage import MOST_UNKNOWN
from lbl._serving.lookup import Lookup
from lbl._serving.queries import collection
from lbl._serving.short_texts import check_documents
from lbl._text.labels import RankedLabel, key_text
from lbl._text.options import RULES
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts, TokenIndex
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import plain_spelling

MOST_GROUPS = 500
_WINDOW = 36  # words
_MOST_LAYOUT_RATIO = 3  # between the lengths of two groups' documents, if one's fill no window
_LEADING_NUMBER = re.compile(r"[(\[]?(-?\d+(?:\.\d+)?|-inf)(?:,.*[)\]])?")  # 1990, or (0, 10]
_DATE = re.compile(r"\d{4}(-\d\d|Q\d)")


@dataclass(frozen=True)
class Groups:
    """As the user gave them: a mapping from names to sources, or one source with a `field`."""

    given: object
    field: str | None
    only: Sequence[Hashable] | None

    @classmethod
    def checked(cls, given: object, by: object, only: object) -> Groups:
        field = options.optional(options.string, "by", key_text(by))
        return cls(given, field, None if only is None else collection("only", only))


class Folds(NamedTuple):
    """Words have numbers of their own here, which follow their rows."""

    names: list[Hashable]
    rows: Counts  # of the words that occur
    counts: Counts  # of those, in all groups together
    is_testable: Flags  # for each group
    extents: list[list[Extent]]  # for each fold of each group in turn


def group_name(group: object) -> str:
    """Returns the name that a table gives the group which a user calls so."""
    return plain_spelling(str(key_text(group))).strip()


def _in_order(names: list[str]) -> list[str]:
    """Ordered categories, numbers, intervals and dates are sorted. Others stay as they come."""
    ranks: dict[str, float] = {name: name.rank for name in names if isinstance(name, RankedLabel)}
    numbers = {name: float(n[1]) for name in names if (n := _LEADING_NUMBER.fullmatch(name))}
    for keys in (ranks, numbers):
        if len(keys) == len(names):
            return sorted(names, key=keys.__getitem__)
    return sorted(names) if all(map(_DATE.match, names)) else names


def _members_by_field(text: NewText, only: Sequence[Hashable] | None) -> dict[Hashable, Counts]:
    """Returns each group's documents."""
    members: dict[str, list[int]] = {}
    groups = (group for batch in text.corpus.read_ids().batches for group in batch.groups)
    for document, group in enumerate(groups):
        members.setdefault(group, []).append(document)
    names = _in_order([name for name in members if name])
    wanted = [group_name(group) for group in only] if only else names
    wanted = [name if name in members else name.removesuffix(".0") for name in wanted]  # as a CSV
    for name in wanted:
        if name not in names:
            raise UsageError(f"there is no group {quoted(name)}, only {quoted(names)}")
    return {str(name): np.array(members[name]) for name in wanted}


def _check_names(names: list[Hashable]) -> None:
    if len(set(map(key_text, names))) < len(names):
        raise UsageError(f"two groups have one name: {quoted(names)}")
    if not 2 <= len(names) <= MOST_GROUPS:
        raise UsageError(
            f"compare takes 2 to {MOST_GROUPS} groups, not {len(names):,}: {quoted(names)}"
        )


def _read(
    groups: Groups, rules: Rules | None, reading: Reading
) -> list[tuple[NewText, dict[Hashable, Counts]]]:
    """Returns each text, with the documents of each group in it."""
    if groups.field:
        check_documents(groups.given, rules or Rules())
        text = reading.read(groups.given, rules, groups.field, bool(groups.only))
        members = _members_by_field(text, groups.only)
        _check_names(list(members))
        return [(text, members)]
    if not isinstance(groups.given, Mapping):
        raise UsageTypeError(
            "compare takes a mapping from each group's name to its texts, or a table with by="
        )
    if groups.only:
        raise UsageError("only chooses among the groups of by (--by), and cannot apply without it")
    _check_names(list(groups.given))
    for source in groups.given.values():
        check_documents(source, rules or Rules())
    texts = {name: reading.read(source, rules) for name, source in groups.given.items()}
    for option in sorted(RULES):  # other people's vectors bring no rules that would settle these
        if len({text.corpus.options[option] for text in texts.values()}) > 1:
            raise UsageError(f"the groups differ in {option}, so their words would too")
    return [(text, {name: np.arange(text.corpus.totals.documents)}) for name, text in texts.items()]


def _rows_of(contents: Contents, lookup: Lookup, texts: list[NewText]) -> list[Counts]:
    """Of each text's distinct tokens, or -1. For many, an index in compiled code pays off."""
    words = contents.words
    if not contents.rules() or sum(len(t.corpus.counts) for t in texts) < len(contents.vectors):
        return [text.rows(lookup.for_text(text.corpus.options.rules)) for text in texts]
    index = TokenIndex(TokenCounts.of(words.all, np.ones(len(contents.vectors), np.int64)))
    places = (index.places_of(text.corpus.counts) for text in texts)
    return [np.where(own == DROPPED, -1, own.astype(np.int64)) for own in places]


def _doubt(
    of_text: str, members: dict[Hashable, Counts], kept: Counts, lengths: Counts | None
) -> str:
    """Returns a warning's text if many of a group's tokens are unknown. `of_text` is that for the
    whole text. `kept` and `lengths` have the size of each document without and with them."""
    if lengths is None:
        return of_text and f"in the group {quoted(next(iter(members)))}, {of_text}"
    for name, documents in members.items():
        share = 1 - kept[documents].sum() / lengths[documents].sum()
        if share > MOST_UNKNOWN:
            return f"in the group {quoted(name)}, {share:.0%} of the tokens have no vector"
    return of_text


def _is_testable(dealt: dict[Hashable, Dealt]) -> Flags:
    """Returns whether each group allows a test. It warns if some do not."""
    for name, group in dealt.items():
        if not group.documents:
            raise DataError(f"the group {quoted(name)} is empty, or has no known word")
    if small := [name for name, group in dealt.items() if group.documents < LEAST_DOCUMENTS]:
        warn(
            f"there are no p-values, as a test needs {LEAST_DOCUMENTS} distinct documents in "
            f"each group, and these have too few: {quoted(small)}; join groups, or choose "
            "some with only (--only)"
        )
        return np.array([name not in small for name in dealt])
    # A window ends with its document, so short documents give every word other contexts.
    lengths = {name: group.mean_length for name, group in dealt.items()}
    short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
    if lengths[short] < min(_WINDOW, lengths[long] / _MOST_LAYOUT_RATIO):
        warn(
            f"there are no p-values, as the documents of {quoted(short)} have about "
            f"{lengths[short]:.0f} words and those of {quoted(long)} far more, so words differ by "
            "layout alone; if they are lines or sentences, join them with id_field or "
            'documents="paragraph" or "file", or else cut the longer documents in the same way'
        )
        return np.zeros(len(dealt), bool)
    return np.ones(len(dealt), bool)


def read_folds(groups: Groups, contents: Contents, lookup: Lookup, reading: Reading) -> Folds:
    """Reads the groups' texts, and returns them in folds."""
    read = _read(groups, contents.rules(), reading)
    found = _rows_of(contents, lookup, [text for text, _ in read])
    rows = np.flatnonzero(np.bincount(np.concatenate([own[own >= 0] for own in found])))
    counts = np.zeros(len(rows), np.int64)
    n_folds = fold_count(sum(len(members) for _, members in read))
    dealt: dict[Hashable, Dealt] = {}
    has_warned = False
    for (text, members), own in zip(read, found, strict=True):
        is_known = own >= 0
        places: Ids = np.where(is_known, np.searchsorted(rows, own), DROPPED).astype(np.uint32)
        np.add.at(counts, places[is_known], text.corpus.counts.counts[is_known])
        lengths = text.document_lengths() if len(members) > 1 else None  # before it is rewritten
        tokens = encode(text.corpus, places, reading.cache, reading.threads)
        if tokens.n_words and not has_warned:
            kept = np.diff(tokens.document_starts)
            doubt = _doubt(text.doubt_about(~is_known, lookup.find), members, kept, lengths)
            if doubt:
                warn(doubt)
                has_warned = True
        ids = text.corpus.read_ids()
        own_ids = [] if ids.are_numbers else ids.as_list
        dealt.update(zip(members, deal(tokens, own_ids, [*members.values()], n_folds), strict=True))
    extents = [fold for group in dealt.values() for fold in group.folds]
    return Folds(list(dealt), rows, counts, _is_testable(dealt), extents)
