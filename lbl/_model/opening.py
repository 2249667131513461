"""Takes a model or vectors in whichever form a user has them."""

from __future__ import annotations

import os

from lbl._base.errors import UsageTypeError
from lbl._base.options import path
from lbl._model.model import Model
from lbl._serving.contents import Contents
from lbl._text.options import CorpusOptions, imported_tokenizer
from lbl._vectors.files import read_any
from lbl._vectors.vectors import Vectors, refuse_kind


def opened(
    given: object,
    decoding: CorpusOptions | None = None,
    tokenizer: object = None,
    work_dir: str | None = None,
) -> Model | Vectors:
    """Takes one of those two, gensim's model or `KeyedVectors`, or a file. The other arguments are
    for a file."""
    if isinstance(given, Model | Vectors):
        return given
    if isinstance(given, str | os.PathLike):
        found = read_any(path("vectors", given), decoding, work_dir)
        if isinstance(found, Contents):
            return Vectors(found)._with_tokenizer(tokenizer)
        return Model(found.with_tokenizer(imported_tokenizer(tokenizer)))
    keyed = getattr(given, "wv", given)
    if not (hasattr(keyed, "index_to_key") and hasattr(keyed, "vectors")):
        raise UsageTypeError(
            f"expected a Model, Vectors, a KeyedVectors or a path, not {type(given).__name__}"
        )
    return Vectors(Contents.foreign(list(map(str, keyed.index_to_key)), keyed.vectors))


def vectors_of(
    given: object, kind: str | None = None, decoding: CorpusOptions | None = None
) -> Vectors:
    """Takes what `opened` takes, and returns its vectors. `kind` chooses among a model's."""
    found = opened(given, decoding)
    if isinstance(found, Model):
        return found._of_kind(kind)
    refuse_kind(kind)
    return found
