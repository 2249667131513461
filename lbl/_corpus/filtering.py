"""What happens to scanned tokens: phrases are joined, then punctuation and stop words dropped."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from lbl._base.arrays import Flags
from lbl._base.errors import quoted
from lbl._corpus.cache import TokenCache
from lbl._corpus.phrase_finding import Readers, find_phrases
from lbl._corpus.phrase_joining import join_phrases
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._tokens._sentinels import DROPPED
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import is_punctuation

logger = logging.getLogger("lbl")
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
ALONE = Readers()


def _dropped_punctuation(tokens: TokenCounts, rules: Rules) -> Flags:
    flags = np.zeros(len(tokens), bool)
    if rules.tokenizer == "terms" and len(tokens):
        starts = np.append(0, np.flatnonzero(tokens.lines == ord("\n"))[:-1] + 1)
        doubtful = ~_IS_ALPHANUMERIC[tokens.lines[starts]]
        flags[doubtful] = list(map(is_punctuation, tokens.select(doubtful).tokens()))
    return flags


def filtered(
    corpus: TokenizedCorpus, cache: TokenCache, threads: int, readers: Readers = ALONE
) -> TokenizedCorpus:
    """A model's rules bring their phrases. Otherwise they are found, and the result has them."""
    rules = corpus.options.rules
    found, before = list(rules.found_phrases), corpus
    corpus = join_phrases(corpus, rules.listed_phrases, cache, threads)
    if rules.phrase_list and corpus.options._rules is None and readers.leads:
        saved = before.totals.words_read - corpus.totals.words_read
        logger.info(f"phrase_list joined {saved:,} words to the word before them")
    for number in range(rules.phrases):
        if number == len(found):
            words = int(corpus.counts.counts[~_dropped_punctuation(corpus.counts, rules)].sum())
            found.append(phrases := find_phrases(corpus, words, threads, readers))
            if readers.leads:
                some = ", ".join(quoted(" ".join(run)) for run in phrases.runs[:3])
                logger.info(
                    f"pass {number + 1} found {len(phrases):,} phrases"
                    + (f", such as {some}" if some else "; a lower phrase_threshold finds more")
                )
        corpus = join_phrases(corpus, found[number], cache, threads)
    if rules.must_find_phrases:
        rules = dataclasses.replace(rules, found_phrases=tuple(found))
        corpus = dataclasses.replace(corpus, options=corpus.options.with_rules(rules))
    if rules.tokenizer != "terms" and not rules.stopped:
        return corpus
    is_dropped = _dropped_punctuation(corpus.counts, rules)
    stopped = [word for word in rules.stopped if "\n" not in word]
    places = TokenCounts.of(stopped, np.zeros(len(stopped), np.int64)).places_in(corpus.counts)
    is_dropped[places[places != DROPPED]] = True
    return corpus.with_only(~is_dropped)
