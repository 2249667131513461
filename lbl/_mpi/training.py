"""Training on several ranks. Rank 0 does what one machine would, and the others follow it."""

from __future__ import annotations

from dataclasses import replace

from lbl._base.errors import UsageError, quoted
from lbl._base.pool import POOL
from lbl._corpus.documents import DocumentIds
from lbl._corpus.stream import PairedWords, TokenStream
from lbl._corpus.vocabulary import Vocabulary
from lbl._fit import training
from lbl._fit.beginning import Briefing, number_shard, prepare_shard
from lbl._fit.checkpoint import Checkpoint
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.run_info import asked_of
from lbl._fit.training import Result
from lbl._mpi.ranks import Ranks
from lbl._mpi.wire import Wire


def _refuse_differences(request: Request, wire: Wire) -> None:
    options = request.text.options
    asked = {**options, **asked_of(request.settings, options)}
    asked["writing only word vectors"] = request.words_only
    asked["having a checkpoint"] = request.checkpoint is not None
    for name, first in wire.broadcast(lambda: asked).items():
        if asked[name] != first:
            raise UsageError(
                f"{name} is {quoted(first)} on rank 0, but {quoted(asked[name])} on rank "
                f"{wire.rank}; all ranks need the same"
            )


def _read_as_told(request: Request, ranks: Ranks, wire: Wire, threads: int) -> TokenStream:
    """Returns this rank's shard as word ids. It answers the leader's `lbl._fit.beginning`."""
    briefing: Briefing = wire.receive()
    if external := request.text.options.rules.external:  # a function may not survive the journey
        rules = briefing.options.rules.with_function(external.function)
        briefing = briefing._replace(options=briefing.options.with_rules(rules))
    shard = prepare_shard(request, briefing, ranks, threads)
    ranks.send_counts()
    vocabulary: Vocabulary = wire.receive()
    places = vocabulary.places_of(shard.corpus.counts)
    paired = PairedWords(len(vocabulary), across_records=briefing.has_documents)
    return number_shard(request, shard, places, paired, ranks).tokens


def _follow(request: Request, ranks: Ranks, wire: Wire) -> Run:
    """Does the part of any rank but the first, and returns its copy of the finished run."""
    threads = ranks.threads(request.settings.threads)
    tokens = _read_as_told(request, ranks, wire, threads)
    run = ranks.receive_run(threads)
    if not run.info.finished:
        training.fit(request, run, tokens, None, ranks)
    return run


def _complete_all_copies(run: Run, wire: Wire) -> None:
    """Gives every rank's run the documents and the rare tokens, which only rank 0 had."""
    corpus = run.corpus
    rare, batches = wire.broadcast(lambda: (corpus.rare_tokens, corpus.document_ids.batches))
    if wire.rank:
        ids = DocumentIds(batches)
        run.corpus = replace(corpus, rare_tokens=rare, document_ids=ids)
        run.parameters = run.parameters.with_new_documents(len(ids), run.recipe)
    wire.spread(run.parameters.documents)


@POOL.run()
def train(request: Request, wire: Wire, whole_model: bool) -> Result:
    """All ranks call this. Rank 0 gets the whole model, and with `whole_model` the others too."""
    _refuse_differences(request, wire)
    if checkpoint := request.checkpoint:
        shared = Checkpoint(checkpoint.name, checkpoint.every, wire.size)
        request = replace(request, checkpoint=shared)
    ranks = Ranks(wire, whole_model)
    if wire.rank == 0:
        run = training.lead(request, ranks)
    else:
        run = _follow(replace(request, progress=False), ranks, wire)
    if whole_model:
        _complete_all_copies(run, wire)
    return training.result_of(run)
