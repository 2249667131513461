"""Deals each group's documents into folds that are independent of each other.

A family is a set of documents that must share a fold: near copies, or records with one id. A cell
is one fold of one group, and cells are numbered group by group.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbl._base.arrays import Counts, Flags, Hashes, Ids
from lbl._base.threads import each_on_threads, map_on_threads, slices
from lbl._compare._copies import N_SKETCHES, Sketcher, unite
from lbl._compare.tuning import TUNING
from lbl._corpus.cache import Extent
from lbl._corpus.stream import TokenStream
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

_IDS_IN_TASK = 1 << 20


class Dealt(NamedTuple):
    """One group's text."""

    folds: list[list[Extent]]
    documents: int  # where copies count once
    mean_length: float  # of the document that a word is in, up to a passage's length


class _Destinations(NamedTuple):
    """Where each document of a text goes."""

    cells: Counts
    is_cut: Flags  # such a document goes passage by passage to `n_folds` cells, from its own on
    n_folds: int


def fold_count(n_groups: int) -> int:
    """Returns the number of folds that each of so many groups gets."""
    return min(max(TUNING.folds_in_all // n_groups, TUNING.fewest_folds), TUNING.most_folds)


def _sketches(tokens: TokenStream) -> Hashes:
    """Returns a row of MinHash sketches for each document, and zeros for one without words."""
    starts = tokens.document_starts
    sketches = np.zeros((tokens.n_documents, N_SKETCHES), np.uint64)
    cuts = np.unique(np.searchsorted(starts, [*range(0, len(tokens), _IDS_IN_TASK), len(tokens)]))

    def sketch(documents: tuple[int, int]) -> None:
        first, stop = documents
        sketcher = Sketcher(sketches[first:stop])
        for piece in slices(starts[stop], _IDS_IN_TASK, starts[first]):
            sketcher.feed(tokens.read(piece.start, piece.stop))

    map_on_threads(sketch, list(itertools.pairwise(cuts.tolist())), tokens.threads)
    return sketches


def _first_relatives(sketches: Hashes, ids: Sequence[str]) -> Counts:
    """Returns the first document of each document's family."""
    firsts = np.arange(len(sketches))
    for keys in sketches.T:
        _, first_with_key, key_numbers = np.unique(keys, return_index=True, return_inverse=True)
        unite(firsts, first_with_key[key_numbers])
    if ids:
        first_with_id: dict[str, int] = {}
        partners = [first_with_id.setdefault(id, document) for document, id in enumerate(ids)]
        unite(firsts, np.array(partners))
    return firsts


def _folds_of_families(lengths: Counts, keys: Hashes, n_folds: int) -> Counts:
    """Takes each family's length in words and a random key, in the order of the text, and returns
    each family's fold. Neighbours go to one fold in blocks, in case they are sentences or chapters
    of one document."""
    n_blocks = n_folds
    if np.median(lengths) >= TUNING.passage:
        n_blocks *= TUNING.blocks_in_fold
    words_before = lengths.cumsum() - lengths
    blocks = words_before // TUNING.longest_block
    if len(np.unique(blocks)) <= n_blocks:  # a short text is cut into equal numbers of families
        blocks = np.arange(len(lengths)) * n_blocks // len(lengths)
    _, first_families, block_numbers = np.unique(blocks, return_index=True, return_inverse=True)
    random_ranks = np.argsort(np.argsort(keys[first_families], kind="stable"))
    return random_ranks[block_numbers] % n_folds


def _ids_with_cells(
    tokens: TokenStream, piece: slice, destinations: _Destinations
) -> tuple[Ids, NDArray[np.uint16]]:
    """Returns the ids in a piece of the text, and the cell of each."""
    starts = tokens.document_starts
    first, last = np.searchsorted(starts, [piece.start, piece.stop - 1], "right") - 1
    documents = slice(first, last + 1)
    sizes = np.diff(starts[first : last + 2].clip(piece.start, piece.stop))
    ids = tokens.read(piece.start, piece.stop)
    cells = destinations.cells[documents].astype(np.uint16).repeat(sizes)
    is_cut = destinations.is_cut[documents]
    if is_cut.any():
        turns = np.arange(piece.start, piece.stop) // TUNING.passage % destinations.n_folds
        cells += np.where(is_cut.repeat(sizes), turns, 0).astype(np.uint16)
        # Each passage becomes a document of its own.
        ends = np.flatnonzero(cells[1:] != cells[:-1]) + 1
        ids = np.insert(ids, ends, END_DOCUMENT)
        cells = np.insert(cells, ends, cells[ends - 1])
    # Where a document's records end is a matter of layout, so windows run on across that.
    is_record_end = ids == END_RECORD
    if is_record_end.any():
        return ids[~is_record_end], cells[~is_record_end]
    return ids, cells


def _copied_to_cells(
    tokens: TokenStream, destinations: _Destinations, n_cells: int
) -> list[list[Extent]]:
    """Copies each document to its cell in the token cache, and returns each cell's extents."""

    def copy(piece: slice) -> dict[int, Extent]:
        ids, cells = _ids_with_cells(tokens, piece, destinations)
        store, start, _ = tokens.cache.append(ids[np.argsort(cells, kind="stable")])
        sizes = np.bincount(cells)
        places = start + sizes.cumsum() - sizes
        filled = np.flatnonzero(sizes).tolist()
        return {cell: Extent(store, int(places[cell]), int(sizes[cell])) for cell in filled}

    extents: list[list[Extent]] = [[] for _ in range(n_cells)]
    for copied in each_on_threads(copy, slices(len(tokens), _IDS_IN_TASK), tokens.threads):
        for cell, extent in copied.items():
            extents[cell].append(extent)
    return extents


def deal(
    tokens: TokenStream, ids: Sequence[str], members: Sequence[Counts], n_folds: int
) -> list[Dealt]:
    """Deals each group of one text into `n_folds` folds, and returns the groups. `members` has each
    group's documents, and `ids` all the documents' ids, or nothing if they have only numbers."""
    sketches = _sketches(tokens)
    lengths = np.diff(tokens.document_starts) - 1
    spare_cell = len(members) * n_folds  # for the documents of no group
    cells = np.full(tokens.n_documents, spare_cell)
    is_cut = np.zeros(tokens.n_documents, bool)
    n_families = [0] * len(members)
    mean_lengths = [0.0] * len(members)
    for group, documents in enumerate(members):
        documents = documents[sketches[documents].any(axis=1)]  # those that have words
        if not len(documents):
            continue
        own_ids = [ids[document] for document in documents] if ids else []
        relatives = _first_relatives(sketches[documents], own_ids)
        firsts, families = np.unique(relatives, return_inverse=True)
        own_lengths = lengths[documents]
        cells[documents] = group * n_folds
        if len(firsts) < TUNING.least_documents:
            is_cut[documents] = True
        else:
            keys = sketches[documents[firsts], 0]
            cells[documents] += _folds_of_families(own_lengths[firsts], keys, n_folds)[families]
        n_families[group] = len(firsts)
        capped_lengths = own_lengths.clip(max=TUNING.passage)
        mean_lengths[group] = float(np.average(capped_lengths, weights=own_lengths))
    extents = _copied_to_cells(tokens, _Destinations(cells, is_cut, n_folds), spare_cell + 1)
    return [
        Dealt(extents[own_cells], n_families[group], mean_lengths[group])
        for group, own_cells in enumerate(slices(spare_cell, n_folds))
    ]
