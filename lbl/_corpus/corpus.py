"""`Corpus`, with which a user says where the text is and how to read it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence

from lbl._base.errors import UsageError, UsageTypeError, quoted, warn
from lbl._base.options import defaults_of, optional, path, show_parameters, switch, thread_count
from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.prepared import PreparedCorpus
from lbl._corpus.reader import read_corpus
from lbl._corpus.text import Text
from lbl._io.locations import Transport, shown, transport
from lbl._io.sources import check_source, private_root
from lbl._text.options import CorpusOptions, check_options
from lbl._text.word_lists import with_lists_read


def _spread(source: object) -> Sequence[object]:
    """Returns a list of prepared corpora as so many sources, and anything else as one."""
    if not isinstance(source, list | tuple) or not source:
        return [source]
    if all(isinstance(item, PreparedCorpus) for item in source):
        return source
    return [source]


def _shown_source(source: object) -> str:
    return repr(shown(source)) if isinstance(source, str) else f"<{type(source).__name__}>"


class Corpus:
    """Any mix of sources, read in the order given. Nothing is read until it is trained on.

    A source is a path, folder, glob or URL; `"-"` for standard input; a list of `Path`s; an open
    file; a `PreparedCorpus`; a DataFrame or an Arrow table; a mapping from id to text; or an
    iterable of strings, token lists, dicts or `TaggedDocument`s, one for each document.

    Options:
        format: `"auto"`, `"text"`, `"jsonl"`, `"json"`, `"csv"`, `"tsv"`, `"parquet"` or `"wiki"`.
        documents: what one document is in plain text: `"line"`, `"paragraph"` or `"file"`.
        text_field, id_field: the fields or columns with the text and the document's id.
        header: `False` for a table without one. Fields are then column numbers, from 1.
        delimiter: what stands between a table's fields, where that is in doubt.
        leading_id: the first token of a line is its id.
        tokenizer: `"whitespace"`; `"words"`, which also splits off punctuation; `"terms"`, which
            drops it; `"none"`, which takes the items of a list as they stand; or a function from a
            string to its tokens.
        lowercase: put words in lower case.
        stop_words: a file or an iterable of tokens to drop.
        phrases, phrase_threshold: so many passes that join pairs with a higher score than that.
        phrase_list: a file or an iterable of known phrases to join.
        separator: tokens are what stands between these, as in baskets.
        events, time_field, time_format: each record is one token, and those with one id are a
            document, in order of time.
        encoding: of files without a byte order mark; by default UTF-8.
        errors: `"strict"`; `"repair"` replaces bad bytes; `"skip"` also skips what is broken.
        transport_params: smart_open's, for sources that are URLs.
    """

    def __init__(
        self, *sources: object, transport_params: Transport = None, **options: object
    ) -> None:
        if not sources:
            raise UsageError("a Corpus needs at least one source")
        for source in sources:
            if isinstance(source, Corpus):
                raise UsageTypeError("a Corpus cannot hold another; give one all the sources")
            check_source(source)
        self.sources = tuple(part for source in sources for part in _spread(source))
        with transport(transport_params):  # which checks them
            self._transport_params = transport_params
            given = with_lists_read(options)
        self.options = check_options(given)
        self._named = frozenset(name for name, value in given.items() if value is not None)

    def __repr__(self) -> str:
        parts = [_shown_source(source) for source in self.sources]
        parts += [f"{name}={quoted(self.options[name])}" for name in sorted(self._named)]
        return f"Corpus({', '.join(parts)})"

    def prepare(
        self,
        *,
        threads: int | None = None,
        work_dir: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> PreparedCorpus:
        """Read the text once, for any number of runs. Its tokens take 4 bytes each in `work_dir`
        for as long as the result lives."""
        n_threads = optional(thread_count, "threads", threads) or usable_cpus()
        cache = TokenCache(optional(path, "work_dir", work_dir), n_threads)
        show = optional(switch, "progress", progress)
        return PreparedCorpus(read_corpus(text_of(self).settled(), cache, n_threads, show))

    def tokenize(self, text: str) -> list[str]:
        """Returns a text's tokens under these options, or under those of a prepared corpus that is
        a source by itself and not compressed. Nothing is read."""
        rules = text_of(self).settled().options.rules
        if rules.must_find_phrases:
            warn(
                "phrases are found in the text, so only prepare().tokenize or a model's joins them"
            )
        return rules.split(text)


show_parameters(Corpus.__init__, defaults_of(CorpusOptions))


def text_of(data: object) -> Text:
    """Returns the `Text` to read for a user's `Corpus`, or for one source with no options."""
    corpus = data if isinstance(data, Corpus) else Corpus(data)
    options = corpus.options
    if options.documents == "file":
        options = dataclasses.replace(options, _id_root=private_root(corpus.sources))
    return Text(corpus.sources, options, corpus._named, corpus._transport_params)
