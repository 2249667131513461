"""Opens a model or vectors, whichever a user has."""

from __future__ import annotations

import os
from typing import Any

from lbl._base.errors import UsageError, UsageTypeError
from lbl._base.options import path
from lbl._base.system import default_work_dir
from lbl._io.archives import one_file
from lbl._io.blocks import peek
from lbl._io.locations import shown
from lbl._io.precious import begins_a_model
from lbl._io.reading import is_plain_file, open_seekable, spool
from lbl._io.sources import split_member
from lbl._model import model_file
from lbl._model.model import Model
from lbl._text.options import CorpusOptions
from lbl._vectors import contents
from lbl._vectors.contents import Contents
from lbl._vectors.vectors import Vectors
from lbl._vectors.word2vec_reader import is_numpys, read_vectors


def _in_file(
    name: str, options: CorpusOptions | None, work_dir: str | None, tokenizer: Any
) -> Model | Vectors:
    head, data = peek(one_file(name, is_numpys), 64)
    if not (begins_a_model(head) or contents.begins_one(head)):
        found = Contents.foreign(*read_vectors(shown(name), data, options))
    else:
        is_here = (
            not split_member(name)[1] and is_plain_file(name) and not name.lower().endswith(".zip")
        )
        with (
            open_seekable(name, bool)
            if is_here
            else spool(data, f"a copy of {shown(name)}", work_dir or default_work_dir()) as file
        ):
            if begins_a_model(head):
                return Model(model_file.read(file, shown(name))[0].without_run())._with_tokenizer(
                    tokenizer
                )
            found = contents.mapped(file, shown(name))
    return Vectors(found)._with_tokenizer(tokenizer)


def opened(
    given: Any,
    options: CorpusOptions | None = None,
    tokenizer: Any = None,
    work_dir: str | None = None,
) -> Model | Vectors:
    """Those two, gensim's `KeyedVectors`, or a file. `options` say how to decode that."""
    if isinstance(given, Model | Vectors):
        return given
    if isinstance(given, str | os.PathLike):
        return _in_file(path("vectors", given), options, work_dir, tokenizer)
    if hasattr(keyed := getattr(given, "wv", given), "index_to_key"):
        return Vectors(Contents.foreign(list(map(str, keyed.index_to_key)), keyed.vectors))
    raise UsageTypeError(
        f"expected a Model, Vectors, a KeyedVectors or a path, not {type(given).__name__}"
    )


def vectors_of(
    given: Any, kind: str | None = None, options: CorpusOptions | None = None
) -> Vectors:
    if isinstance(found := opened(given, options), Model):
        return found._of_kind(kind)
    if kind is not None:
        raise UsageError("only a saved model has kinds of vectors to choose from")
    return found
