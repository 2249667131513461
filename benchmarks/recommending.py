"""Recommending the next purchase, beside three other methods.

Each shopper's last item is held out. All other items that the shopper lacks are ranked, and the
scores are how often it is in the top ten, and nDCG at ten.

`python recommending.py DATA` tunes each method on the last item but one, with the same search: five
numbers, each tried in turn at four other values. The winners come first in `SPACES`.
"""

from __future__ import annotations

import functools
import statistics
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
from corpora import Corpora
from implicit.als import AlternatingLeastSquares
from measure import THREADS, Table, means, timed
from scipy import sparse
from threadpoolctl import threadpool_limits

from lbl import Corpus, Model, Trainer, Vectors
from lbl._serving.recommend_tuning import TUNING

Histories = list[list[int]]
TOP = 10
SHOPPERS_AT_ONCE = 2000
ROUNDS = 5
PUBLISHED = ["SASRec, a transformer (published, not measured here)", 9.2, 5.3, ""]
SPACES = {
    "`recommend`": {
        "temperature": [TUNING.temperature, 0.1, 0.15, 0.25, 0.3],
        "popularity": [TUNING.popularity, 0, 0.02, 0.04, 0.08],
        "decay": [TUNING.decay, 0.2, 0.3, 0.5, 0.7],
        "floor": [TUNING.floor, 0, 0.01, 0.05, 0.1],
        "rarity_power": [TUNING.rarity_power, 0, 0.2, 0.5, 0.7],
    },
    "counts of what follows what": {
        "reach": [30, 1, 3, 5, 10],
        "backwards": [0.25, 0, 0.5, 0.75, 1],
        "decay": [0.5, 0, 0.3, 0.7, 0.9],
        "source_power": [0.25, 0, 0.5, 0.75, 1],
        "target_power": [0, -0.2, 0.15, 0.3, 0.5],
    },
    "implicit's ALS": {
        "factors": [256, 32, 64, 128, 512],
        "alpha": [100, 3, 10, 30, 300],
        "regularization": [100, 1, 10, 30, 300],
        "decay": [0.5, 0.2, 0.35, 0.7, 1],
        "floor": [0.1, 0.01, 0.03, 0.3, 1],
    },
}


def held_out(corpora: Corpora, from_end: int) -> tuple[Histories, np.ndarray]:
    """Returns the histories up to an item near their ends, and that item of each."""
    lines = (corpora.data / "items" / "beauty.txt").read_text().splitlines()
    whole = [list(map(int, line.split()[1:])) for line in lines]
    return [items[:-from_end] for items in whole], np.array([items[-from_end] for items in whole])


def scores(guesses: np.ndarray, answers: np.ndarray) -> list[float]:
    hits = guesses == answers[:, None]
    gains = hits / np.log2(np.arange(2, TOP + 2))
    return [100 * float(hits.any(axis=1).mean()), 100 * float(gains.sum(axis=1).mean())]


def by_age(histories: Histories, weight: Callable[[np.ndarray], np.ndarray]) -> sparse.csr_matrix:
    """Returns a matrix of shoppers by items. The last item has the age 0."""
    shoppers = np.arange(len(histories)).repeat(list(map(len, histories)))
    ages = np.concatenate([np.arange(len(items))[::-1] for items in histories])
    return sparse.csr_matrix((weight(ages), (shoppers, np.concatenate(histories))), dtype="f4")


def best_unowned(histories: Histories, score: Callable[[slice], np.ndarray]) -> np.ndarray:
    owned = by_age(histories, np.ones_like)
    guesses = []
    for start in range(0, len(histories), SHOPPERS_AT_ONCE):
        some = slice(start, start + SHOPPERS_AT_ONCE)
        losses = -score(some)
        losses[owned[some].nonzero()] = np.inf
        best = losses.argpartition(TOP)[:, :TOP]
        guesses.append(np.take_along_axis(best, np.take_along_axis(losses, best, 1).argsort(), 1))
    return np.concatenate(guesses)


def most_popular(histories: Histories, seed: int) -> np.ndarray:
    counts = np.bincount(np.concatenate(histories)).astype("f4")
    return best_unowned(histories, lambda some: np.tile(counts, (len(histories[some]), 1)))


