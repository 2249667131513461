"""What all ways to begin have in common."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from lbl._checkpoint import Course
from lbl._errors import DataError, warn
from lbl._reading.cache import TokenStream
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reading
from lbl._settings import Settings
from lbl._state import State, Tally


class Start(NamedTuple):
    state: State
    tokens: TokenStream
    course: Course


class Origin(Protocol):
    """Making one checks all that can be checked before the corpus is read with `options`."""

    settings: Settings
    options: CorpusOptions

    def start(self, reading: Reading, threads: int) -> Start: ...


def tally_of(reading: Reading, tokens: TokenStream, settings: Settings) -> Tally:
    """Also objects to text that nothing can be learned from."""
    if not tokens.n_words:
        raise DataError("no word of the vocabulary is in the corpus")
    if not settings.kind.has_documents and not tokens.has_neighbours():
        warn(
            "no document has two words of the vocabulary, so no word has a context; for files "
            'with a word on each line, set documents="file" or "paragraph" (--documents)'
        )
    return Tally(
        documents=tokens.n_documents,
        words_read=reading.n_tokens,
        words_too_long=reading.notes.too_long,
        words_not_in_vocabulary=reading.n_tokens - reading.notes.too_long - tokens.n_words,
        words_kept=tokens.n_words,
        skipped_records=reading.notes.skipped["record"],
        skipped_files=reading.notes.skipped["file"],
    )
