"""The papers' tables. docs/reproduction.md sets the results beside theirs."""

from __future__ import annotations

import argparse
import itertools

from compare import add_arguments, compare
from corpora import Corpora, parse_with_corpora
from measure import REFERENCE, SCORES, print_header, print_row, scores, seconds

from lbl import Corpus, Trainer, evaluate
from lbl._engine.architectures import MODELS


def novels(corpora: Corpora) -> Corpus:
    return Corpus(corpora.novels, tokenizer="words", lowercase=True)


def completion(corpora: Corpora, args: argparse.Namespace) -> None:
    tables = [corpora.data / "holmes" / name for name in ("questions.csv", "answers.csv")]
    print_header(["dim", "epochs", "percent correct"])
    for dim in args.dims or (100, 300, 600):
        trainer = Trainer(
            "ivlbl", dim=dim, noise=5, window_weights="flat", epochs=args.epochs or 3, sample=1e-4
        )
        model = trainer.train(novels(corpora))
        accuracy = evaluate.completion(model, *tables)["accuracy"]
        print_row([dim, len(model.history), accuracy])


def noise(corpora: Corpora, args: argparse.Namespace) -> None:
    print_header(["noise words", *SCORES, "training seconds"])
    for k in (1, 2, 3, 5, 10, 25):
        settings = REFERENCE | {"noise": k, "epochs": args.epochs or 1}
        model = Trainer("ivlbl", **settings).train(corpora.wiki)
        print_row([k, *scores(model, corpora.data), seconds(model)])


def gutenberg(corpora: Corpora, args: argparse.Namespace) -> None:
    windows = {"5L+5R": 5, "10L": (10, 0), "10R": (0, 10)}
    kinds = ("context", "target", "both")
    print_header(["model", "context", *(f"{t}, {k}" for t in ("Google", "MSR") for k in kinds)])
    rows = [*itertools.product(["vlbl"], (True, False), windows)]
    for name, weights, window in [*rows, ("ivlbl", True, "5L+5R"), ("ivlbl", False, "5L+5R")]:
        settings = {"window": windows[window], "position_weights": weights, "noise": 5}
        trainer = Trainer(name, optimizer="adagrad", epochs=args.epochs or 2, **settings)
        model = trainer.train(novels(corpora))
        results = [dict(zip(SCORES, scores(model, corpora.data, k), strict=True)) for k in kinds]
        cells = [result[test] for test in ("Google", "MSR") for result in results]
        print_row([f"{name} ({'D' if weights else 'I'})", window, *cells])


def luo_xu(corpora: Corpora, args: argparse.Namespace) -> None:
    (dim,) = args.dims or (300,)
    settings = REFERENCE | {"dim": dim, "epochs": 1, "threads": 2}
    compare(corpora.wiki, list(MODELS), ["gensim-cbow", "gensim-skipgram"], settings, args)


def main() -> None:
    tables = {"completion": completion, "noise": noise, "gutenberg": gutenberg, "luo-xu": luo_xu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--epochs", type=int, help="for all tables but luo-xu, which has one")
    parser.add_argument("--dims", type=int, nargs="+", help="for completion, or one for luo-xu")
    add_arguments(parser.add_argument_group("luo-xu"))
    args, corpora = parse_with_corpora(parser)
    tables[args.table](corpora, args)


if __name__ == "__main__":
    main()
