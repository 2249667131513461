"""What a checkpoint says of its run, besides the numbers. The names here are the file's.

`corpus` has the numbers of documents and words, and 64-bit digests of the counts and of the order.
`place` has the epoch from 0, the next `chunk` of `n_chunks`, and the epoch's `seconds` and
`totals`: loss, weight, words read and words trained.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field

from lbl._base.options import Record
from lbl._engine.epochs import Cursor
from lbl._engine.settings import Settings, comparable
from lbl._text.options import RULES, CorpusOptions


@dataclass(frozen=True)
class Fingerprint(Record):
    """Tells one corpus from another by their tokens alone."""

    documents: int
    words_read: int
    counts_digest: int  # of all distinct tokens with their counts
    order_digest: int  # of the words and boundaries with their places


@dataclass(frozen=True)
class RunInfo(Record):
    # The settings and rules as they were given, before tuning or inheriting.
    asked: dict[str, object] = field(default_factory=dict)
    given_vocabulary: bool = False
    continued: bool = False
    first_epoch: int = 0  # so many reports and documents are from earlier runs
    first_document: int = 0
    corpus: Fingerprint | None = None  # only a run with a checkpoint has one
    place: Cursor = field(default_factory=Cursor)
    finished: bool = False
    ranks: int = 1  # with several, the place is in rounds, and the order is that of their shares


def asked_of(settings: Settings, options: CorpusOptions) -> dict[str, object]:
    """Returns all that must stay the same for a run to be resumed, but for the text."""
    asked = comparable(settings) | {name: options[name] for name in sorted(RULES)}
    for name in ("stop_words", "phrase_list"):  # which may be long
        entries = options[name]
        digest = zlib.crc32(ascii(entries).encode())
        asked[name] = f"{len(entries):,} entries ({digest:08x})" if entries else None
    asked["id_field"] = options.id_field
    del asked["threads"], asked["work_dir"]
    return asked
