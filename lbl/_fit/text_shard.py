"""What the steps after the last epoch work with, besides the run."""

from __future__ import annotations

from typing import NamedTuple

from lbl._base.arrays import Floats
from lbl._corpus.stream import TokenStream
from lbl._fit.team import Team


class TextShard(NamedTuple):
    """This machine's shard of the training text."""

    tokens: TokenStream
    documents: Floats  # the rows of its documents, if the model has any
    team: Team  # those who have the rest
    progress: bool | None
