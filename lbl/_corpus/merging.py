"""Makes one `TokenizedCorpus` of what all jobs have stored."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lbl._base.arrays import Ids
from lbl._base.threads import map_on_threads
from lbl._corpus.cache import Store, TokenCache
from lbl._corpus.documents import DocumentIds
from lbl._corpus.pieces import Prepared
from lbl._corpus.scanning import Scanners
from lbl._corpus.storing import Part
from lbl._corpus.tokenized import TokenizedCorpus, Totals
from lbl._text.options import CorpusOptions
from lbl._text.remarks import BROKEN_FILE, BROKEN_RECORD, Remarks
from lbl._tokens._scanner import Scanner
from lbl._tokens._table import TokenTable
from lbl._tokens.counts import TokenCounts, refuse_overflow, through
from lbl._tokens.tokenizer import LONGEST_TOKEN


def _totals(parts: Sequence[Part], scanners: Sequence[Scanner], n_too_long: int) -> Totals:
    """Adds up what the scanners have met, and what was met when any prepared corpora were read."""
    remarks = Remarks.sum([part.remarks for part in parts])
    dropped = Totals(
        words_too_long=n_too_long,
        skipped_records=remarks.counts[BROKEN_RECORD],
        skipped_files=remarks.counts[BROKEN_FILE],
    )
    prepared = [entry.corpus.totals for part in parts for entry in part.prepared if entry.is_first]
    scanned = [Totals(scanner.documents, scanner.tokens, scanner.too_long) for scanner in scanners]
    return Totals.sum([dropped, *prepared, *scanned])


def _all_counts(
    table: TokenTable, cache: TokenCache, prepared: Sequence[Prepared]
) -> tuple[TokenCounts, dict[Store, Ids]]:
    """Empties the scanners' table. Returns its tokens and those of the prepared corpora in one
    list, and for each store a map from the store's ids to places in that list."""
    if len(prepared) == 1 and prepared[0].is_first and not len(table):
        corpus = prepared[0].corpus  # whose list can stay as it is
        _, _, no_places = table.drain()
        return corpus.counts, {**dict.fromkeys(cache.files, no_places), **corpus.numbers}

    table_ids: dict[TokenizedCorpus, Ids] = {}
    for entry in prepared:
        tokens = entry.corpus.counts
        if entry.is_first:
            table_ids[entry.corpus] = table.add_lines(tokens.lines, tokens.counts)
        elif entry.corpus not in table_ids:  # the first part, read elsewhere, brings the counts
            table_ids[entry.corpus] = table.add_lines(tokens.lines, np.zeros_like(tokens.counts))
    refuse_overflow(table)
    lines, counts, places = table.drain()
    numbers: dict[Store, Ids] = dict.fromkeys(cache.files, places)
    for corpus, ids in table_ids.items():
        numbers |= corpus.id_maps(through(ids, places))
    return TokenCounts(lines, counts), numbers


def _refuse_ids_shared_with_events(
    prepared: Sequence[Prepared], has_text: bool, kept_ids: DocumentIds | None
) -> None:
    """A prepared corpus of events has one document for each id. Raises if it is read beside other
    sources and any id comes twice: among the `kept_ids` of all documents, or where reading has not
    kept those, among the ids of the prepared events."""
    logs = [entry.corpus for entry in prepared if entry.corpus.options.events and entry.is_first]
    if not logs or (len(logs) == 1 and not has_text):
        return
    ids = kept_ids
    if ids is None:
        ids = DocumentIds(batch for log in logs for batch in log.read_ids().batches)
    ids.refuse_repeats("prepare all the events of one log together")


def merged(
    parts: Sequence[Part],
    scanners: Scanners,
    cache: TokenCache,
    options: CorpusOptions,
    keep_ids: bool,
) -> TokenizedCorpus:
    """Returns the corpus that the parts make up, in their order. This empties the scanners' table.
    `keep_ids` says whether the parts hold the ids of their documents."""
    map_on_threads(Scanner.finish, scanners.all, len(scanners.all))
    n_too_long = scanners.table.fold(options.rules, LONGEST_TOKEN)
    totals = _totals(parts, scanners.all, n_too_long)
    prepared = [entry for part in parts for entry in part.prepared]
    counts, numbers = _all_counts(scanners.table, cache, prepared)
    extents = [extent for part in parts for extent in part.extents]
    ids = DocumentIds(batch for part in parts for batch in part.batches)
    _refuse_ids_shared_with_events(
        prepared, has_text=bool(scanners.all), kept_ids=ids if keep_ids else None
    )
    return TokenizedCorpus(options, counts, totals, extents, numbers, read_ids=lambda: ids)
