"""Subwords: beside fastText on German inflection, and beside lbl without them on Wikipedia.

All runs are whole commands at dim 100 on two threads.
"""

from __future__ import annotations

import statistics
from pathlib import Path

import numpy as np
from corpora import Corpora, Peer
from measure import Table, accuracy, means, scores, train
from scipy.stats import spearmanr

from lbl import Model, evaluate
from lbl._evaluation.ratings import read_ratings


def german(corpora: Corpora, seeds: range) -> Table:
    def inflection(vectors: Path) -> float:
        """From a file of vectors, so that both sides are asked the same questions."""
        questions = corpora.data / "german" / "syntactic-analogies.txt"
        return evaluate.analogies(vectors, questions, restrict=0)["overall"]["accuracy"]

    table: Table = [["trainer", "inflection, %", "seconds"]]
    for model, subwords in (("cbow-lbl", False), ("cbow-lbl", True), ("ivlbl", True)):
        costs, found = [], []
        for seed in seeds:
            costs += [
                train(corpora.german, corpora.output, model=model, subwords=subwords, seed=seed)
            ]
            found += [inflection(corpora.output)]
        took = statistics.median(cost.seconds for cost in costs)
        table.append([f"`{model}{' --subwords' * subwords}`", statistics.mean(found), took])
    peer = Peer(corpora, "fasttext-cbow", corpora.german, epochs=5, noise=5, subwords=True)
    theirs = peer.results(lambda vectors: {"inflection": inflection(vectors)})
    return [*table, ["fastText CBOW", theirs["inflection"], round(theirs["seconds"])]]


def rare_words(model: Model, data: Path) -> float:
    """Over all pairs. One with a word that has no vector gets a cosine of 0."""
    cosines, ratings = [], read_ratings(str(data / "eval" / "rare-words.txt"))
    for first, second, _ in ratings:
        try:
            a, b = model[first.lower()], model[second.lower()]
            cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
        except KeyError:
            cosines.append(0)
    return 100 * float(spearmanr(cosines, [rating for _, _, rating in ratings])[0])


def rare(corpora: Corpora, seeds: range) -> Table:
    saved, data, rows = corpora.work / "subwords.lbl", corpora.data, []
    for seed in seeds:
        train(corpora.wiki, corpora.output, epochs=1, seed=seed, subwords=True, save_model=saved)
        model = Model.load(saved)
        rows.append([rare_words(model.with_subwords(False), data), rare_words(model, data)])
        rows[-1] += [*np.take(scores(model, data), [0, 3, 4, 5]), accuracy(model, data, 0)]
    header = ["rare words, without subwords", "with them", "Google", "MSR", "WS-353", "SimLex-999"]
    return [[*header, "Google, all words"], means(rows)]
