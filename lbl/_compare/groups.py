"""Reads the groups, and deals each one's documents into folds."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.errors import DataError, UsageError, UsageTypeError, quoted, warn
from lbl._base.threads import each_on_threads, slices
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.stream import TokenStream, encode
from lbl._corpus.vocabulary import key_text
from lbl._text.options import RULES
from lbl._tokens._sentinels import DROPPED, END_RECORD
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import GAP
from lbl._vectors.new_text import NewText, check_documents

MOST_GROUPS = 500
LEAST_DOCUMENTS = 8  # in each group, for a test
_PIECE, _PASSAGE = 1 << 20, 128  # ids in a task; and in what stands in for a document


class Folds(NamedTuple):
    """Words have numbers of their own here, which follow their rows."""

    names: list[Hashable]
    rows: Counts  # of the words that occur
    counts: Counts  # of those, in all groups together
    documents: Counts  # that each group has, where copies count once
    extents: list[list[Extent]]  # for each fold of each group in turn


def _names_by_field(text: NewText, only: list[Hashable] | None) -> tuple[list[Hashable], Counts]:
    """The groups, and each document's, which is one past the last if it is left out. Numbers and
    dates are sorted, and other names stay as they come."""
    own = [id.partition(GAP)[0] for id in text.corpus.read_ids()]
    names = list(dict.fromkeys(own))
    if all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        names.sort(key=float)
    elif all(re.match(r"\d{4}-\d\d", name) for name in names):
        names.sort()
    for name in set(wanted := [str(key_text(name)) for name in only or ()]) - set(names):
        raise UsageError(f"there is no group {quoted(name)}, only {quoted(names)}")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(wanted or names))}
    return [*numbers], np.array([numbers.get(name, len(numbers)) for name in own], np.int64)


def _check_count(names: list[Hashable]) -> None:
    if len(set(map(key_text, names))) < len(names):
        raise UsageError(f"two groups have one name: {quoted(names)}")
    if not 2 <= len(names) <= MOST_GROUPS:
        raise UsageError(
            f"compare takes 2 to {MOST_GROUPS} groups, not {len(names):,}: {quoted(names)}"
        )


def _check_tokens(texts: list[NewText], found: list[Counts]) -> None:
    """Other people's vectors bring no rules, so each group is read by its own options."""
    for name in sorted(RULES):
        if len({text.corpus.options[name] for text in texts}) > 1:
            raise UsageError(f"the groups differ in {name}, so their words would too")
    counts, rows = np.concatenate([t.corpus.counts.counts for t in texts]), np.concatenate(found)
    if (
        counts[rows < 0].sum() > 0.15 * counts.sum()
        and texts[0].corpus.options.tokenizer == "whitespace"
    ):
        warn(
            f"{counts[rows < 0].sum() / counts.sum():.0%} of the tokens have no vector; give each "
            "group as a Corpus with the tokenizer and lowercase that suit these vectors"
        )


def _marks(tokens: TokenStream, codes: Any) -> Any:
    """A number for each document, which its copies share. It is 0 for one without words."""
    starts, marks = tokens.document_starts, np.zeros(tokens.n_documents, np.uint64)

    def add(piece: slice) -> tuple[int, Any]:
        first, last = np.searchsorted(starts, [piece.start, piece.stop - 1], "right") - 1
        cuts = (starts[first : last + 1] - piece.start).clip(0)
        return first, np.add.reduceat(
            codes.take(tokens.read(piece.start, piece.stop), mode="clip"), cuts
        )

    for first, sums in each_on_threads(add, slices(len(tokens), _PIECE), tokens.threads):
        marks[first : first + len(sums)] += sums
    return marks


