"""Items and graphs, beside gensim.

Shoppers: each one's last item is held out, and the others are ranked by their cosine to the item
before it. Graph: random walks are trained on, and the pages classified from their vectors.
Both sides try as many settings, on data that the final score does not use: the item before the
last, or other pages. `python items.py DATA` repeats those trials, whose winners come first below.
"""

from __future__ import annotations

import functools
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from corpora import Corpora
from gensim.models import KeyedVectors, Word2Vec
from measure import THREADS, Table, kept, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize

from lbl import Corpus, Trainer

Vectors = KeyedVectors
SHOPPERS = {
    "lbl": [
        {"model": "cbow-lbl"},
        {"model": "d-cbow"},
        {"epochs": 5},
        {"epochs": 30},
        {"noise_power": 0.75},
        {"noise_power": -0.5},
        {"window": 2},
        {"window": 10, "window_weights": "linear"},
        {"sample": 0},
        {"model": "skip-lbl"},
    ],
    "gensim": [
        {"sg": sg, "window": window, "epochs": epochs, "ns_exponent": power, "alpha": alpha}
        for sg, window, epochs, power, alpha in [
            (1, 5, 20, 0, 0.05),
            (1, 5, 20, 0.75, 0.025),
            (1, 3, 20, -0.5, 0.05),
            (1, 10, 20, -0.5, 0.05),
            (1, 5, 50, -0.5, 0.025),
            (1, 3, 50, 0.25, 0.025),
            (1, 10, 10, 0, 0.05),
            (0, 5, 50, 0, 0.1),
            (0, 10, 50, 0.75, 0.05),
            (0, 3, 100, -0.5, 0.05),
        ]
    ],
}
GRAPH = {
    "lbl": [
        {"model": "ivlbl", "epochs": 1, "window": 10, "sample": 3e-5},
        {"model": "cbow-lbl", "epochs": 1, "window": 20, "sample": 3e-5},
        {"model": "ivlbl", "epochs": 1, "window": 10, "sample": 1e-4, "noise": 4},
        {"model": "ivlbl", "epochs": 1, "window": 20, "sample": 1e-4, "noise": 4},
    ],
    "gensim": [
        {"sg": 1, "window": 10, "epochs": 1},
        {"sg": 1, "window": 5, "epochs": 1},
        {"sg": 1, "window": 10, "epochs": 1, "alpha": 0.05, "sample": 0},
        {"sg": 1, "window": 5, "epochs": 3},
    ],
}


def train_lbl(file: Path, settings: dict) -> Callable[[], Vectors]:
    model = Trainer(threads=THREADS, progress=False, **settings).train(Corpus(file, separator=" "))
    return model.to_gensim


def train_gensim(file: Path, settings: dict) -> Callable[[], Vectors]:
    documents = [line.split() for line in file.read_text().splitlines()]
    model = Word2Vec(documents, min_count=1, workers=THREADS, **settings)
    return lambda: model.wv


def written(path: Path, documents: Iterable[Iterable[str]]) -> Path:
    path.write_text("".join(" ".join(items) + "\n" for items in documents))
    return path


def hits(vectors: Vectors, pairs: list[list[str]]) -> float:
    """How often the second of a pair is among the first's ten nearest. An unknown one is a miss."""
    units, index = vectors.get_normed_vectors(), vectors.key_to_index
    known = np.array([(index[a], index[b]) for a, b in pairs if a in index and b in index])
    found = 0
    for some in np.array_split(known, 20):
        cosines, rows = units[some[:, 0]] @ units.T, np.arange(len(some))
        cosines[rows, some[:, 0]] = -2
        found += ((cosines >= cosines[rows, some[:, 1], None]).sum(1) <= 10).sum()
    return 100 * found / len(pairs)


def shoppers(corpora: Corpora) -> list[tuple[Path, Callable[[Vectors], float]]]:
    """The text and the score for tuning, and then those for the test."""
    lines = (corpora.data / "items" / "beauty.txt").read_text().splitlines()
    histories = [[f"i{item}" for item in line.split()[1:]] for line in lines]
    return [
        (
            written(corpora.work / f"shoppers-{held}.txt", (items[:-held] for items in histories)),
            functools.partial(hits, pairs=[items[-held - 1 :][:2] for items in histories]),
        )
        for held in (2, 1)
    ]


def walks(edges: np.ndarray, each: int = 80, length: int = 40) -> np.ndarray:
    """DeepWalk's numbers of walks from each page, and of steps. A link leads both ways."""
    links = np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0)
    starts, rng = np.searchsorted(links[:, 0], np.arange(links.max() + 2)), np.random.default_rng(0)
    steps = [np.concatenate([rng.permutation(np.unique(links)) for _ in range(each)])]
    while len(steps) < length:
        steps.append(links[rng.integers(starts[steps[-1]], starts[steps[-1] + 1]), 1])
    return np.stack(steps, axis=1)


def graph(corpora: Corpora) -> list[tuple[Path, Callable[[Vectors], float]]]:
    folder = corpora.data / "graph"
    edges, labels = (np.loadtxt(folder / name, int) for name in ("edges.txt", "labels.txt"))
    file = written(
        corpora.work / "walks.txt", ([f"p{n}" for n in w] for w in walks(edges).tolist())
    )
    tuning, test = np.split(np.random.default_rng(0).permutation(labels), [len(labels) // 2])

    def accuracy(vectors: Vectors, is_test: bool) -> float:
        def features(pages: np.ndarray) -> np.ndarray:
            return normalize([vectors[f"p{page}"] for page in pages[:, 0]])

        classifier = LogisticRegression(C=10, max_iter=1000)
        if is_test:
            return 100 * classifier.fit(features(tuning), tuning[:, 1]).score(
                features(test), test[:, 1]
            )
        return 100 * cross_val_score(classifier, features(tuning), tuning[:, 1]).mean()

    return [(file, functools.partial(accuracy, is_test=is_test)) for is_test in (False, True)]


TASKS = {shoppers: SHOPPERS, graph: GRAPH}
TRAINERS = {"lbl": train_lbl, "gensim": train_gensim}
warnings.filterwarnings("ignore", "The least populated class")


def items(corpora: Corpora, seeds: range) -> Table:
    table: Table = [["task", "trainer", "score, %", "seconds"]]
    for task, candidates in TASKS.items():
        file, score = task(corpora)[1]

        def measure(name: str, seed: int, file=file, score=score, best=candidates) -> dict:
            took, vectors = timed(lambda: TRAINERS[name](file, best[name][0] | {"seed": seed}))
            return {"score": score(vectors()), "seconds": took}

        ours = [measure("lbl", seed) for seed in seeds]
        theirs = kept(f"gensim {task.__name__}", functools.partial(measure, "gensim", 1))
        mean = statistics.mean(run["score"] for run in ours)
        took = statistics.median(run["seconds"] for run in ours)
        table.append([task.__name__, f"`{candidates['lbl'][0]['model']}`", mean, took])
        table.append([task.__name__, "gensim's skip-gram", theirs["score"], theirs["seconds"]])
    return table


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for task, candidates in TASKS.items():
            file, score = task(Corpora(Path(sys.argv[1]), Path(folder)))[0]
            for name, train in TRAINERS.items():
                for settings in candidates[name]:
                    print(task.__name__, name, settings, f"{score(train(file, settings)()):.2f}")
