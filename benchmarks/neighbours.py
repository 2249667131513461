"""What people look at: whether the nearest words make sense, and stay the same from run to run."""

from __future__ import annotations

import dataclasses
import itertools
import statistics
from pathlib import Path

import twins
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
    return Model(dataclasses.replace(model._trained, refined=None))


def neighbours(corpora: Corpora, seeds: range) -> Table:
    text, table = Corpus(corpora.wiki).prepare(), [["trainer", "steadiness, of 10", *_SHOWN]]
    for epochs, name in ((1, "one epoch"), (5, "five epochs")):
        refined = [Trainer(epochs=epochs, seed=seed).train(text) for seed in seeds]
        plain = list(map(_as_trained, refined))
        for title, runs in ((f"`cbow-lbl`, {name}", refined), ("the same, `refine=False`", plain)):
            pairs = (evaluate.steadiness(*pair)["bands"] for pair in itertools.pairwise(runs))
            shared = means([band["shared"] for band in bands] for bands in pairs)
            found = means(list(map(_measured(run, corpora).get, _SHOWN)) for run in runs)
            table.append([title, ", ".join(f"{n:.1f}" for n in shared), *found])
    return [*table, ["gensim CBOW, five epochs", "", *map(_gensims(corpora).get, _SHOWN)]]


def _twins_row(models: list[Model], planted: twins.Twins) -> list[str]:
    found = means(twins.found(vectors_of(model), planted) for model in models)
    cosines = means(twins.unrelated(vectors_of(model)) for model in models)
    return [", ".join(f"{n:.0f}" for n in found), ", ".join(f"{n:.2f}" for n in cosines)]


def _without_refining(model: Model) -> Model:
    return _as_trained(model).with_subwords(model.settings.subwords or False)


def twin_words(corpora: Corpora, seeds: range) -> Table:
    small = corpora.part_of(corpora.wiki, 16)
    runs = {
        corpora.wiki: {
            "`cbow-lbl`, one epoch": {},
            "five epochs": {"epochs": 5},
            "`subwords`": {"subwords": True},
            "dim 300": {"dim": 300},
            **{f"`{name}`": {"model": name} for name in ("d-cbow", "skip-lbl", "vlbl", "ivlbl")},
        },
        small: {"five epochs on 4M words": {"epochs": 5}},
    }
    table: Table = [["run", "twins: 6, 12, 25, 50 uses", "unrelated", "twins, `refine=False`"]]
    file = corpora.work / "twins.txt"
    for corpus, own in runs.items():
        planted = twins.plant(corpus, file, seed=0)
        text = Corpus(file).prepare()
        for title, settings in own.items():
            models = [Trainer(**{"epochs": 1} | settings, seed=n).train(text) for n in seeds]
            plain, _ = _twins_row(list(map(_without_refining, models)), planted)
            table.append([title, *_twins_row(models, planted), plain])
    return table


def lists(corpora: Corpora, seeds: range) -> Table:
    model = Trainer(epochs=1).train(corpora.wiki)
    columns = _nearest(model), _nearest(_as_trained(model)), _gensims(corpora)
    header = ["word", "`lbl`, one epoch", "the same, `refine=False`", "gensim CBOW, five epochs"]
    return [header, *([f"*{word}*", *(column[word] for column in columns)] for word in WORDS)]
