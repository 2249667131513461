"""WS-353 after a million words, far from where the defaults were tuned."""

from __future__ import annotations

import itertools

from corpora import Corpora
from measure import Table, means

from lbl import Corpus, Trainer, evaluate
from lbl._engine.architectures import MODELS

CASES = {  # words in a document, and settings
    "the defaults": (2000, {}),
    "sentences": (15, {}),
    "novels": (200_000, {}),
    "dim 50, window 2, 25 noise words": (2000, {"dim": 50, "window": 2, "noise": 25}),
    "dim 50, window 15, 1 noise word": (2000, {"dim": 50, "window": 15, "noise": 1}),
    "dim 600, window 15, 1 noise word": (2000, {"dim": 600, "window": 15, "noise": 1}),
    "dim 600, window 2, 25 noise words": (2000, {"dim": 600, "window": 2, "noise": 25}),
}


def corners(corpora: Corpora, seeds: range) -> Table:
    """A run that diverges raises, and one that collapses scores 0."""
    with corpora.wiki.open(encoding="utf-8") as file:
        words = list(itertools.islice(itertools.chain.from_iterable(map(str.split, file)), 10**6))

    def score(text: object, name: str, **settings: object) -> float:
        model = Trainer(name, **settings).train(text)
        return 100 * evaluate.similarity(model, corpora.data / "eval" / "ws353.txt")["spearman"]

    table: Table = [["case", *(f"`{name}`" for name in MODELS)]]
    for case, (size, settings) in CASES.items():
        text = Corpus([words[at : at + size] for at in range(0, len(words), size)]).prepare()
        rows = ([score(text, name, seed=seed, **settings) for name in MODELS] for seed in seeds)
        table.append([case, *means(rows)])
    return table
