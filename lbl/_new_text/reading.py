"""Text that a trained model is asked about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags
from lbl._base.errors import UsageError
from lbl._base.options import optional, path, switch, thread_count
from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.reader import read_corpus
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._serving.coverage import Find, doubt_about
from lbl._tokens.rules import Rules

_IDS_IN_MEMORY = 1 << 24  # a longer text goes to the work folder


def _as_source(data: object) -> object:
    """A list of strings is text here, even if there are files of those names."""
    if not (isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)):
        return data
    return iter(data) if all(isinstance(item, str) for item in data) else data


class Reading:
    """Reads the texts of one call, whose arguments it checks."""

    def __init__(self, threads: object, work_dir: object, progress: object) -> None:
        self.threads: int = optional(thread_count, "threads", threads) or usable_cpus()
        folder = optional(path, "work_dir", work_dir)
        self.cache = TokenCache(folder, self.threads, in_memory=0 if folder else _IDS_IN_MEMORY)
        self.progress = optional(switch, "progress", progress)

    def read(
        self,
        data: object,
        rules: Rules | None,
        group_field: str | None = None,
        groups_are_optional: bool = False,
    ) -> NewText:
        """Reads `data` under a model's `rules`. Without any, as for other people's vectors, the
        text's own options count."""
        text = text_of(_as_source(data))
        if group_field and (text.options.events or text.options.leading_id):
            raise UsageError("by cannot apply to events or leading_id; give each group by itself")
        text = text.for_model(rules) if rules else text.settled()
        options = replace(
            text.options,
            _is_query=True,
            _group_field=group_field,
            _groups_are_optional=groups_are_optional,
        )
        text = replace(text, options=options)
        corpus = read_corpus(text, self.cache, self.threads, self.progress, what=None)
        return NewText(corpus, self.cache, self.threads)


class NewText(NamedTuple):
    """A text that has been read, and where its ids lie."""

    corpus: TokenizedCorpus
    cache: TokenCache
    threads: int

    def rows(self, find: Find) -> Counts:
        """Returns the row of each distinct token, or -1."""
        found = map(find, self.corpus.counts.tokens())
        return np.array([-1 if row is None else row for row in found], np.int64)

    def doubt_about(self, is_unknown: Flags, find: Find) -> str:
        """Returns a warning's text if these distinct tokens are a large share of the text."""
        tokens = self.corpus.counts

        def unknown() -> Iterator[tuple[str, int]]:
            chosen = tokens.select(is_unknown)
            yield from zip(chosen.tokens(), chosen.counts.tolist(), strict=True)

        n_unknown = int(tokens.counts[is_unknown].sum())
        return doubt_about(unknown(), n_unknown, int(tokens.counts.sum()), find)
