"""Vectors for documents, beside gensim's Doc2Vec: classifying reviews, and finding articles.

Reviews: vectors of dim 100 are learned from all 100,000 without labels. A logistic regression is
fitted on `train` and scored on `test`. Settings are chosen by cross-validation on `train`.
Articles: the first halves are trained on, and a second half looks for its own first half.
"""

from __future__ import annotations

import argparse
import functools
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import doc2vec
import numpy as np
from corpora import Corpora, parse_with_corpora
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from measure import REFERENCE, print_header, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from lbl import Corpus, Model, Trainer
from lbl._model.neighbours import normalized

THREADS = 2
CANDIDATES = [
    {"model": "d-cbow"},
    {"model": "d-cbow", "epochs": 10, "window": 2},
    {"model": "d-cbow", "epochs": 20, "window": 2, "min_count": 10},
]


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def reviews(corpora: Corpora, args: argparse.Namespace) -> None:
    table = doc2vec.read_reviews(corpora.data)
    texts, labels = table["text"], table["label"]
    train, test = (table["split"] == part for part in ("train", "test"))

    def errors(features: np.ndarray) -> list[float]:
        """In cross-validation, which also chooses the penalty, and on `test`."""
        is_dense = isinstance(features, np.ndarray)
        features = normalized(features) if is_dense else features
        classifier = LogisticRegression(solver="newton-cholesky" if is_dense else "liblinear")
        search = GridSearchCV(classifier, {"C": [1, 10, 100]}, cv=4).fit(
            features[train], labels[train]
        )
        return [
            100 - 100 * search.best_score_,
            100 - 100 * search.score(features[test], labels[test]),
        ]

    def embedded(settings: dict) -> tuple[Model, np.ndarray]:
        prepared = Corpus(texts, tokenizer="words", lowercase=True).prepare(threads=THREADS)
        model = Trainer(threads=THREADS, progress=False, **settings).train(prepared)
        return model, model.embed(prepared, threads=THREADS)

    def report(name: str, settings: object, features: np.ndarray, seconds: object = "") -> float:
        found = errors(features)
        print_row([name, settings, seconds, *(f"{percent:.2f}" for percent in found)])
        return found[0]

    print_header(["features", "settings", "seconds", "errors on train's folds", "errors on test"])
    seconds, weights = timed(
        lambda: TfidfVectorizer(sublinear_tf=True, min_df=5).fit_transform(texts)
    )
    report("TF-IDF", f"{weights.shape[1]:,} words", weights, seconds)
    tried = [
        (report(name, s, doc2vec.kept_vectors(texts, s, THREADS, corpora.work)), number, s)
        for name, candidates in doc2vec.CANDIDATES.items()
        for number, s in enumerate(candidates)
    ]
    for settings in CANDIDATES:
        seconds, (model, features) = timed(functools.partial(embedded, settings))
        report("embed", settings, features, seconds)
        if settings == {"model": "d-cbow"}:
            report("trained documents", settings, model.document_vectors)
            report("inferred again", settings, model.infer(texts, threads=THREADS))
    ours, theirs = [], []
    for seed in range(1, args.rounds + 1):
        seconds, (_, features) = timed(functools.partial(embedded, {"seed": seed}))
        report("embed", f"the defaults, seed {seed}", features, seconds)
        ours.append(seconds)
        if seed == (args.rounds + 1) // 2:
            theirs.append(doc2vec.seconds(texts, min(tried)[2], THREADS))
    ratio = theirs[0] / statistics.median(ours)
    print(f"\ngensim's best takes {theirs[0]:.0f} s, {ratio:.1f} times as long")


def gensims_finder(firsts: list[list[str]], dm: int) -> tuple[np.ndarray, Callable]:
    model = Doc2Vec(
        [TaggedDocument(words, [number]) for number, words in enumerate(firsts)],
        dm=dm,
        alpha=0.05,
        epochs=5,
        workers=THREADS,
        negative=REFERENCE["noise"],
        **{name: REFERENCE[name] for name in ("window", "sample", "min_count")},
    )

    def infer(new: list[str]) -> np.ndarray:
        with ThreadPoolExecutor(THREADS) as pool:
            return np.array(list(pool.map(model.infer_vector, map(str.split, new))))

    return model.dv.vectors, infer


def articles(corpora: Corpora, args: argparse.Namespace) -> None:
    """gensim ignores what follows a document's first 10,000 words, so halves are cut to that."""
    with corpora.wiki.open(encoding="utf-8") as file:
        whole = [list(map(sys.intern, line.split())) for line in file]
    firsts = [words[: len(words) // 2][:10_000] for words in whole]
    asked = np.random.default_rng(0).permutation(len(whole))[:2000]
    seconds = [" ".join(whole[i][len(whole[i]) // 2 :][:10_000]) for i in asked]
    prepared = Corpus(firsts).prepare()
    model = Trainer("d-cbow", threads=THREADS, progress=False, **REFERENCE).train(prepared)
    infer, embed = (functools.partial(f, threads=THREADS) for f in (model.infer, model.embed))
    finders = {
        "embed, among embedded": (embed(prepared), embed),
        "embed, among trained": (model.document_vectors, embed),
        "infer, among trained": (model.document_vectors, infer),
        "infer, among inferred again": (infer(prepared), infer),
    }
    if args.gensim:
        finders |= {
            "gensim's DM": gensims_finder(firsts, 1),
            "gensim's DBOW": gensims_finder(firsts, 0),
        }
    found, speeds = {}, {name: [] for name in finders}
    for _ in range(args.rounds):
        for name, (vectors, compute) in finders.items():
            took, queries = timed(functools.partial(compute, seconds))
            found[name] = 100 * ((queries @ normalized(vectors).T).argmax(axis=1) == asked).mean()
            speeds[name].append(len(asked) / took)
    print_header(["2,000 second halves", "percent at rank 1", "documents a second, from text"])
    for name in finders:
        print_row([name, found[name], round(statistics.median(speeds[name]))])
    ready = Corpus(seconds).prepare()
    ratios = [
        timed(lambda: infer(ready))[0] / timed(lambda: embed(ready))[0] for _ in range(args.rounds)
    ]
    print(
        f"\nFrom a prepared corpus, embed is {statistics.median(ratios):.1f} times as fast as infer"
    )


def main() -> None:
    tasks = {"reviews": reviews, "articles": articles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gensim", action="store_true", help="on the articles too, which is slow")
    args, corpora = parse_with_corpora(parser)
    for task in args.tasks:
        tasks[task](corpora, args)


if __name__ == "__main__":
    main()
