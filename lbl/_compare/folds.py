"""Deals each group's documents into folds that are independent of each other."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Counts, Flags
from lbl._base.threads import each_on_threads, map_on_threads, slices
from lbl._compare._copies import N_SKETCHES, Sketcher, unite
from lbl._corpus.cache import Extent
from lbl._corpus.stream import TokenStream
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

LEAST_DOCUMENTS = 8  # in each group, for a test
_PIECE = 1 << 20  # ids in a task
_PASSAGE = 128  # words. Shorter documents may be lines or sentences of a longer one
_BLOCKS_IN_FOLD = 4  # at least, for longer ones
_LONGEST_BLOCK = 30_000  # words
_FOLDS_IN_ALL, _FEWEST_FOLDS, _MOST_FOLDS = 128, 8, 16  # the last two, in a group


class Dealt(NamedTuple):
    """One group's text."""

    folds: list[list[Extent]]
    documents: int  # where copies count once
    mean_length: float  # of the document that a word is in, up to a passage's length


def fold_count(n_groups: int) -> int:
    return min(max(_FOLDS_IN_ALL // n_groups, _FEWEST_FOLDS), _MOST_FOLDS)


def _sketches(tokens: TokenStream) -> NDArray[np.uint64]:
    """A row for each document; zeros for one without words."""
    starts = tokens.document_starts
    sketches = np.zeros((tokens.n_documents, N_SKETCHES), np.uint64)
    cuts = np.unique(np.searchsorted(starts, [*range(0, len(tokens), _PIECE), len(tokens)]))

    def sketch(documents: tuple[int, int]) -> None:
        first, last = documents
        sketcher = Sketcher(sketches[first:last])
        for piece in slices(starts[last], _PIECE, starts[first]):
            sketcher.feed(tokens.read(piece.start, piece.stop))

    map_on_threads(sketch, list(itertools.pairwise(cuts.tolist())), tokens.threads)
    return sketches


def _families(sketches: NDArray[np.uint64], ids: Sequence[str]) -> Counts:
    """Returns each document's first relative: a near copy, or a record with the same id."""
    firsts = np.arange(len(sketches))
    for keys in sketches.T:
        _, first_with_key, key_numbers = np.unique(keys, return_index=True, return_inverse=True)
        unite(firsts, first_with_key[key_numbers])
    if ids:
        first_with_id: dict[str, int] = {}
        unite(firsts, np.array([first_with_id.setdefault(id, n) for n, id in enumerate(ids)]))
    return firsts


def _folds_of_families(lengths: Counts, keys: NDArray[np.uint64], n_folds: int) -> Counts:
    """Takes each family's length in words and a random key, in the order of the text. Neighbours
    go to one fold in blocks, in case they are sentences or chapters of one document."""
    n_blocks = n_folds if np.median(lengths) < _PASSAGE else _BLOCKS_IN_FOLD * n_folds
    in_order = np.arange(len(lengths)) * n_blocks // len(lengths)
    by_length = (lengths.cumsum() - lengths) // _LONGEST_BLOCK
    blocks = by_length if len(np.unique(by_length)) > n_blocks else in_order
    _, firsts, numbers = np.unique(blocks, return_index=True, return_inverse=True)
    ranks = np.argsort(np.argsort(keys[firsts], kind="stable"))
    return ranks[numbers] % n_folds


def _copied_to_cells(
    tokens: TokenStream, cells: Counts, is_cut: Flags, n_folds: int, n_cells: int
) -> list[list[Extent]]:
    """Copies each document to its cell, and returns the cells' extents. A document that `is_cut`
    goes passage by passage to the `n_folds` cells from there on."""
    starts = tokens.document_starts

    def copy(piece: slice) -> list[tuple[int, Extent]]:
        first, last = np.searchsorted(starts, [piece.start, piece.stop - 1], "right") - 1
        sizes = np.diff(starts[first : last + 2].clip(piece.start, piece.stop))
        ids = tokens.read(piece.start, piece.stop)
        own = cells[first : last + 1].astype(np.uint16).repeat(sizes)
        if (cut := is_cut[first : last + 1]).any():
            turns = np.arange(piece.start, piece.stop) // _PASSAGE % n_folds
            own += (turns * cut.repeat(sizes)).astype(np.uint16)
            ends = np.flatnonzero(own[1:] != own[:-1]) + 1
            ids = np.insert(ids, ends, END_DOCUMENT)
            own = np.insert(own, ends, own[ends - 1])
        # Where a document's records end is a matter of layout, so windows run on across that.
        if (is_record_end := ids == END_RECORD).any():
            ids, own = ids[~is_record_end], own[~is_record_end]
        store, start, _ = tokens.cache.append(ids[np.argsort(own, kind="stable")])
        sizes = np.bincount(own)
        places = start + sizes.cumsum() - sizes
        return [
            (cell, Extent(store, int(places[cell]), int(sizes[cell])))
            for cell in np.flatnonzero(sizes).tolist()
        ]

    extents: list[list[Extent]] = [[] for _ in range(n_cells)]
    for copied in each_on_threads(copy, slices(len(tokens), _PIECE), tokens.threads):
        for cell, extent in copied:
            extents[cell].append(extent)
    return extents


def deal(
    tokens: TokenStream, ids: Sequence[str], members: Sequence[Counts], n_folds: int
) -> list[Dealt]:
    """Deals out the groups of one text. `members` has each group's documents, and `ids` all the
    documents' ids, or nothing if they have only numbers."""
    sketches = _sketches(tokens)
    lengths = np.diff(tokens.document_starts) - 1
    cells = np.full(tokens.n_documents, len(members) * n_folds)  # for documents of no group
    is_cut = np.zeros(tokens.n_documents, bool)
    facts = []
    for group, documents in enumerate(members):
        documents = documents[sketches[documents].any(axis=1)]
        if not len(documents):
            facts.append((0, 0.0))
            continue
        relatives = _families(sketches[documents], [ids[n] for n in documents] if ids else [])
        firsts, families = np.unique(relatives, return_inverse=True)
        own_lengths = lengths[documents]
        cells[documents] = group * n_folds
        if len(firsts) < LEAST_DOCUMENTS:
            is_cut[documents] = True
        else:
            keys = sketches[documents[firsts], 0]
            cells[documents] += _folds_of_families(own_lengths[firsts], keys, n_folds)[families]
        mean_length = np.average(own_lengths.clip(max=_PASSAGE), weights=own_lengths)
        facts.append((len(firsts), float(mean_length)))
    extents = _copied_to_cells(tokens, cells, is_cut, n_folds, len(members) * n_folds + 1)
    folds = slices(len(members) * n_folds, n_folds)
    return [Dealt(extents[some], *own) for some, own in zip(folds, facts, strict=True)]
