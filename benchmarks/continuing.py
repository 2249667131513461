"""More text must make a model better: continuing in pieces, beside training on all at once.

A model is trained on the first part of the Wikipedia corpus. It then continues on the second, in
one piece and in twenty. Everything else is at its defaults.
"""

from __future__ import annotations

import bz2

import numpy as np
from corpora import Corpora
from measure import Table, accuracy, means

from lbl import Corpus, Trainer


def continuing(corpora: Corpora, seeds: range) -> Table:
    parts = sorted((corpora.data / "wiki").glob("*.bz2"))[:2]
    first, second = (bz2.decompress(part.read_bytes()).decode().splitlines() for part in parts)

    def measure(name: str, seed: int) -> list[float]:
        trainer = Trainer(name, seed=seed)
        models = [start := trainer.train(first), trainer.train(Corpus(first, second))]
        for count in (1, 20):
            model = start
            for piece in np.array_split(np.array(second, object), count):
                model = trainer.train(piece, continue_from=model)
            models.append(model)
        return [accuracy(model, corpora.data) for model in models]

    return [
        ["model", "the first eighth", "both at once", "continued once", "continued in 20 steps"],
        *([f"`{name}`", *means(measure(name, seed) for seed in seeds)] for name in ["cbow-lbl"]),
    ]
