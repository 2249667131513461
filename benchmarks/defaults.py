"""How good the defaults are: on the reference run, against gensim's, and far from where tuned."""

from __future__ import annotations

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from corpora import Corpora, parse_with_corpora
from measure import REFERENCE, SCORES, TRAIN, print_header, print_row, run, scores, seconds

from lbl import Trainer, evaluate
from lbl._engine.architectures import MODELS


def reference(corpora: Corpora, args: argparse.Namespace) -> None:
    settings = REFERENCE | {"dim": args.dim, "epochs": args.epochs, "threads": 2}
    print_header(["mean over seeds", *SCORES, "training seconds", "Google for each seed"])
    for name in args.models:
        trainers = (Trainer(name, seed=seed + 1, **settings) for seed in range(args.seeds))
        models = (trainer.train(corpora.wiki) for trainer in trainers)
        rows = [[*scores(model, corpora.data), seconds(model)] for model in models]
        print_row([name, *np.mean(rows, axis=0), " ".join(f"{row[0]:.1f}" for row in rows)])


def versus(corpora: Corpora, args: argparse.Namespace) -> None:
    print_header(["corpus", "trainer", *SCORES])
    for corpus in (getattr(corpora, name) for name in args.corpora):
        with tempfile.TemporaryDirectory() as folder:
            run([*TRAIN, corpus, "-o", output := Path(folder, "vectors.bin")])
            print_row([corpus.stem, "lbl", *scores(output, corpora.data)])
        theirs = corpora.peer_vectors(corpus, "gensim-default")
        print_row([corpus.stem, "gensim", *scores(theirs, corpora.data)])


def corners(corpora: Corpora, args: argparse.Namespace) -> None:
    """WS-353 after a million words. A run that diverges raises; one that collapses scores 0."""
    with corpora.wiki.open(encoding="utf-8") as file:
        words = list(itertools.islice(itertools.chain.from_iterable(map(str.split, file)), 10**6))
    cases = {  # words in a document, and settings
        "defaults": (2000, {}),
        "sentences": (15, {}),
        "novels": (200_000, {}),
        "dim 50, window 2, k 25": (2000, {"dim": 50, "window": 2, "noise": 25}),
        "dim 50, window 15, k 1": (2000, {"dim": 50, "window": 15, "noise": 1}),
        "dim 600, window 15, k 1": (2000, {"dim": 600, "window": 15, "noise": 1}),
        "dim 600, window 2, k 25": (2000, {"dim": 600, "window": 2, "noise": 25}),
    }
    print_header(["case", *args.models])
    for case, (size, settings) in cases.items():
        documents = [words[at : at + size] for at in range(0, len(words), size)]
        models = (Trainer(name, **settings).train(documents) for name in args.models)
        results = (evaluate.similarity(m, corpora.data / "eval" / "ws353.txt") for m in models)
        print_row([case, *(100 * result["spearman"] for result in results)])


def main() -> None:
    checks = {check.__name__: check for check in (reference, versus, corners)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    corpora_names = ["novel_tokens", "wiki"]
    parser.add_argument("--corpora", nargs="+", choices=corpora_names, default=corpora_names)
    for name, default in {"dim": 100, "epochs": 1, "seeds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="for reference")
    args, corpora = parse_with_corpora(parser)
    checks[args.check](corpora, args)


if __name__ == "__main__":
    main()
