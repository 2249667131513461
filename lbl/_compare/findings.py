"""Takes the groups' texts through all the steps of comparing."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from lbl._base.arrays import Counts, Flags
from lbl._base.pool import POOL
from lbl._compare.drift import remove_drift
from lbl._compare.folded_texts import read_folds
from lbl._compare.groups import Groups
from lbl._compare.passages import ContextWords
from lbl._compare.ranking import Ranking, entries_to_compare, ranked
from lbl._compare.transcript import Transcript
from lbl._compare.usage import usage_of
from lbl._compare.uses import Uses, mean_contexts
from lbl._engine.contexts import is_in_windows
from lbl._new_text.reading import Reading
from lbl._serving.lookup import Lookup
from lbl._serving.neighbours import widened


class Texts(NamedTuple):
    """What passages are chosen from."""

    transcripts: list[Transcript]  # for each group
    context_words: ContextWords


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """All that a `Comparison` answers from. A word's number is its place in `rows`."""

    groups: list[Hashable]
    is_testable: Flags  # for each group
    min_count: int
    rows: Counts  # in the vectors, in rising order
    counts: Counts  # by word and group
    uses: Uses
    ranking: Ranking
    texts: Texts | None  # a pickle leaves them out


@POOL.run()
def findings_of(lookup: Lookup, groups: Groups, min_count: int, reading: Reading) -> Findings:
    """Reads the groups' texts, and finds how they differ in their use of the words of `lookup`."""
    contents = lookup.contents
    threads = reading.threads
    folds = read_folds(groups, lookup, reading)
    usage = usage_of(folds, min_count, contents.vectors.shape[1], threads)
    counts = folds.counts if contents.counts is None else contents.counts[folds.rows]
    uses = mean_contexts(folds, widened(contents.vectors[folds.rows]), counts, usage, threads)
    is_compared = entries_to_compare(uses, folds.names, min_count)
    remove_drift(uses, is_compared, len(folds.names), threads)
    context_words = ContextWords(contents.vectors, folds.rows[~is_in_windows(counts)])
    return Findings(
        groups=folds.names,
        is_testable=folds.is_testable,
        min_count=min_count,
        rows=folds.rows[usage.words],
        counts=usage.counts,
        uses=uses,
        ranking=ranked(uses, is_compared, folds.is_testable, threads),
        texts=Texts(folds.transcripts, context_words),
    )