def _deal(
    tokens: TokenStream, cells: Counts, is_cut: Flags, n_folds: int, extents: list[list[Extent]]
) -> None:
    """Copy each document to its cell. One that `is_cut` goes passage by passage to the cells from
    there on."""
    starts = tokens.document_starts

    def deal(piece: slice) -> list[tuple[int, Extent]]:
        first, last = np.searchsorted(starts, [piece.start, piece.stop - 1], "right") - 1
        sizes = np.diff(starts[first : last + 2].clip(piece.start, piece.stop))
        ids, own = (
            tokens.read(piece.start, piece.stop),
            cells[first : last + 1].astype(np.uint16).repeat(sizes),
        )
        if (cut := is_cut[first : last + 1]).any():
            turns = np.arange(piece.start, piece.stop) // _PASSAGE % n_folds
            own += (turns * cut.repeat(sizes)).astype(np.uint16)
            ends = np.flatnonzero(own[1:] != own[:-1]) + 1
            ids, own = np.insert(ids, ends, END_RECORD), np.insert(own, ends, own[ends - 1])
        store, at, _ = tokens.cache.append(ids[np.argsort(own, kind="stable")])
        sizes = np.bincount(own)
        places = (at + sizes.cumsum() - sizes).tolist()
        return [
            (cell, Extent(store, places[cell], int(sizes[cell])))
            for cell in np.flatnonzero(sizes).tolist()
        ]

    for dealt in each_on_threads(deal, slices(len(tokens), _PIECE), tokens.threads):
        for cell, extent in dealt:
            extents[cell].append(extent)


def read_folds(
    groups: Any,
    by: str | None,
    only: list[Hashable] | None,
    rules: Rules | None,
    rows_of: Callable[[list[NewText]], list[Counts]],
    cache: TokenCache,
    threads: int,
    progress: bool | None,
) -> Folds:
    if by is None and not isinstance(groups, Mapping):
        raise UsageTypeError(
            "compare takes a mapping from each group's name to its texts, or a table with by="
        )
    if by is None and only:
        raise UsageError("only chooses among the groups of by (--by), and cannot apply without it")
    names: list[Hashable] = list(groups) if by is None else []
    if by is None:
        _check_count(names)
    for source in (sources := list(groups.values()) if by is None else [groups]):
        check_documents(source, rules or Rules())
    texts = [NewText.read_into(cache, source, rules, threads, progress, by) for source in sources]
    members = [np.full(text.corpus.totals.documents, n) for n, text in enumerate(texts)]
    if by is not None:
        names, members[0] = _names_by_field(texts[0], only)
        _check_count(names)

    found = rows_of(texts)
    if not rules:
        _check_tokens(texts, found)
    rows = np.flatnonzero(np.bincount(np.concatenate([own[own >= 0] for own in found])))
    counts, streams = np.zeros(len(rows), np.int64), []
    for text, own in zip(texts, found, strict=True):
        places: Ids = np.where(own < 0, DROPPED, np.searchsorted(rows, own)).astype(np.uint32)
        np.add.at(counts, places[own >= 0], text.corpus.counts.counts[own >= 0])
        streams.append(encode(text.corpus, places, cache, threads))

    # Copies of a document go to one fold, where they cannot pass for independent evidence.
    codes = np.append(
        np.random.default_rng(0).integers(1, 2**64, len(rows), np.uint64), np.uint64(0)
    )
    n_folds, documents = min(max(128 // len(names), 4), 16), np.zeros(len(names) + 1, np.int64)
    extents: list[list[Extent]] = [[] for _ in range(len(documents) * n_folds)]
    for text, tokens, member in zip(texts, streams, members, strict=True):
        marks, cells = _marks(tokens, codes), member * n_folds
        if not (ids := text.corpus.read_ids()).are_numbers and (
            not by or text.corpus.options.id_field
        ):
            firsts: dict[str, int] = {}  # records with one id are one document, wherever they stand
            owners = np.array([firsts.setdefault(id, n) for n, id in enumerate(ids)])
            np.add.at(sums := np.zeros_like(marks), owners, marks)
            marks = sums[owners]
        for group in np.unique(member).tolist():
            distinct, ranks = np.unique(
                marks[is_own := (member == group) & (marks != 0)], return_inverse=True
            )
            documents[group] = len(distinct)
            cells[is_own] += ranks % n_folds * (len(distinct) >= LEAST_DOCUMENTS)
        _deal(tokens, cells, documents[member] < LEAST_DOCUMENTS, n_folds, extents)
    if not (documents := documents[:-1]).all():
        raise DataError(
            f"the group {quoted(names[documents.argmin()])} is empty, or has no known word"
        )
    return Folds(names, rows, counts, documents, extents[:-n_folds])
