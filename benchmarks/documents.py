"""Vectors for documents, beside gensim's Doc2Vec: classifying reviews, and finding articles.

Reviews: vectors of dim 100 are learned from all 100,000 without labels. A logistic regression is
fitted on `train` and scored on `test`.
Articles: the first halves are trained on, and a second half looks for its own first half.
"""

from __future__ import annotations

import functools
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import doc2vec
import numpy as np
from corpora import Corpora
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from measure import REFERENCE, THREADS, Table, kept, means, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from lbl import Corpus, Trainer
from lbl._serving.neighbours import normalized


def errors(features: np.ndarray, table: dict[str, np.ndarray]) -> float:
    """On `test`, with the penalty that cross-validation chooses."""
    train, test = (table["split"] == part for part in ("train", "test"))
    is_dense, labels = isinstance(features, np.ndarray), table["label"]
    features = normalized(features) if is_dense else features
    classifier = LogisticRegression(solver="newton-cholesky" if is_dense else "liblinear")
    search = GridSearchCV(classifier, {"C": [1, 10, 100]}, cv=4).fit(features[train], labels[train])
    return 100 - 100 * search.score(features[test], labels[test])


def embedded(texts: np.ndarray, **settings: object) -> np.ndarray:
    prepared = Corpus(texts, tokenizer="words", lowercase=True).prepare(threads=THREADS)
    model = Trainer(threads=THREADS, progress=False, **settings).train(prepared)
    return model.embed(prepared, threads=THREADS)


def reviews(corpora: Corpora, seeds: range) -> Table:
    texts = (table := doc2vec.read_reviews(corpora.data))["text"]
    rows: Table = [["features", "errors, %", "seconds"]]
    for model in ("cbow-lbl", "d-cbow"):
        runs = [timed(functools.partial(embedded, texts, model=model, seed=n)) for n in seeds]
        mean = statistics.mean(errors(features, table) for _, features in runs)
        rows.append([f"`embed` of `{model}`", mean, statistics.median(took for took, _ in runs)])

    def tf_idf() -> dict:
        took, found = timed(
            lambda: TfidfVectorizer(sublinear_tf=True, min_df=5).fit_transform(texts)
        )
        return {"errors": errors(found, table), "seconds": took}

    best = texts, doc2vec.BEST, THREADS
    theirs = kept("gensim reviews", lambda: {"errors": errors(doc2vec.train(*best)[0], table)})
    rows.append(["gensim's best Doc2Vec", theirs["errors"], round(doc2vec.seconds(*best))])
    return [*rows, ["TF-IDF", *kept("tf-idf reviews", tf_idf).values()]]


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


def articles(corpora: Corpora, seeds: range) -> Table:
    """gensim ignores what follows a document's first 10,000 words, so halves are cut to that."""
    with corpora.wiki.open(encoding="utf-8") as file:
        whole = [list(map(sys.intern, line.split())) for line in file]
    firsts = [words[: len(words) // 2][:10_000] for words in whole]
    asked = np.random.default_rng(0).permutation(len(whole))[:2000]
    seconds = [" ".join(whole[i][len(whole[i]) // 2 :][:10_000]) for i in asked]

    def found(vectors: np.ndarray, compute: Callable) -> dict:
        took, queries = timed(functools.partial(compute, seconds))
        nearest = (queries @ normalized(vectors).T).argmax(axis=1)
        return {"found": 100 * (nearest == asked).mean(), "a second": len(asked) / took}

    prepared, runs = Corpus(firsts).prepare(), []
    for seed in seeds:
        model = Trainer("d-cbow", threads=THREADS, seed=seed, progress=False).train(prepared)
        infer, embed = (functools.partial(f, threads=THREADS) for f in (model.infer, model.embed))
        ways = (
            (embed(prepared), embed),
            (model.document_vectors, embed),
            (model.document_vectors, infer),
        )
        runs.append([list(found(*way).values()) for way in ways])
    names = [
        "`embed` | embedded",
        "`embed` | trained",
        "`infer` | trained",
        "gensim's DM | trained",
    ]
    theirs = kept("gensim articles", lambda: found(*gensims_finder(firsts, 1)))
    figures = [*map(means, zip(*runs, strict=True)), theirs.values()]
    header = [
        "the second half's vector",
        "among first halves that are",
        "found, %",
        "texts a second",
    ]
    rows = zip(names, figures, strict=True)
    return [header, *([name, share, round(speed)] for name, (share, speed) in rows)]