def followers(histories: Histories, seed: int, **tuned: float) -> np.ndarray:
    """Each item of a history votes for those that others bought soon after it, or before it. The
    most bought break ties."""
    items = np.concatenate(histories)
    shoppers = np.arange(len(histories)).repeat(list(map(len, histories)))
    counts = np.bincount(items) + 1.0
    after = sparse.csr_matrix((len(counts), len(counts)))
    for gap in range(1, int(tuned["reach"]) + 1):
        firsts = np.flatnonzero(shoppers[:-gap] == shoppers[gap:])
        pairs = (items[firsts], items[firsts + gap])
        after += sparse.csr_matrix((np.full(len(firsts), gap**-0.5), pairs), after.shape)
    votes = after + tuned["backwards"] * after.T
    votes = sparse.diags(counts ** -tuned["source_power"]) @ votes
    votes = votes @ sparse.diags(counts ** -tuned["target_power"])
    voters = by_age(histories, lambda ages: tuned["decay"] ** ages)
    return best_unowned(histories, lambda some: (voters[some] @ votes).toarray() + 1e-12 * counts)


def als(histories: Histories, seed: int, decay: float, floor: float, **tuned: float) -> np.ndarray:
    """ALS knows no order, so recent purchases are given more confidence."""
    confidence = by_age(histories, lambda ages: decay**ages + floor)
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(num_threads=THREADS, random_state=seed, **tuned)
        model.fit(confidence, show_progress=False)
    return best_unowned(histories, lambda some: model.user_factors[some] @ model.item_factors.T)


def trained(histories: Histories, seed: int) -> Model:
    lines = (" ".join(map(str, items)) for items in histories)
    return Trainer(threads=THREADS, seed=seed, progress=False).train(Corpus(lines, separator=" "))


def by_vectors(histories: Histories, seed: int, **tuned: float) -> np.ndarray:
    model = trained(histories, seed)
    with mock.patch.dict(vars(TUNING), tuned):
        rows, _ = model.recommend(histories, topn=TOP)
    return np.array(model.words, int)[rows]


METHODS = dict(zip(SPACES, (by_vectors, followers, als), strict=True))
METHODS["the most popular items"] = most_popular


def winners(name: str) -> dict[str, float]:
    return {number: values[0] for number, values in SPACES.get(name, {}).items()}


def recommending(corpora: Corpora, seeds: range) -> Table:
    histories, answers = held_out(corpora, 1)
    table: Table = [["method", "in the top ten, %", "nDCG", "seconds"]]
    for name, method in METHODS.items():
        runs = [
            timed(functools.partial(method, histories, seed, **winners(name))) for seed in seeds
        ]
        took = statistics.median(seconds for seconds, _ in runs)
        table.append([name, *means(scores(guesses, answers) for _, guesses in runs), took])
    return [*table, PUBLISHED]


def peak_mb(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def recommending_time(corpora: Corpora, seeds: range) -> Table:
    """From a mapped file, in interleaved rounds."""
    numbered, _ = held_out(corpora, 1)
    trained(numbered, 1).save_vectors(corpora.work / "shop.vectors")
    vectors = Vectors.load(corpora.work / "shop.vectors")
    histories = [list(map(str, items)) for items in numbered]
    last_items = [items[-1] for items in histories]
    purchases = [item for items in histories for item in items]
    calls = {
        "`nearest`, for all shoppers' last items": lambda: vectors.nearest(last_items),
        "`recommend`, for all shoppers": lambda: vectors.recommend(histories),
        "for one history of 100 items": lambda: vectors.recommend([purchases[:100]]),
        "for one of 100,000": lambda: vectors.recommend([purchases[:100_000]]),
    }
    rounds = [[timed(call)[0] for call in calls.values()] for _ in range(ROUNDS)]
    table: Table = [["call", "ms", "peak MB"]]
    for (name, call), seconds in zip(calls.items(), zip(*rounds, strict=True), strict=True):
        table.append([name, round(1000 * statistics.median(seconds)), round(peak_mb(call))])
    return table


def tune(name: str, histories: Histories, answers: np.ndarray) -> None:
    """Prints each trial. The better of two is the one with the higher sum of the two scores."""

    def tried(numbers: dict[str, float]) -> float:
        found, gain = scores(METHODS[name](histories, 1, **numbers), answers)
        print(name, numbers, f"{found:.2f} {gain:.2f}", flush=True)
        return found + gain

    best = winners(name)
    best_score = tried(best)
    for number, values in SPACES[name].items():
        for value in values[1:]:
            score = tried(best | {number: value})
            if score > best_score:
                best |= {number: value}
                best_score = score
    print(name, "chooses", best)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for method_name in sys.argv[2:] or SPACES:
            tune(method_name, *held_out(Corpora(Path(sys.argv[1]), Path(folder)), 2))
