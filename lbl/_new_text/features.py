"""`embed` for a text of any length, on threads."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.pool import POOL
from lbl._base.threads import map_on_threads, slices
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream, encode
from lbl._new_text.reading import NewText, Reading
from lbl._serving.contents import Contents
from lbl._serving.coverage import Find, warn_of_gaps
from lbl._serving.embedding import Embedder, room_for
from lbl._serving.lookup import Lookup
from lbl._serving.topics import Table
from lbl._tokens._sentinels import DROPPED

_IDS_IN_TASK = 1 << 17  # about, since a task has whole documents


def features_of_stream(
    embedder: Embedder, tokens: TokenStream, tables: Sequence[Table], offsets: Counts
) -> Floats:
    """Returns a row for each document from one of the `offsets` to the next. The ids of `tokens`
    number the rows of the one or two `tables`."""
    features = room_for(len(offsets) - 1, embedder.vectors.shape[1])
    cuts = np.searchsorted(offsets, [*range(offsets[0], offsets[-1], _IDS_IN_TASK), offsets[-1]])

    def fill(documents: tuple[int, int]) -> None:
        row, stop = documents
        bags = embedder.bags(*tables)
        for piece in slices(offsets[stop], 2 * _IDS_IN_TASK, offsets[row]):
            _, n_written = bags.feed(tokens.read(piece.start, piece.stop), features[row:stop])
            row += n_written

    map_on_threads(fill, list(itertools.pairwise(np.unique(cuts).tolist())), tokens.threads)
    return features


def _features_of_text(embedder: Embedder, text: NewText, find: Find) -> tuple[Floats, str]:
    """Returns each document's features, and any doubt about the unknown tokens."""
    rows = text.rows(find)
    is_unknown = rows < 0
    words, word_numbers = np.unique(rows[~is_unknown], return_inverse=True)
    unknown = text.corpus.counts.select(is_unknown).tokens() if embedder.ngram_table else []
    can_build, built_rows = embedder.unknown_rows(unknown)
    built = np.flatnonzero(is_unknown)[np.flatnonzero(can_build)]

    places = np.full(len(rows), DROPPED, np.uint32)
    places[~is_unknown] = word_numbers
    places[built] = len(words) + np.arange(len(built))
    tables = (
        embedder.table(words, text.threads),
        embedder.table(np.arange(len(built)), text.threads, built_rows),
    )
    doubt = text.doubt_about(places == DROPPED, find)
    tokens = encode(text.corpus, places, text.cache, text.threads)
    return features_of_stream(embedder, tokens, tables, tokens.document_starts), doubt


@POOL.run()
def embed(
    contents: Contents, lookup: Lookup, data: object, reading: Reading
) -> tuple[DocumentIds, Floats]:
    """Reads `data`, and returns its documents' ids and features."""
    text = reading.read(data, contents.rules())
    find = lookup.for_text(text.corpus.options.rules)
    features, doubt = _features_of_text(contents.embedder(), text, find)
    ids = text.corpus.read_ids()
    warn_of_gaps(features, ids.at, doubt)
    return ids, features
