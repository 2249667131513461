"""Programs that were written for gensim, run as they are and after `lbl.gensim.patch()`.

The table `packages` needs other people's packages, some of which pin an old numpy:

    pip install networkx python-louvain pygsp Levenshtein numba six "matchms<0.31"
    pip install --no-deps node2vec karateclub spec2vec
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from corpora import Corpora
from measure import THREADS, Table, accuracy, kept, timed, train

from lbl import evaluate


def from_file(corpora: Corpora, seed: int) -> tuple[float, float]:
    from gensim.models.word2vec import LineSentence, Word2Vec

    text = LineSentence(corpora.wiki)
    took, model = timed(lambda: Word2Vec(text, workers=THREADS, seed=seed))
    return accuracy(model.wv, corpora.data), took


def from_lists(corpora: Corpora, seed: int) -> tuple[float, float]:
    from gensim.models import Word2Vec

    with corpora.wiki.open(encoding="utf-8") as file:
        sentences = [list(map(sys.intern, line.split())) for line in file]
    took, model = timed(lambda: Word2Vec(sentences, workers=THREADS, seed=seed))
    return accuracy(model.wv, corpora.data), took


def reviews(corpora: Corpora, seed: int) -> tuple[float, float]:
    import doc2vec
    import documents
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    from lbl import Corpus

    table = doc2vec.read_reviews(corpora.data)
    tokens = Corpus(table["text"], tokenizer="words", lowercase=True).prepare()
    tagged = [TaggedDocument(words, [number]) for number, words in enumerate(tokens)]
    took, model = timed(lambda: Doc2Vec(tagged, workers=THREADS, seed=seed))
    return 100 - documents.errors(model.dv.vectors, table), took


def german(corpora: Corpora, seed: int) -> tuple[float, float]:
    from gensim.models import FastText
    from gensim.models.word2vec import LineSentence

    text = LineSentence(corpora.german)
    took, model = timed(lambda: FastText(text, workers=THREADS, seed=seed))
    questions = corpora.data / "german" / "syntactic-analogies.txt"
    return evaluate.analogies(model.wv, questions, restrict=0)["overall"]["accuracy"], took


def _graph(corpora: Corpora) -> tuple[object, np.ndarray]:
    import networkx

    edges, labels = (
        np.loadtxt(corpora.data / "graph" / f"{n}.txt", int) for n in ("edges", "labels")
    )
    return networkx.Graph(edges.tolist()), labels[labels[:, 0].argsort(), 1]


def _classified(vectors: np.ndarray, labels: np.ndarray) -> float:
    """Over five random halves."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import ShuffleSplit, cross_val_score
    from sklearn.preprocessing import normalize

    halves = ShuffleSplit(5, train_size=0.5, random_state=0)
    classifier = LogisticRegression(C=10, max_iter=1000)
    return 100 * cross_val_score(classifier, normalize(vectors), labels, cv=halves).mean()


def node2vec(corpora: Corpora, seed: int) -> tuple[float, float]:
    from node2vec import Node2Vec

    graph, labels = _graph(corpora)
    walker = Node2Vec(graph, quiet=True, seed=seed)
    took, model = timed(lambda: walker.fit(workers=THREADS, min_count=1, seed=seed))
    return _classified(model.wv[list(map(str, range(len(labels))))], labels), took


def deepwalk(corpora: Corpora, seed: int) -> tuple[float, float]:
    """The time is that of training alone, without the walks."""
    from karateclub.node_embedding.neighbourhood import deepwalk as module

    graph, labels = _graph(corpora)
    word2vec = module.Word2Vec
    times = []

    def timed_word2vec(*values: object, **keywords: object) -> object:
        took, model = timed(lambda: word2vec(*values, **keywords))
        times.append(took)
        return model

    module.Word2Vec = timed_word2vec
    (walker := module.DeepWalk(workers=THREADS, seed=seed)).fit(graph)
    return _classified(walker.get_embedding(), labels), times[0]


def spec2vec(corpora: Corpora, seed: int) -> tuple[float, float]:
    """Made-up spectra, each with some of its family's peaks and some at random. The score is how
    often the model that a callback saved puts two spectra of one family nearest to each other."""
    import gensim
    from matchms import Spectrum
    from spec2vec import SpectrumDocument, calc_vector
    from spec2vec.model_building import train_new_word2vec_model

    rng = np.random.default_rng(seed)
    families = rng.uniform(50, 500, (200, 40))
    documents = []
    for number in range(2000):
        own = rng.choice(families[number % len(families)], 8, replace=False)
        peaks = np.sort(np.append(own, rng.uniform(50, 500, 30)))
        spectrum = Spectrum(peaks, np.ones(len(peaks)), metadata_harmonization=False)
        documents.append(SpectrumDocument(spectrum, n_decimals=2))
    file = str(corpora.work / "spectra.model")
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        train_new_word2vec_model(documents, [5, 15], file, workers=THREADS)
    took = time.perf_counter() - began
    model = gensim.models.Word2Vec.load(file)
    vectors = np.array([calc_vector(model, document) for document in documents])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    return 100 * np.mean((nearest - np.arange(len(vectors))) % len(families) == 0), took


OWN_PROGRAMS = {
    "`Word2Vec(LineSentence(...))`": from_file,
    "`Word2Vec` from lists": from_lists,
    "`Doc2Vec`, reviews": reviews,
    "`FastText`, German": german,
}
PACKAGES = {
    "node2vec": node2vec,
    "karateclub's DeepWalk": deepwalk,
    "spec2vec": spec2vec,
}
PROGRAMS = OWN_PROGRAMS | PACKAGES


def _run(corpora: Corpora, side: str, name: str, seed: int) -> dict:
    line = [sys.executable, __file__, corpora.data, corpora.work, side, name, str(seed)]
    return json.loads(subprocess.check_output(line).splitlines()[-1])


def _table(corpora: Corpora, seeds: range, names: list[str]) -> Table:
    table: Table = [["program", "score", "gensim's score", "seconds", "gensim's seconds"]]
    for name in names:
        ours = [_run(corpora, "lbl", name, seed) for seed in seeds]
        theirs = {"score": "", "seconds": ""}
        if PROGRAMS[name] is not from_file:  # too slow in gensim; the table `speed` has it
            theirs = kept(f"gensim {name}", functools.partial(_run, corpora, "gensim", name, 1))
        score = statistics.mean(run["score"] for run in ours)
        took = statistics.median(run["seconds"] for run in ours)
        table.append([name, score, theirs["score"], took, theirs["seconds"]])
    return table


def switching(corpora: Corpora, seeds: range) -> Table:
    table = _table(corpora, seeds, list(OWN_PROGRAMS))
    took = train(corpora.wiki, corpora.output).seconds
    return [*table, ["`lbl-train`", accuracy(corpora.output, corpora.data), "", took, ""]]


def packages(corpora: Corpora, seeds: range) -> Table:
    return _table(corpora, seeds, list(PACKAGES))


if __name__ == "__main__":
    data, work, side, name, seed = sys.argv[1:]
    if side == "lbl":
        import lbl.gensim

        lbl.gensim.patch()
    score, seconds = PROGRAMS[name](Corpora(Path(data), Path(work)), int(seed))
    print(json.dumps({"score": float(score), "seconds": seconds}))
