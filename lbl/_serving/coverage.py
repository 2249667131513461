"""Finding a text's tokens among the words, and saying so when many are not there."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import quoted, warn

Find = Callable[[str], int | None]  # a word's row

_LEAST_UNKNOWN = 5  # tokens; fewer say nothing about a text
MOST_UNKNOWN = 0.5  # of all tokens
_MOST_MISSPLIT = 0.15  # of all tokens, for those that are words but for capitals and punctuation


def _is_punctuation(character: str) -> bool:
    """Symbols count as punctuation too."""
    return unicodedata.category(character)[0] in "PS"


def plainer_forms(token: str) -> list[str]:
    """Returns the token without the punctuation around it, in lower case, and both."""
    start = 0
    stop = len(token)
    while start < stop and _is_punctuation(token[start]):
        start += 1
    while start < stop and _is_punctuation(token[stop - 1]):
        stop -= 1
    bare = token[start:stop].replace("\u2019", "'") or token
    return [form for form in (bare, token.lower(), bare.lower()) if form != token]


def leniently(find: Find) -> Find:
    """Returns a `find` that goes on to a token's plainer forms."""

    def find_any_form(token: str) -> int | None:
        if (row := find(token)) is not None:
            return row
        return next((row for row in map(find, plainer_forms(token)) if row is not None), None)

    return find_any_form


def doubt_about(
    unknown: Iterable[tuple[str, int]], n_unknown: int, n_tokens: int, find: Find
) -> str:
    """Returns a warning's text if a large share of the tokens is unknown, or else an empty string.
    `unknown` has those tokens with their counts, and is only read if there may be cause."""
    least_for_doubt = max(_LEAST_UNKNOWN, _MOST_MISSPLIT * n_tokens)
    if n_unknown < least_for_doubt:
        return ""
    find_any_form = leniently(find)
    n_missplit = sum(count for token, count in unknown if find_any_form(token) is not None)
    share = f"{n_unknown / n_tokens:.0%} of the tokens have no vector"
    if n_missplit >= least_for_doubt:
        return (
            f"{share}, often only for their capitals or punctuation; write the text as the model's "
            'was written, or train with tokenizer="terms" and lowercase'
        )
    if n_unknown > MOST_UNKNOWN * n_tokens:
        return f"{share}; these vectors may be of another language, or of text split in another way"
    return ""


def warn_of_gaps(vectors: Floats, id_at: Callable[[int], str], doubt: str) -> None:
    """Gives one warning of documents that got zeros, and of any `doubt` about unknown tokens.
    `vectors` has a row for each document, and `id_at` gives a row's id."""
    remarks = []
    empty = np.flatnonzero(~vectors.any(axis=1))
    if len(empty):
        remarks.append(
            f"{len(empty):,} of {len(vectors):,} documents have no word of the vocabulary, and get "
            f"zeros; the first is {quoted(id_at(int(empty[0])))}"
        )
    if doubt:
        remarks.append(doubt)
    if remarks:
        warn(". In all, ".join(remarks))
