"""What people look at: whether the nearest words make sense, and stay the same from run to run."""

from __future__ import annotations

import dataclasses
import itertools
import statistics
from pathlib import Path

from corpora import Corpora, Peer
from measure import SCORES, Table, accuracy, means, scores

from lbl import Corpus, Model, Trainer, evaluate
from lbl._model.opening import vectors_of

WORDS = ["king", "happy", "coffee", "aardvark"]
_SHOWN = ["hits", "Google, all words", "Google", "MSR", "WS-353", "SimLex-999"]


def _measured(vectors: object, corpora: Corpora) -> dict:
    subject = vectors_of(vectors)
    files = (corpora.data / "eval" / name for name in ("ws353.txt", "simlex999.txt"))
    return {
        "hits": statistics.mean(evaluate.similarity(subject, file)["hits"] for file in files),
        "Google, all words": accuracy(subject, corpora.data, 0),
        **dict(zip(SCORES, scores(subject, corpora.data), strict=True)),
        **_nearest(subject),
    }


def _nearest(vectors: object) -> dict[str, str]:
    space = vectors_of(vectors)
    return {w: ", ".join(near for near, _ in space.most_similar(w, topn=5)) for w in WORDS}


def _gensims(corpora: Corpora) -> dict:
    def measure(vectors: Path) -> dict:
        return _measured(vectors, corpora)

    return Peer(corpora, "gensim-cbow", corpora.wiki, epochs=5).results(measure)


def _as_trained(model: Model) -> Model:
    return Model(dataclasses.replace(model._state, refined=None))


def neighbours(corpora: Corpora, seeds: range) -> Table:
    text, table = Corpus(corpora.wiki).prepare(), [["trainer", "steadiness", *_SHOWN]]
    for epochs, name in ((1, "one epoch"), (5, "five epochs")):
        refined = [Trainer(epochs=epochs, seed=seed).train(text) for seed in seeds]
        plain = list(map(_as_trained, refined))
        for title, runs in ((f"`cbow-lbl`, {name}", refined), ("the same, `refine=False`", plain)):
            pairs = (evaluate.steadiness(*pair)["bands"] for pair in itertools.pairwise(runs))
            shared = means([band["shared"] for band in bands] for bands in pairs)
            found = means(list(map(_measured(run, corpora).get, _SHOWN)) for run in runs)
            table.append([title, ", ".join(f"{n:.1f}" for n in shared), *found])
    return [*table, ["gensim CBOW, five epochs", "", *map(_gensims(corpora).get, _SHOWN)]]


def lists(corpora: Corpora, seeds: range) -> Table:
    model = Trainer(epochs=1).train(corpora.wiki)
    columns = _nearest(model), _nearest(_as_trained(model)), _gensims(corpora)
    header = ["word", "`lbl`, one epoch", "the same, `refine=False`", "gensim CBOW, five epochs"]
    return [header, *([f"*{word}*", *(column[word] for column in columns)] for word in WORDS)]
