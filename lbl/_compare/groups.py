"""Reads the groups that a user names, and finds the documents of each."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base import options
from lbl._base.arrays import Counts
from lbl._base.errors import UsageError, UsageTypeError, quoted
from lbl._new_text.reading import NewText, Reading
from lbl._serving.queries import collection
from lbl._serving.short_texts import check_documents
from lbl._text.labels import RankedLabel, key_text
from lbl._text.options import RULES
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import plain_spelling

MOST_GROUPS = 500
_LEADING_NUMBER = re.compile(r"[(\[]?(-?\d+(?:\.\d+)?|-inf)(?:,.*[)\]])?")  # 1990, or (0, 10]
_DATE = re.compile(r"\d{4}(-\d\d|Q\d)")


@dataclass(frozen=True)
class Groups:
    """The groups as the user gave them: a mapping from names to sources, or one source whose
    `field` names each document's group. `only` then chooses among those groups."""

    given: object
    field: str | None
    only: Sequence[object] | None

    @classmethod
    def checked(cls, given: object, by: object, only: object) -> Groups:
        """Returns the groups for the arguments of `compare`, with `by` and `only` checked."""
        field = options.optional(options.string, "by", key_text(by))
        return cls(given, field, None if only is None else collection("only", only))


class GroupedText(NamedTuple):
    """A text that has been read, and the groups in it."""

    text: NewText
    members: dict[Hashable, Counts]  # each group's documents


def group_name(group: object) -> str:
    """Returns the name that a table gives the group which a user calls so."""
    return plain_spelling(str(key_text(group))).strip()


def _in_order(names: list[str]) -> list[str]:
    """Sorts ordered categories, numbers, intervals and dates. Other names stay as they come."""
    ranks = {str(name): name.rank for name in names if isinstance(name, RankedLabel)}
    if len(ranks) == len(names):
        return sorted(names, key=ranks.__getitem__)
    matches = filter(None, map(_LEADING_NUMBER.fullmatch, names))
    numbers = {match.string: float(match[1]) for match in matches}
    if len(numbers) == len(names):
        return sorted(names, key=numbers.__getitem__)
    if all(map(_DATE.match, names)):
        return sorted(names)
    return names


def _chosen(only: Sequence[object], names: list[str]) -> list[str]:
    """Returns the `names` that the groups in `only` stand for."""
    chosen = []
    for group in only:
        name = group_name(group)
        if name not in names:
            name = name.removesuffix(".0")  # a CSV file's 1990.0 is read as 1990
        if name not in names:
            raise UsageError(f"there is no group {quoted(name)}, only {quoted(names)}")
        chosen.append(name)
    return chosen


def _members_by_field(text: NewText, only: Sequence[object] | None) -> dict[Hashable, Counts]:
    """Returns each group's documents."""
    members: dict[str, list[int]] = {}
    groups = (group for batch in text.corpus.read_ids().batches for group in batch.groups)
    for document, group in enumerate(groups):
        members.setdefault(group, []).append(document)
    names = _in_order([name for name in members if name])
    if only:
        names = _chosen(only, names)
    return {str(name): np.array(members[name]) for name in names}


def _check_names(names: list[Hashable]) -> None:
    if len(set(map(key_text, names))) < len(names):
        raise UsageError(f"two groups have one name: {quoted(names)}")
    if not 2 <= len(names) <= MOST_GROUPS:
        raise UsageError(
            f"compare takes 2 to {MOST_GROUPS} groups, not {len(names):,}: {quoted(names)}"
        )


def _read_table(groups: Groups, rules: Rules | None, reading: Reading) -> GroupedText:
    check_documents(groups.given, rules or Rules())
    text = reading.read(groups.given, rules, groups.field, bool(groups.only))
    members = _members_by_field(text, groups.only)
    _check_names(list(members))
    return GroupedText(text, members)


def _read_sources(
    sources: Mapping[Hashable, object], rules: Rules | None, reading: Reading
) -> list[GroupedText]:
    _check_names(list(sources))
    for source in sources.values():
        check_documents(source, rules or Rules())
    texts = {name: reading.read(source, rules) for name, source in sources.items()}
    for option in sorted(RULES):  # other people's vectors bring no rules that would settle these
        if len({text.corpus.options[option] for text in texts.values()}) > 1:
            raise UsageError(f"the groups differ in {option}, so their words would too")
    return [
        GroupedText(text, {name: np.arange(text.corpus.totals.documents)})
        for name, text in texts.items()
    ]


def read_groups(groups: Groups, rules: Rules | None, reading: Reading) -> list[GroupedText]:
    """Reads the groups by the vectors' `rules`. Returns one text with all the groups if they come
    from a table, and otherwise a text for each group."""
    if groups.field:
        return [_read_table(groups, rules, reading)]
    if not isinstance(groups.given, Mapping):
        raise UsageTypeError(
            "compare takes a mapping from each group's name to its texts, or a table with by="
        )
    if groups.only:
        raise UsageError("only chooses among the groups of by (--by), and cannot apply without it")
    return _read_sources(groups.given, rules, reading)
