"""Turns the groups' texts into folds of word ids, and warns of what would spoil a comparison."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags, Ids
from lbl._base.errors import DataError, quoted, warn
from lbl._compare.folds import Dealt, deal, fold_count
from lbl._compare.groups import Groups, read_groups
from lbl._compare.transcript import Transcript
from lbl._compare.tuning import TUNING
from lbl._corpus.cache import Extent, TokenCache
from lbl._corpus.stream import encode
from lbl._new_text.reading import NewText, Reading
from lbl._serving.coverage import MOST_UNKNOWN
from lbl._serving.lookup import Lookup
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts, TokenIndex

_NO_TEST = "there are no p-values"


class Folds(NamedTuple):
    """All the groups' texts, in folds. A word's id there is its place in `rows`."""

    names: list[Hashable]  # of the groups
    rows: Counts  # in the vectors, of the words that occur, in rising order
    counts: Counts  # of those words, in all groups together
    is_testable: Flags  # for each group
    extents: list[list[Extent]]  # for each fold of each group in turn
    transcripts: list[Transcript]  # for each group, the text that it is part of

    @property
    def n_folds(self) -> int:
        """The number of folds in each group."""
        return len(self.extents) // len(self.names)

    def of_group(self, group: int) -> list[list[Extent]]:
        """Returns the extents of each of a group's folds."""
        return self.extents[group * self.n_folds : (group + 1) * self.n_folds]


def _rows_of_tokens(lookup: Lookup, texts: list[NewText]) -> list[Counts]:
    """Returns, for each text, the row of each of its distinct tokens, or -1."""
    contents = lookup.contents
    n_words = len(contents.vectors)
    n_tokens = sum(len(text.corpus.counts) for text in texts)
    if not contents.rules() or n_tokens < n_words:
        return [text.rows(lookup.for_text(text.corpus.options.rules)) for text in texts]
    # For so many tokens, an index in compiled code pays off.
    index = TokenIndex(TokenCounts.of(contents.words.all, np.ones(n_words, np.int64)))
    places = (index.places_of(text.corpus.counts) for text in texts)
    return [np.where(own == DROPPED, -1, own.astype(np.int64)) for own in places]


def _doubt(
    of_text: str, members: dict[Hashable, Counts], kept: Counts, lengths: Counts | None
) -> str:
    """Returns a warning's text if many of a group's tokens are unknown, or else an empty string.

    `of_text` is that warning for the whole text. `kept` and `lengths` have the size of each
    document without and with its unknown tokens. `lengths` is None if the text is one group."""
    if lengths is None:
        (name,) = members
        return f"in the group {quoted(name)}, {of_text}" if of_text else ""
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
    small = [name for name, group in dealt.items() if group.documents < TUNING.least_documents]
    lengths = {name: group.mean_length for name, group in dealt.items() if name not in small}
    is_testable = np.array([name in lengths for name in dealt])
    if small:
        loss = "some groups are left out of the tests" if len(lengths) > 1 else _NO_TEST
        warn(
            f"{loss}, as a test needs {TUNING.least_documents} distinct documents in each group, "
            f"and these have too few: {quoted(small)}; join groups, or choose some with only "
            "(--only)"
        )
    if len(lengths) < 2:
        return is_testable
    # A window ends with its document, so short documents give every word other contexts.
    short = min(lengths, key=lengths.__getitem__)
    long = max(lengths, key=lengths.__getitem__)
    if lengths[short] < min(TUNING.full_window, lengths[long] / TUNING.most_layout_ratio):
        warn(
            f"{_NO_TEST}, as the documents of {quoted(short)} have about "
            f"{lengths[short]:.0f} words and those of {quoted(long)} far more, so words differ by "
            "layout alone; if they are lines or sentences, join them with id_field or "
            'documents="paragraph" or "file", or else cut the longer documents in the same way'
        )
        return np.zeros(len(dealt), bool)
    return is_testable


def read_folds(groups: Groups, lookup: Lookup, reading: Reading) -> Folds:
    """Reads the groups' texts, and returns them in folds, without the tokens that `lookup` does not
    find."""
    texts = read_groups(groups, lookup.contents.rules(), reading)
    rows_by_text = _rows_of_tokens(lookup, [grouped.text for grouped in texts])
    known_rows = np.concatenate([own[own >= 0] for own in rows_by_text])
    rows = np.flatnonzero(np.bincount(known_rows))
    counts = np.zeros(len(rows), np.int64)
    n_folds = fold_count(sum(len(grouped.members) for grouped in texts))
    dealt: dict[Hashable, Dealt] = {}
    transcripts: list[Transcript] = []
    lasting_cache = TokenCache(reading.cache.folder, threads=1)  # one open file for all texts
    has_warned = False
    for (text, members), own_rows in zip(texts, rows_by_text, strict=True):
        is_known = own_rows >= 0
        places: Ids = np.where(is_known, np.searchsorted(rows, own_rows), DROPPED).astype(np.uint32)
        np.add.at(counts, places[is_known], text.corpus.counts.counts[is_known])
        # `encode` rewrites the text, so the copy must be made first.
        transcript = Transcript(text, own_rows, members, lasting_cache)
        transcripts += [transcript] * len(members)
        lengths = np.diff(transcript.document_starts) if len(members) > 1 else None
        tokens = encode(text.corpus, places, reading.cache, reading.threads)
        if tokens.n_words and not has_warned:
            kept = np.diff(tokens.document_starts)
            doubt = _doubt(text.doubt_about(~is_known, lookup.find), members, kept, lengths)
            if doubt:
                warn(doubt)
                has_warned = True
        ids = transcript.document_ids
        named_ids = [] if ids.are_numbers else ids.as_list
        own_groups = deal(tokens, named_ids, list(members.values()), n_folds)
        dealt.update(zip(members, own_groups, strict=True))
    extents = [fold for group in dealt.values() for fold in group.folds]
    return Folds(list(dealt), rows, counts, _is_testable(dealt), extents, transcripts)
