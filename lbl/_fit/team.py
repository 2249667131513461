"""Who trains a model: one machine here, and several ranks in `lbl._mpi`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import TokenStream
from lbl._corpus.text import Text
from lbl._corpus.tokenized import Tokenized
from lbl._engine.epochs import EpochLoop
from lbl._engine.plan import Plan
from lbl._engine.settings import TunedSettings
from lbl._fit.checkpoint import RunInfo
from lbl._fit.summary import StreamFacts
from lbl._model.state import State

T = TypeVar("T")


class Team:
    """Its members each have a share of the text, and make the same calls in the same order. The
    one that `leads` takes the steps that concern the whole corpus, and alone opens other files.
    This is the team of one."""

    leads = True

    def add_up(self, array: Any) -> Any:
        """In place. Flags are true where any member's are."""
        return array

    def maximum(self, number: int) -> int:
        return number

    def from_leader(self, make: Callable[[], T]) -> T:
        return make()

    def threads(self, asked: int | None) -> int:
        """This member's."""
        return asked or usable_cpus()

    def read(
        self, text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool
    ) -> tuple[Tokenized, Tokenized | None]:
        """This member's share, and for the leader the counts of the whole."""
        return (corpus := read_corpus(text, cache, threads, progress, keep_ids)), corpus

    def joined(self, facts: StreamFacts) -> StreamFacts:
        return facts

    def replicated(self, state: State | None, threads: int) -> State:
        """The leader's, for each member."""
        assert state is not None
        return state

    def loop(
        self,
        state: State,
        info: RunInfo,
        tokens: TokenStream,
        plan: Callable[[TunedSettings], Plan],
    ) -> EpochLoop:
        """Its parameters have the documents of `tokens` alone."""
        own = state.parameters.documents[info.first_document :]
        parameters = dataclasses.replace(state.parameters, documents=own)
        return EpochLoop(plan(state.settings), parameters, tokens, tokens.threads, info.place)

    def collect_documents(self) -> None:
        """Bring all members' document vectors to the leader."""

    def prepare_for_callbacks(self, has_any: bool) -> None:
        """`has_any` is of this member."""
