"""What the steps after the last epoch have to work with, besides the state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lbl._base.arrays import Floats
from lbl._corpus.stream import TokenStream


class Ending(NamedTuple):
    tokens: TokenStream  # this machine's share of the text
    documents: Floats  # the rows of its documents, if the model has any
    add_up: Callable[[Any], Any]  # an array over all who share the text, in place
    progress: bool | None
    words_only: bool  # nothing but word vectors will be kept
