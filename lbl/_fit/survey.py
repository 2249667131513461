"""What a pass over the corpus has found, which is all that a run needs in order to start."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Flags
from lbl._base.errors import DataError, NothingToLearnError
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import TokenStream
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._corpus.vocabulary import Choice
from lbl._engine.architectures import Architecture
from lbl._fit.run_info import Fingerprint
from lbl._text.options import CorpusOptions
from lbl._tokens._sentinels import DROPPED
from lbl._trained.corpus_summary import CorpusSummary, Tally


class StreamFacts(NamedTuple):
    """Of the text as word ids: one machine's shard, or all shards together."""

    words: int
    documents: int
    has_neighbours: bool  # whether any word follows another
    repeats: float  # the share of words that come again at once, beyond chance
    digest: int | None  # only a checkpoint needs it

    @classmethod
    def of(cls, tokens: TokenStream, with_digest: bool) -> StreamFacts:
        return cls(
            words=tokens.n_words,
            documents=tokens.n_documents,
            has_neighbours=tokens.has_neighbours(),
            repeats=tokens.repeats(),
            digest=tokens.digest() if with_digest else None,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey:
    summary: CorpusSummary  # of this text alone, but for the vocabulary
    options: CorpusOptions  # under which it was read
    facts: StreamFacts
    fingerprint: Fingerprint | None
    is_seen: Flags  # for each word, whether this text has it
    is_taught: Flags  # and whether it ever stands beside another there

    def check_learnable(self, architecture: Architecture) -> None:
        """Raises if such a model could learn nothing from the text."""
        if not self.facts.words:
            raise NothingToLearnError(
                "no word of the vocabulary is in the corpus; a new word "
                "needs min_count (--min-count) uses to enter it"
            )
        if not architecture.has_documents and not self.facts.has_neighbours:
            raise NothingToLearnError(
                "no document has two words of the vocabulary, so no word has a context; for files "
                'with a word on each line, set documents="file" or "paragraph" (--documents); for '
                "a log with a row for each item, events=True (--events); for baskets, the "
                "separator that they have (--separator)"
            )


def survey_of(
    corpus: TokenizedCorpus,
    choice: Choice,
    facts: StreamFacts,
    is_paired: Flags,
    architecture: Architecture,
) -> Survey:
    """Takes the whole corpus and the vocabulary that was chosen for it. `is_paired` marks the words
    that stand beside a different one. The result holds none of the corpus's large tables."""
    totals = corpus.totals
    if facts.documents != totals.documents:
        raise DataError("a prepared corpus has not as many documents as it says; prepare it again")
    n_unknown = totals.words_read - totals.words_too_long - facts.words
    ids = corpus.read_ids() if architecture.has_documents else DocumentIds()
    ids.refuse_repeats()
    summary = CorpusSummary(
        rules=corpus.options.rules,
        vocabulary=choice.vocabulary,
        rare_tokens=choice.rare_tokens,
        document_ids=ids,
        tally=Tally(**totals, words_not_in_vocabulary=n_unknown, words_kept=facts.words),
        inputs=corpus.inputs,
    )
    fingerprint = None
    if facts.digest is not None:
        counted = corpus.counts.digest()
        fingerprint = Fingerprint(totals.documents, totals.words_read, counted, facts.digest)
    is_word = choice.places != DROPPED
    is_seen = np.zeros(len(choice.vocabulary), bool)
    is_seen[choice.places[is_word]] = corpus.counts.counts[is_word] > 0
    return Survey(
        summary=summary,
        options=corpus.options,
        facts=facts,
        fingerprint=fingerprint,
        is_seen=is_seen,
        # Where no word is paired, d-cbow can still tell documents of one word apart.
        is_taught=is_paired if is_paired.any() else is_seen,
    )
