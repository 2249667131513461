"""Text that a trained model is asked about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import OutOfMemoryError, UsageError, UsageTypeError, quoted, warn
from lbl._base.options import optional, path, switch, thread_count
from lbl._base.system import free_memory, size_text, usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.documents import DocumentIds
from lbl._corpus.reader import read_corpus
from lbl._corpus.tokenized import Tokenized
from lbl._text.values import Broken
from lbl._text.values import text_of as text_of_value
from lbl._tokens.rules import Rules

_LISTS = list, tuple
_FEW_DOCUMENTS, _FEW_CHARACTERS = 512, 1 << 16  # up to which the reader would be slower


def _is_strings(data: Any) -> bool:
    """Such a list is text, even if there are files of those names."""
    is_list = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_list and all(isinstance(item, str) for item in data)


def check_documents(data: Any, rules: Rules) -> None:
    if isinstance(data, str):
        raise UsageTypeError(
            "a bare string is neither a text nor a file here; put texts in a list, as in "
            '["one text"], and give a file as a Path or a Corpus'
        )
    is_list = type(data) in _LISTS and len(data) > 2 and not (rules.separator or rules.outside)
    if is_list and all(isinstance(item, str) and len(item.split(None, 1)) == 1 for item in data):
        # Which is what gensim's `infer_vector` takes.
        warn("each of these words is taken as a document; for one token list, pass [tokens]")


def few_tokens(data: Any, rules: Rules) -> list[list[str]] | None:
    """Each document's, if `data` is a short list of short texts or token lists. All else, faults
    included, is for the reader."""
    if type(data) not in _LISTS or len(data) > _FEW_DOCUMENTS:
        return None
    documents, room = [], _FEW_CHARACTERS
    try:
        for value in data:
            if type(value) not in (str, list, tuple) or (room := room - len(value)) < 0:
                return None
            text, is_split = text_of_value(value, rules, True)
            if not text.isascii():
                text.encode()  # which fails on a surrogate
            documents.append(rules.tokens(text, is_split))
    except (Broken, UnicodeError):
        return None
    return documents


class NewText(NamedTuple):
    corpus: Tokenized
    cache: TokenCache
    threads: int

    @classmethod
    def read(
        cls, data: Any, rules: Rules | None, threads: Any, work_dir: Any, progress: Any
    ) -> NewText:
        count = optional(thread_count, "threads", threads) or usable_cpus()
        return cls.read_into(
            TokenCache(optional(path, "work_dir", work_dir), count), data, rules, count, progress
        )

    @classmethod
    def read_into(
        cls,
        cache: TokenCache,
        data: Any,
        rules: Rules | None,
        threads: int,
        progress: Any,
        by: str | None = None,
    ) -> NewText:
        """Without `rules`, as for other people's vectors, the text's own options count. With `by`,
        each document's id begins with that field."""
        text = text_of(iter(data) if _is_strings(data) else data)
        if by and (text.options.events or text.options.leading_id):
            raise UsageError("by cannot apply to events or leading_id; give each group by itself")
        text = text.for_model(rules) if rules else text.settled()
        text = replace(text, options=replace(text.options, _keeps_empty_rows=not by, _by=by))
        show = optional(switch, "progress", progress)
        return cls(read_corpus(text, cache, threads, show, what=None), cache, threads)

    def rows(self, find: Callable[[str], int | None]) -> Counts:
        """Of the distinct tokens, or -1."""
        found = map(find, self.corpus.counts.tokens())
        return np.array([-1 if row is None else row for row in found], np.int64)


def room_for(documents: int, dim: int) -> Floats:
    if (size := 4 * documents * dim) > 1 << 24 and size > free_memory():
        raise OutOfMemoryError(
            f"{documents:,} documents need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; take fewer at a time"
        )
    return np.empty((documents, dim), np.float32)


def warn_of_zeros(vectors: Floats, ids: DocumentIds) -> None:
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        warn(
            f"{len(empty):,} of {len(vectors):,} documents have no word of the vocabulary, and get "
            f"zeros; the first is {quoted(ids.at(empty[:1].tolist())[0])}"
        )
