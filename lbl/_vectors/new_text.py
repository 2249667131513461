"""Text that a trained model is asked about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Counts, Flags, Floats
from lbl._base.errors import OutOfMemoryError, UsageError, UsageTypeError, quoted, warn
from lbl._base.options import optional, path, switch, thread_count
from lbl._base.system import free_memory, size_text, usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.documents import DocumentIds
from lbl._corpus.reader import read_corpus
from lbl._corpus.tokenized import Tokenized
from lbl._text.faults import Broken
from lbl._text.values import Origin
from lbl._text.values import text_of as text_of_value
from lbl._tokens._sentinels import END_DOCUMENT
from lbl._tokens.rules import Rules
from lbl._vectors.coverage import Find, doubt_about

_LISTS = list, tuple
_IDS_IN_MEMORY = 1 << 24  # a longer text goes to the work folder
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
            text, is_split = text_of_value(value, rules, Origin.QUERY)
            if not text.isascii():
                text.encode()  # which fails on a surrogate
            documents.append(rules.tokens(text, is_split))
    except (Broken, UnicodeError):
        return None
    return documents


class Reading:
    """Reads the texts of one call, whose arguments it checks."""

    def __init__(self, threads: object, work_dir: object, progress: object) -> None:
        self.threads: int = optional(thread_count, "threads", threads) or usable_cpus()
        folder = optional(path, "work_dir", work_dir)
        self.cache = TokenCache(folder, self.threads, in_memory=0 if folder else _IDS_IN_MEMORY)
        self._progress = optional(switch, "progress", progress)

    def read(
        self,
        data: object,
        rules: Rules | None,
        group_field: str | None = None,
        groups_are_optional: bool = False,
    ) -> NewText:
        """Without `rules`, as for other people's vectors, the text's own options count."""
        text = text_of(iter(data) if _is_strings(data) else data)  # type: ignore[call-overload]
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
        corpus = read_corpus(text, self.cache, self.threads, self._progress, what=None)
        return NewText(corpus, self.cache, self.threads)


class NewText(NamedTuple):
    corpus: Tokenized
    cache: TokenCache
    threads: int

    def rows(self, find: Find) -> Counts:
        """Returns the row of each distinct token, or -1."""
        found = map(find, self.corpus.counts.tokens())
        return np.array([-1 if row is None else row for row in found], np.int64)

    def document_lengths(self) -> Counts:
        """In ids, each with its end."""
        ends, at = [np.zeros(1, np.int64)], 0
        for ids in self.corpus.blocks(np.zeros(len(self.corpus.counts), np.uint32)):
            ends.append(np.flatnonzero(ids == END_DOCUMENT) + at + 1)
            at += len(ids)
        starts: Counts = np.concatenate(ends)
        return starts[1:] - starts[:-1]

    def doubt_about(self, is_unknown: Flags, find: Find) -> str:
        """Returns a warning's text if these distinct tokens are a large share of the text."""
        tokens = self.corpus.counts

        def unknown() -> Iterator[tuple[str, int]]:
            chosen = tokens.select(is_unknown)
            yield from zip(chosen.tokens(), chosen.counts.tolist(), strict=True)

        n_unknown = int(tokens.counts[is_unknown].sum())
        return doubt_about(unknown(), n_unknown, int(tokens.counts.sum()), find)


def room_for(documents: int, dim: int) -> Floats:
    if (size := 4 * documents * dim) > 1 << 24 and size > free_memory():
        raise OutOfMemoryError(
            f"{documents:,} documents need {size_text(size)}, and only "
            f"{size_text(free_memory())} of memory is free; take fewer at a time"
        )
    return np.empty((documents, dim), np.float32)


def warn_of_gaps(vectors: Floats, ids: DocumentIds, doubt: str) -> None:
    """Gives one warning of documents that got zeros, and of any `doubt` about unknown tokens."""
    remarks = [doubt] if doubt else []
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        remarks.insert(
            0,
            f"{len(empty):,} of {len(vectors):,} documents have no word of the vocabulary, and get "
            f"zeros; the first is {quoted(ids.at(empty[:1].tolist())[0])}",
        )
    if remarks:
        warn(". In all, ".join(remarks))
