"""Who trains a model: one machine here, and several ranks in `lbl._mpi`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from numpy.typing import NDArray

from lbl._base.arrays import Number
from lbl._base.system import usable_cpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import TokenStream
from lbl._corpus.text import Text
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._engine.epochs import EpochLoop
from lbl._engine.plan import Plan
from lbl._fit.run import Run
from lbl._fit.survey import StreamFacts

T = TypeVar("T")


class PreparedShard(NamedTuple):
    """One member's shard of the text, as a prepared corpus."""

    corpus: TokenizedCorpus
    cache: TokenCache  # where its ids lie
    threads: int


class Team:
    """Its members each have a shard of the text. The first is the leader, which takes the steps
    that concern the whole corpus, and alone opens other files. This is the team of one."""

    # All members call these, in the same order.

    def threads(self, asked: int | None) -> int:
        """Returns how many threads this member uses."""
        return asked or usable_cpus()

    def prepare(
        self, text: Text, cache: TokenCache, threads: int, progress: bool | None, keep_ids: bool
    ) -> PreparedShard:
        """Reads this member's shard of the text."""
        return PreparedShard(read_corpus(text, cache, threads, progress, keep_ids), cache, threads)

    def joined(self, facts: StreamFacts) -> StreamFacts:
        """Takes the facts of this member's shard, and returns those of the whole text."""
        return facts

    def add_up(self, array: NDArray[Number]) -> NDArray[Number]:
        """Adds up the members' arrays in place. Flags are true where any member's are."""
        return array

    def maximum(self, number: int) -> int:
        """Returns the largest of the members' numbers."""
        return number

    def from_leader(self, make: Callable[[], T]) -> T:
        """Calls `make` on the leader alone, and returns its result to all."""
        return make()

    def epoch_loop(self, run: Run, tokens: TokenStream) -> EpochLoop:
        """Returns what trains the run on this member's `tokens`, whose documents alone it has."""
        own = run.parameters.documents[run.info.first_document :]
        parameters = dataclasses.replace(run.parameters, documents=own)
        plan = Plan(run.settings, run.recipe_in_force(), run.corpus.vocabulary.counts, len(tokens))
        return EpochLoop(plan, parameters, tokens, tokens.threads, run.info.place)

    def collect_documents(self) -> None:
        """Brings all members' document vectors into the leader's run."""

    def prepare_for_callbacks(self, has_any: bool) -> None:
        """Comes before each epoch's callbacks. `has_any` is of this member."""

    # Only the leader calls these. `lbl._mpi.training` has what the others do meanwhile.

    def announce(self, value: object) -> None:
        """Sends a value to the other members."""

    def whole_corpus(self, shard: PreparedShard) -> TokenizedCorpus:
        """Returns the counts and the documents of all shards together."""
        return shard.corpus

    def hand_out(self, run: Run) -> None:
        """Gives each other member a copy of a run that is about to begin."""
