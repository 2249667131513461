"""What the choice of a model and a window does to the neighbours, and how much chance does.

Each row is the reference run but for what it names. WS-353 rates how related two words are, and
SimLex-999 how well one stands in for the other.
"""

from __future__ import annotations

import argparse
import statistics
import timeit

from corpora import parse_with_corpora
from measure import REFERENCE, SCORES, print_header, print_row, scores

from lbl import Corpus, Model, Trainer

CHOICES = [
    ("vlbl", 1),
    ("cbow-lbl", 2),
    ("cbow-lbl", 5),
    ("cbow-lbl", 15),
    ("d-cbow", 5),
    ("ivlbl", 15),
]


def shared_neighbours(one: Model, other: Model, words: list[str]) -> float:
    def nearest(model: Model, word: str) -> set[str]:
        return {found for found, _ in model.most_similar(word)}

    return statistics.mean(len(nearest(one, word) & nearest(other, word)) for word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--word", default="coffee")
    args, corpora = parse_with_corpora(parser)
    prepared = Corpus(corpora.wiki).prepare()

    def train(model: str = "cbow-lbl", **settings: int) -> Model:
        return Trainer(model, epochs=1, threads=2, **REFERENCE | settings).train(prepared)

    print_header(["model", "window", *SCORES, f"nearest to {args.word}"])
    for name, window in CHOICES:
        model = train(name, window=window)
        nearest = ", ".join(word for word, _ in model.most_similar(args.word, topn=6))
        print_row([name, window, *scores(model, corpora.data), nearest])

    first, others = train(), {"the same seed": train(), "another seed": train(seed=2)}
    ranges = [(0, 1000), (1000, 10_000), (10_000, 50_000), (50_000, len(first))]
    print_header(["of ten neighbours, shared with", *(f"words {a:,} to {b:,}" for a, b in ranges)])
    for name, other in others.items():
        samples = (first.words[a : b : (b - a) // 200] for a, b in ranges)
        print_row([name, *(shared_neighbours(first, other, words) for words in samples)])

    sides = first, first.to_gensim()
    rounds = [
        [timeit.timeit(lambda s=s: s.most_similar("king"), number=20) for s in sides]
        for _ in range(15)
    ]
    ratio = statistics.median(theirs / ours for ours, theirs in rounds)
    print(f"\nA repeated most_similar is {ratio:.2f} times as fast as gensim's")


if __name__ == "__main__":
    main()
