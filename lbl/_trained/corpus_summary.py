"""What a model keeps of the text that it has learned from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from lbl._base.options import Record
from lbl._corpus.documents import DocumentIds
from lbl._corpus.vocabulary import Vocabulary
from lbl._engine.epochs import Report
from lbl._io.protected import InputFiles
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules


@dataclass(frozen=True)
class Tally(Record):
    """What became of the text. Each word read is dropped, for one of two reasons, or kept."""

    documents: int
    words_read: int
    words_too_long: int
    words_not_in_vocabulary: int
    words_kept: int
    skipped_records: int
    skipped_files: int

    def describe(self, history: Sequence[Report]) -> str:
        """Returns a line for the log, on the text and on these epochs over it."""
        trained = sum(report.trained_words for report in history)
        subsampled = sum(report.words for report in history) - trained
        parts = [f"read {self.documents:,} documents and {self.words_read:,} words"]
        if self.skipped_records or self.skipped_files:
            parts.append(
                f"skipped {self.skipped_records:,} records and {self.skipped_files:,} files"
            )
        parts += [
            f"dropped {self.words_not_in_vocabulary:,} outside the vocabulary and "
            f"{self.words_too_long:,} too long",
            f"kept {self.words_kept:,}",
            f"in {len(history):,} epoch(s), trained on {trained:,} and subsampled away "
            f"{subsampled:,}",
        ]
        return "; ".join(parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class CorpusSummary:
    """For a continued model, the words, their counts and the documents are those of all its
    texts, and the tally is of the last."""

    rules: Rules  # by which the text became tokens
    vocabulary: Vocabulary
    rare_tokens: TokenCounts  # too rare to be words, until more text adds to their counts
    document_ids: DocumentIds  # empty unless the model has document vectors
    id_roots: tuple[str, ...] = ()  # digests of the folders that files' ids leave out
    tally: Tally
    inputs: InputFiles = field(default_factory=InputFiles)  # of this process's run; never stored
