"""Text that a trained model is asked about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import OutOfMemoryError, quoted, warn
from lbl._base.options import optional, switch
from lbl._base.system import free_memory, size_text, usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.documents import DocumentIds
from lbl._corpus.reader import read_corpus
from lbl._corpus.tokenized import Tokenized
from lbl._engine.settings import Settings, check_settings
from lbl._tokens.rules import Rules


def _is_strings(data: Any) -> bool:
    """Such a list is text, even if there are files of those names."""
    is_list = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_list and all(isinstance(item, str) for item in data)


def _looks_like_one_token_list(data: Any) -> bool:
    """Which is what gensim's `infer_vector` takes."""
    is_long_list = isinstance(data, list | tuple) and len(data) > 2
    return is_long_list and all(isinstance(item, str) and len(item.split()) == 1 for item in data)


class NewText(NamedTuple):
    corpus: Tokenized
    cache: TokenCache
    settings: Settings
    threads: int

    @classmethod
    def read(
        cls, data: Any, rules: Rules, progress: bool | None, given: Mapping[str, Any]
    ) -> NewText:
        text, settings = text_of(iter(data) if _is_strings(data) else data), check_settings(given)
        if _looks_like_one_token_list(data) and not rules.separator:
            warn("each of these words is taken as a document; for one token list, pass [tokens]")
        show, threads = optional(switch, "progress", progress), settings.threads or usable_cpus()
        text, cache = text.for_model(rules), TokenCache(settings.work_dir, threads)
        text = replace(text, options=replace(text.options, _keeps_empty_rows=True))
        return cls(read_corpus(text, cache, threads, show, what=None), cache, settings, threads)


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
