"""Where the text is, and how to read it."""

from __future__ import annotations

import dataclasses
from typing import Any

from lbl._errors import UsageError, UsageTypeError
from lbl._options import checked
from lbl._reading.options import CorpusOptions
from lbl._reading.sources import check_source
from lbl._reading.tokenizer import Rules


class Corpus:
    """Any mix of sources, read in the order given. Nothing is read until it is trained on.

    A source is a path, folder, glob or URL; `"-"` for standard input; a list of `Path`s; an open
    file; or an iterable of strings or of token lists, one for each document.

    Options:
        format: `"auto"`, `"text"`, `"jsonl"`, `"csv"` or `"wiki"`.
        documents: what one document is in plain text: `"line"`, `"paragraph"` or `"file"`.
        text_field, id_field: the JSON fields or CSV columns with the text and the document's id.
        tokenizer: `"whitespace"`, or `"words"`, which also splits off punctuation.
        lowercase: put words in lower case.
        encoding: of files without a byte order mark; by default UTF-8.
        errors: `"repair"` stray bytes, stop at them (`"strict"`), or also `"skip"` what is broken.
    """

    def __init__(self, *sources: Any, **options: Any) -> None:
        if not sources:
            raise UsageError("a Corpus needs at least one source")
        for source in sources:
            if isinstance(source, Corpus):
                raise UsageTypeError("a Corpus cannot hold another; give one all the sources")
            check_source(source)
        self.sources = sources
        self.options = checked(CorpusOptions, options)
        self._named = frozenset(options)

    def __repr__(self) -> str:
        parts = [repr(s) if isinstance(s, str) else f"<{type(s).__name__}>" for s in self.sources]
        parts += [f"{name}={self.options[name]!r}" for name in sorted(self._named)]
        return f"Corpus({', '.join(parts)})"


def options_under(corpus: Corpus, rules: Rules) -> CorpusOptions:
    """New text must be split as the model's was."""
    for name, value in dataclasses.asdict(rules).items():
        if name in corpus._named and corpus.options[name] != value:
            raise UsageError(
                f"{name} is {corpus.options[name]!r}, but the model's is {value!r}; leave it out"
            )
    return dataclasses.replace(corpus.options, **dataclasses.asdict(rules))


def as_corpus(data: Any) -> Corpus:
    return data if isinstance(data, Corpus) else Corpus(data)
