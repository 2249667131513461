"""A corpus that has been read, for users to keep."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NoReturn

from lbl._base import options
from lbl._base.errors import UsageTypeError
from lbl._corpus import corpus_file
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._io.locations import Transport, shown, transport
from lbl._io.output import check_outputs
from lbl._io.protected import InputFiles
from lbl._io.reading import open_seekable
from lbl._io.sources import OpenFile
from lbl._text.options import CorpusOptions


class PreparedCorpus:
    """Text that has been split into tokens and counted. It never changes, and stays on disk.

    `Corpus.prepare` and `PreparedCorpus.load` make one. It is accepted wherever text is, and serves
    any model, `min_count` or `max_vocab`. Iterating gives each document as a list of tokens.
    """

    def __init__(self, tokenized: TokenizedCorpus) -> None:
        if not isinstance(tokenized, TokenizedCorpus):
            raise UsageTypeError("use Corpus(...).prepare() or PreparedCorpus.load(path)")
        self._tokenized = tokenized

    def __repr__(self) -> str:
        counts = self._tokenized.counts
        return (
            f"<lbl.PreparedCorpus: {len(self):,} documents, {counts.counts.sum():,} tokens, "
            f"{len(counts):,} of them distinct>"
        )

    def __reduce__(self) -> NoReturn:
        raise UsageTypeError("a PreparedCorpus cannot be pickled; save() it, and pass the path")

    def __copy__(self, memo: object = None) -> PreparedCorpus:
        return self

    __deepcopy__ = __copy__

    def __len__(self) -> int:
        return self._tokenized.totals.documents

    def __iter__(self) -> Iterator[list[str]]:
        document: list[str] = []
        for tokens, ends_document in self._tokenized.pieces():
            document += tokens
            if ends_document:
                yield document
                document = []

    @property
    def options(self) -> CorpusOptions:
        """The `Corpus` options that it was read with."""
        return self._tokenized.options

    @functools.cached_property
    def _ids(self) -> list[str]:
        return self._tokenized.read_ids().as_list

    @property
    def document_ids(self) -> list[str]:
        """One for each document, in order."""
        return self._ids

    @functools.cached_property
    def _counts(self) -> dict[str, int]:
        ranked, _ = self._tokenized.counts.ranked()
        return dict(zip(ranked.tokens(), ranked.counts.tolist(), strict=True))

    @property
    def counts(self) -> Mapping[str, int]:
        """Every token's count, most frequent first."""
        return MappingProxyType(self._counts)

    def tokenize(self, text: str) -> list[str]:
        """Returns a text's tokens, under the rules that this corpus was read with."""
        return self.options.rules.split(text)

    def save(self, path: str | os.PathLike[str], *, transport_params: Transport = None) -> None:
        """Write one file, which replaces an old one only once it is whole."""
        name = options.path("path", path)
        check_outputs({"path": name})
        if not corpus_file.is_one(name):
            self._tokenized.inputs.refuse_as_output(name)
        with transport(transport_params):
            corpus_file.save(name, self._tokenized)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, transport_params: Transport = None
    ) -> PreparedCorpus:
        """Open what `save` wrote, and check all of it. No code in the file is ever run."""
        name = options.path("path", path)
        with transport(transport_params):
            file = open_seekable(name, corpus_file.begins_one)
        tokenized = corpus_file.CorpusFile(file, shown(name)).corpus()
        for extent in tokenized.extents:
            extent.read()  # which checks it
        inputs = InputFiles([OpenFile(name, file)])
        return cls(dataclasses.replace(tokenized, inputs=inputs))
