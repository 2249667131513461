"""Items and graphs, beside gensim.

Shoppers: each one's last item is held out, and the others are ranked by their cosine to the item
before it. Graph: random walks are trained on, and the pages classified from their vectors.
Both sides try as many settings, on data that the final score does not use: the item before the
last, or other pages. The winners then run in turn, from the file to the vectors.
"""

from __future__ import annotations

import argparse
import functools
import json
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from corpora import Corpora, parse_with_corpora
from gensim.models import KeyedVectors, Word2Vec
from measure import print_header, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from lbl import Corpus, Trainer

THREADS = 2
Vectors = KeyedVectors
SHOPPERS = {
    "lbl": [
        {},
        {"epochs": 5},
        {"epochs": 30},
        {"noise_power": 0.75},
        {"noise_power": -0.5},
        {"window": 2},
        {"window": 10, "window_weights": "linear"},
        {"sample": 0},
        {"model": "d-cbow"},
        {"model": "skip-lbl"},
    ],
    "gensim": [
        {"sg": sg, "window": window, "epochs": epochs, "ns_exponent": power, "alpha": alpha}
        for sg, window, epochs, power, alpha in [
            (1, 5, 20, 0.75, 0.025),
            (1, 5, 20, 0, 0.05),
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
        {"model": "cbow-lbl", "epochs": 1, "window": 20, "sample": 3e-5},
        {"model": "ivlbl", "epochs": 1, "window": 10, "sample": 3e-5},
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
            return np.array([vectors.get_vector(f"p{page}", norm=True) for page in pages[:, 0]])

        classifier = LogisticRegression(C=10, max_iter=1000)
        if is_test:
            return 100 * classifier.fit(features(tuning), tuning[:, 1]).score(
                features(test), test[:, 1]
            )
        return 100 * cross_val_score(classifier, features(tuning), tuning[:, 1]).mean()

    return [(file, functools.partial(accuracy, is_test=is_test)) for is_test in (False, True)]


def main() -> None:
    tasks = {"shoppers": (shoppers, SHOPPERS), "graph": (graph, GRAPH)}
    trainers = {"lbl": train_lbl, "gensim": train_gensim}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--rounds", type=int, default=3)
    args, corpora = parse_with_corpora(parser)
    warnings.filterwarnings("ignore", "The least populated class")

    for task in args.tasks:
        make, candidates = tasks[task]
        (tuning_file, tuning_score), (file, score) = make(corpora)
        kept = corpora.work / f"{task}-gensim.json"  # its trials are slow, and do not change
        trials, best = json.loads(kept.read_text()) if kept.exists() else {}, {}
        print_header([task, "settings", "score in tuning"])
        for name, train in trainers.items():
            for settings in candidates[name]:
                if name == "lbl" or str(settings) not in trials:
                    trials[str(settings)] = tuning_score(train(tuning_file, settings)())
                print_row([name, settings, f"{trials[str(settings)]:.2f}"])
            best[name] = max(candidates[name], key=lambda settings: trials[str(settings)])
        kept.write_text(json.dumps(trials))

        results: dict[str, list[tuple[float, float]]] = {name: [] for name in trainers}
        for seed in range(1, args.rounds + 1):
            for name, train in trainers.items():
                began = time.perf_counter()
                vectors = train(file, best[name] | {"seed": seed})
                results[name].append((time.perf_counter() - began, score(vectors())))
        print_header([task, "the best settings", "median seconds", "mean score"])
        for name, runs in results.items() if args.rounds else ():
            seconds, scores = zip(*runs, strict=True)
            figures = statistics.median(seconds), statistics.mean(scores)
            print_row([name, best[name], *(f"{figure:.2f}" for figure in figures)])


if __name__ == "__main__":
    main()
