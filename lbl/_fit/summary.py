"""All that a starting state needs to know about the corpus."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Flags
from lbl._base.errors import DataError, NothingToLearnError
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream
from lbl._corpus.tokenized import Tokenized
from lbl._corpus.vocabulary import Choice, Vocabulary
from lbl._engine.architectures import ModelKind
from lbl._fit.checkpoint import Fingerprint
from lbl._io.precious import InputFiles
from lbl._model.state import Tally
from lbl._text.options import CorpusOptions
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts


class StreamFacts(NamedTuple):
    words: int
    documents: int
    has_neighbours: bool
    repeats: float
    digest: int | None  # only a checkpoint needs it

    @classmethod
    def of(cls, tokens: TokenStream, with_digest: bool) -> StreamFacts:
        digest = tokens.digest() if with_digest else None
        return cls(
            tokens.n_words, tokens.n_documents, tokens.has_neighbours(), tokens.repeats(), digest
        )


@dataclass(frozen=True, eq=False)
class Summary:
    options: CorpusOptions
    vocabulary: Vocabulary
    rare_tokens: TokenCounts
    document_ids: DocumentIds
    tally: Tally
    has_neighbours: bool
    repeats: float
    fingerprint: Fingerprint | None
    is_seen: Flags  # for each word, whether this text has it
    is_taught: Flags  # and whether it ever stands beside another there
    inputs: InputFiles

    @property
    def words_not_seen(self) -> list[str]:
        return [self.vocabulary.words[row] for row in np.flatnonzero(~self.is_seen)]

    def check_learnable(self, kind: ModelKind) -> None:
        if not self.tally.words_kept:
            raise NothingToLearnError(
                "no word of the vocabulary is in the corpus; a new word "
                "needs min_count (--min-count) uses to enter it"
            )
        if not kind.has_documents and not self.has_neighbours:
            raise NothingToLearnError(
                "no document has two words of the vocabulary, so no word has a context; for files "
                'with a word on each line, set documents="file" or "paragraph" (--documents); for '
                "a log with a row for each item, events=True (--events); for baskets, the "
                "separator that they have (--separator)"
            )


def summarize(
    corpus: Tokenized, choice: Choice, facts: StreamFacts, is_paired: Flags, kind: ModelKind
) -> Summary:
    (vocabulary, rare, places), totals, fingerprint = choice, corpus.totals, None
    if facts.documents != totals.documents:
        raise DataError("a prepared corpus has not as many documents as it says; prepare it again")
    unknown = totals.words_read - totals.words_too_long - facts.words
    tally = Tally(**totals, words_not_in_vocabulary=unknown, words_kept=facts.words)
    if facts.digest is not None:
        counted = corpus.counts.digest()
        fingerprint = Fingerprint(totals.documents, totals.words_read, counted, facts.digest)
    ids = corpus.read_ids() if kind.has_documents else DocumentIds()
    ids.refuse_repeats()
    uses = np.zeros(len(vocabulary), np.int64)
    uses[places[places != DROPPED]] = corpus.counts.counts[places != DROPPED]
    is_seen = uses > 0
    is_taught = is_paired
    if not is_taught.any():  # d-cbow can still tell documents of one word apart
        is_taught = is_seen
    return Summary(
        corpus.options,
        vocabulary,
        rare,
        ids,
        tally,
        facts.has_neighbours,
        facts.repeats,
        fingerprint,
        is_seen,
        is_taught,
        corpus.inputs,
    )
