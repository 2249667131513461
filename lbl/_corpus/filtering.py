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
from lbl._tokens.phrases import Phrases
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import is_punctuation

logger = logging.getLogger("lbl")
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
_EXAMPLES = 3  # of the phrases that a pass has found, for the log
ALONE = Readers()


def _dropped_punctuation(tokens: TokenCounts, rules: Rules) -> Flags:
    """Returns for each token whether the rules drop it as punctuation."""
    flags = np.zeros(len(tokens), bool)
    if rules.tokenizer == "terms" and len(tokens):
        first_bytes = tokens.lines[tokens.starts[:-1]]
        doubtful = ~_IS_ALPHANUMERIC[first_bytes]
        flags[doubtful] = list(map(is_punctuation, tokens.select(doubtful).tokens()))
    return flags


def _log_pass(number: int, phrases: Phrases) -> None:
    summary = f"pass {number + 1} found {len(phrases):,} phrases"
    if examples := ", ".join(quoted(" ".join(run)) for run in phrases.runs[:_EXAMPLES]):
        logger.info(f"{summary}, such as {examples}")
    else:
        logger.info(f"{summary}; a lower phrase_threshold finds more")


def _with_listed_phrases(
    corpus: TokenizedCorpus, cache: TokenCache, threads: int, readers: Readers
) -> TokenizedCorpus:
    """Returns the corpus with the phrases of `phrase_list` joined."""
    rules = corpus.options.rules
    joined = join_phrases(corpus, rules.listed_phrases, cache, threads)
    is_users_list = corpus.options._rules is None  # and not a model's or a prepared corpus's
    if rules.phrase_list and is_users_list and readers.leads:
        n_joined = corpus.totals.words_read - joined.totals.words_read
        logger.info(f"phrase_list joined {n_joined:,} words to the word before them")
    return joined


def _with_found_phrases(
    corpus: TokenizedCorpus, cache: TokenCache, threads: int, readers: Readers
) -> TokenizedCorpus:
    """Returns the corpus after each pass of `phrases`. A pass finds its phrases in the text, unless
    the rules have them already."""
    rules = corpus.options.rules
    found = list(rules.found_phrases)
    for number in range(rules.phrases):
        if number == len(found):
            is_word = ~_dropped_punctuation(corpus.counts, rules)
            n_words = int(corpus.counts.counts[is_word].sum())
            found.append(find_phrases(corpus, n_words, threads, readers))
            if readers.leads:
                _log_pass(number, found[number])
        corpus = join_phrases(corpus, found[number], cache, threads)
    if not rules.must_find_phrases:
        return corpus
    rules = dataclasses.replace(rules, found_phrases=tuple(found))
    return dataclasses.replace(corpus, options=corpus.options.with_rules(rules))


def _without_dropped_tokens(corpus: TokenizedCorpus) -> TokenizedCorpus:
    """Returns the corpus without its stop words, and under "terms" without its punctuation."""
    rules = corpus.options.rules
    if rules.tokenizer != "terms" and not rules.stopped:
        return corpus
    is_dropped = _dropped_punctuation(corpus.counts, rules)
    stop_words = [word for word in rules.stopped if "\n" not in word]  # as no token has one
    stop_tokens = TokenCounts.of(stop_words, np.zeros(len(stop_words), np.int64))
    places = stop_tokens.places_in(corpus.counts)
    is_dropped[places[places != DROPPED]] = True
    return corpus.with_only(~is_dropped)


def filtered(
    corpus: TokenizedCorpus, cache: TokenCache, threads: int, readers: Readers = ALONE
) -> TokenizedCorpus:
    """Returns the corpus with phrases joined and stop words dropped, as its options say.

    A model's rules bring their phrases. Otherwise the phrases are found by all `readers` together,
    and the result's rules have them. Joining overwrites the corpus in `cache`.
    """
    corpus = _with_listed_phrases(corpus, cache, threads, readers)
    corpus = _with_found_phrases(corpus, cache, threads, readers)
    return _without_dropped_tokens(corpus)
