"""Whether an article's inferred second half finds its trained first half, beside gensim's Doc2Vec.

All trainers have the reference run's settings, and as many passes in inference as in training.
gensim has alpha 0.05, and infers on as many threads as lbl. It ignores what follows a document's
first 10,000 words, so halves are cut to that length for all.
"""

from __future__ import annotations

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from measure import REFERENCE, print_header, print_row

from lbl import Trainer
from lbl._model.neighbours import normalized

Texts = list[list[str]]
Trained = tuple[np.ndarray, Callable[[Texts], np.ndarray]]  # the documents' vectors, and `infer`


def train_lbl(texts: Texts, args: argparse.Namespace) -> Trained:
    model = Trainer("d-cbow", epochs=args.epochs, threads=args.threads, **REFERENCE).train(texts)
    settings = {"epochs": args.epochs, "threads": args.threads}
    return model.document_vectors, lambda new: model.infer(new, **settings)


def train_gensim(texts: Texts, args: argparse.Namespace, dm: int) -> Trained:
    model = Doc2Vec(
        [TaggedDocument(words, [number]) for number, words in enumerate(texts)],
        dm=dm,
        alpha=0.05,
        epochs=args.epochs,
        workers=args.threads,
        negative=REFERENCE["noise"],
        **{name: REFERENCE[name] for name in ("window", "sample", "min_count")},
    )

    def infer(new: Texts) -> np.ndarray:
        with ThreadPoolExecutor(args.threads) as pool:
            return np.array(list(pool.map(model.infer_vector, new)))

    return model.dv.vectors, infer


def main() -> None:
    trainers = {
        "d-cbow": train_lbl,
        "gensim-dm": lambda texts, args: train_gensim(texts, args, 1),
        "gensim-dbow": lambda texts, args: train_gensim(texts, args, 0),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one article a line")
    parser.add_argument("--trainers", nargs="+", choices=trainers, default=list(trainers))
    parser.add_argument("--every", type=int, default=1, help="take one article in so many")
    parser.add_argument("--queries", type=int, default=2000, help="second halves to infer")
    for name, default in {"epochs": 5, "threads": 2, "rounds": 4}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    with open(args.corpus, encoding="utf-8") as file:
        lines = itertools.islice(file, 0, None, args.every)
        articles = [list(map(sys.intern, line.split())) for line in lines]
    firsts = [words[: len(words) // 2][:10_000] for words in articles]
    asked = np.random.default_rng(0).permutation(len(articles))[: args.queries]
    trained = {name: trainers[name](firsts, args) for name in args.trainers}
    found, seconds = dict.fromkeys(trained, 0), dict.fromkeys(trained, 0.0)
    for batch in np.array_split(asked, args.rounds):
        halves = [articles[i][len(articles[i]) // 2 :][:10_000] for i in batch]
        for name, (vectors, infer) in trained.items():
            began = time.perf_counter()
            inferred = infer(halves)
            seconds[name] += time.perf_counter() - began
            found[name] += ((inferred @ normalized(vectors).T).argmax(axis=1) == batch).sum()

    print(f"{len(asked):,} second halves, among the first halves of {len(articles):,} articles")
    print_header(["trainer", "percent at rank 1", "documents inferred a second"])
    for name in trained:
        print_row([name, 100 * found[name] / len(asked), round(len(asked) / seconds[name])])


if __name__ == "__main__":
    main()
