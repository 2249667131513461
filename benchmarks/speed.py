"""Whole commands on Wikipedia: lbl's models in turn, with the peers timed between their rounds."""

from __future__ import annotations

import statistics
from pathlib import Path

from corpora import Corpora, Peer
from measure import SCORES, Table, means, scores, train
from plot import draw

from lbl._engine.architectures import MODELS

PEERS = {
    "gensim CBOW": ("gensim-cbow", {}),
    "gensim CBOW, five epochs": ("gensim-cbow", {"epochs": 5}),
    "gensim skip-gram": ("gensim-skipgram", {}),
    "fastText CBOW": ("fasttext-cbow", {}),
}
_SHOWN = ["Google", "MSR", "WS-353", "SimLex-999"]


def _row(name: str, seconds: float, results: dict) -> list[object]:
    shown = (results.get(test, "") for test in _SHOWN)
    return [name, seconds if seconds < 100 else round(seconds), round(results["MB"]), *shown]


def _in_turn(
    corpora: Corpora, seeds: range, runs: dict[str, dict], peers: dict[str, Peer]
) -> Table:
    found: dict[str, list] = {name: [] for name in runs}
    theirs: dict[str, float] = {}
    for number, seed in enumerate(seeds):
        for name, settings in runs.items():
            cost = train(corpora.wiki, corpora.output, seed=seed, **settings)
            found[name].append([*cost, *scores(corpora.output, corpora.data)])
        theirs |= {name: peers[name].seconds() for name in list(peers)[number :: len(seeds)]}
    table: Table = [["trainer", "seconds", "peak MB", *_SHOWN]]
    for name, rows in found.items():
        results = dict(zip(["MB", *SCORES], means(rows)[1:], strict=True))
        table.append(_row(name, statistics.median(row[0] for row in rows), results))
    return table + [_row(name, theirs[name], peer.results()) for name, peer in peers.items()]


def speed(corpora: Corpora, seeds: range) -> Table:
    runs = {f"`{model}`": {"model": model, "epochs": 1} for model in MODELS}
    runs["`cbow-lbl`, five epochs"] = {}
    peers = {
        name: Peer(corpora, peer, corpora.wiki, **more) for name, (peer, more) in PEERS.items()
    }
    table = _in_turn(corpora, seeds, runs, peers)
    points = {
        name.replace("`", ""): (seconds, google) for name, seconds, _, google, *_ in table[1:]
    }
    draw(points, Path(__file__).parents[1] / "docs" / "speed.png")
    return table


def wide(corpora: Corpora, seeds: range) -> Table:
    runs = {"`d-cbow`, five epochs": {"model": "d-cbow", "dim": 300}}
    return _in_turn(corpora, seeds, runs, {})
